# Gives Claude Code a task, on a new branch. The job fails unless the work is pushed.
name: Claude Code task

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
      - name: Prepare the agent and its branch
        run: |
          npm install --global @anthropic-ai/claude-code@2.1.358
          git config user.name "github-actions[bot]"
          git config user.email "41898282+github-actions[bot]@users.noreply.github.com"
          git switch --create "agent/$GITHUB_RUN_ID-$GITHUB_RUN_ATTEMPT"
      - uses: OWNER/maestro/installer/action@v0.1.0
        with:
          host: claude
          tarball: ${{ vars.MAESTRO_TARBALL }}
          run: maestro exec -- claude --permission-mode acceptEdits --allowedTools Bash -p -- "$TASK"
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          # Through a variable, so that the task's text is never read as shell.
          TASK: ${{ inputs.task }}
