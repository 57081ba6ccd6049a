# Fans a list of tasks out: one job and one branch each. The red jobs are the unfinished tasks.
name: Task list

on:
  workflow_dispatch:
    inputs:
      tasks:
        description: A JSON list of tasks
        required: true
        default: '["Fix the typos in README.md", "Add a test for the empty input"]'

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
    strategy:
      fail-fast: false
      max-parallel: 4
      matrix:
        task: ${{ fromJSON(inputs.tasks) }}
    steps:
      - uses: actions/checkout@v5
      - name: Prepare the agent and its branch
        run: |
          npm install --global @anthropic-ai/claude-code@2.1.358
          git config user.name "github-actions[bot]"
          git config user.email "41898282+github-actions[bot]@users.noreply.github.com"
          git switch --create "agent/$GITHUB_RUN_ID-$GITHUB_RUN_ATTEMPT-$INDEX"
        env:
          INDEX: ${{ strategy.job-index }}
      - uses: OWNER/maestro/installer/action@v0.1.0
        with:
          host: claude
          tarball: ${{ vars.MAESTRO_TARBALL }}
          run: maestro exec -- claude --permission-mode acceptEdits --allowedTools Bash -p -- "$TASK"
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          TASK: ${{ matrix.task }}
