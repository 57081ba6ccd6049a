# Gives Maestro's own agent a task, on a new branch. The job fails unless the work is pushed.
name: Maestro task

on:
  workflow_dispatch:
    inputs:
      task:
        description: What to do
        required: true

permissions:
  contents: write
  actions: read
  checks: read
  pull-requests: read
  statuses: read

jobs:
  task:
    runs-on: ubuntu-latest
    # An app's token, which the job needs for its pushes to start CI, lasts no longer.
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - name: Prepare the branch
        run: |
          git config user.name "github-actions[bot]"
          git config user.email "41898282+github-actions[bot]@users.noreply.github.com"
          git switch --create "agent/$GITHUB_RUN_ID-$GITHUB_RUN_ATTEMPT"
      - uses: OWNER/maestro/installer/action@v0.1.0
        with:
          host: maestro
          tarball: ${{ vars.MAESTRO_TARBALL }}
          # Its Bash is not sandboxed, and can use whatever this job can.
          run: maestro run --timeout 50m --max-cost 10 -- "$TASK"
        env:
          # Or ANTHROPIC_API_KEY, OPENAI_API_KEY or MOONSHOT_API_KEY.
          DEEPSEEK_API_KEY: ${{ secrets.DEEPSEEK_API_KEY }}
          # Through a variable, so that the task's text is never read as shell.
          TASK: ${{ inputs.task }}
