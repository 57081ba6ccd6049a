# A workflow for Gitea or Forgejo that gives Claude Code a task, on a new branch. It fails unless the
# work is pushed and its checks have passed. Put it in .gitea/workflows or .forgejo/workflows.
#
# It needs the variable MAESTRO_TARBALL, the address of a release, and these secrets:
#   AGENT_TOKEN         a writer's token, with write:repository, read:issue and read:user
#   ANTHROPIC_API_KEY
name: Claude Code task

on:
  workflow_dispatch:
    inputs:
      task:
        description: What to do
        required: true

jobs:
  task:
    # Its own checks need a runner while this job holds one.
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          # A push with the job's own token starts no workflow.
          token: ${{ secrets.AGENT_TOKEN }}
          fetch-depth: 0
      - name: Prepare Maestro, the agent and its branch
        run: |
          npm install --global @anthropic-ai/claude-code@2.1.358
          maestro=$(mktemp -d)
          curl -fsSL "$TARBALL" | tar -xz --strip-components 1 -C "$maestro"
          echo "$maestro/bin" >>"$GITHUB_PATH"
          git config user.name "Agent"
          git config user.email "agent@example.com"
          git switch --create "agent/$GITHUB_RUN_NUMBER-$GITHUB_RUN_ATTEMPT"
        env:
          TARBALL: ${{ vars.MAESTRO_TARBALL }}
      - run: maestro exec --timeout 55m -- claude --permission-mode acceptEdits --allowedTools Bash -p -- "$TASK"
        env:
          GITEA_TOKEN: ${{ secrets.AGENT_TOKEN }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          MAESTRO_NO_CHANGE_BLOCK: "1"
          # Through a variable, so that the task's text is never read as shell.
          TASK: ${{ inputs.task }}
