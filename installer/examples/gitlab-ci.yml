# A job of GitLab CI that gives Claude Code a task, on a new branch. It fails unless the work is
# pushed and any pipeline for it has passed. Start a pipeline with the variable TASK.
#
# It needs these CI/CD variables:
#   MAESTRO_TARBALL     the address of a release
#   GITLAB_TOKEN        masked: an access token with the role Developer, read_api and write_repository
#   ANTHROPIC_API_KEY   masked
agent:
  image: node:24
  timeout: 1h
  rules:
    - if: $TASK
  variables:
    GIT_DEPTH: "0"
    # The runner must not hand the next job a checkout with this one's branch and settings.
    GIT_STRATEGY: clone
  script:
    - npm install --global @anthropic-ai/claude-code@2.1.358
    - maestro=$(mktemp -d)
    - curl -fsSL "$MAESTRO_TARBALL" | tar -xz --strip-components 1 -C "$maestro"
    - export PATH="$maestro/bin:$PATH"
    # A push with the job's own token, which the runner has put into the address, starts no pipeline.
    - git remote set-url origin "${CI_PROJECT_URL%%//*}//oauth2@${CI_PROJECT_URL#*//}.git"
    - git config credential.helper ''
    - git config --add "credential.$CI_SERVER_URL.helper" '!f() { echo "password=$GITLAB_TOKEN"; }; f'
    - git config user.name "Agent"
    - git config user.email "agent@$CI_SERVER_HOST"
    - git switch --create "agent/$CI_JOB_ID"
    - export MAESTRO_NO_CHANGE_BLOCK=1
    - maestro exec --timeout 55m -- claude --permission-mode acceptEdits --allowedTools Bash -p -- "$TASK"
