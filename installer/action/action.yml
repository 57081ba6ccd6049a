name: Maestro
description: Run a coding agent, and fail unless its work is committed, pushed and green

inputs:
  host:
    description: The agent to wire (claude, codex, copilot, droid, gemini, opencode, pi or qwen), or maestro for its own
    required: true
  run:
    description: The Bash command that runs the agent. Without it, Maestro is only installed
    default: ""
  working-directory:
    description: The checkout in which the agent works
    default: "."
  tarball:
    description: A release of Maestro, as a path or a URL. Without it, Maestro is built with Rust
    default: ""
  github-token:
    description: The token with which the gate reads checks and reviews
    default: ${{ github.token }}
  no-change-block:
    description: Whether a run that changes nothing is unfinished
    default: "true"
  trust-verify:
    description: Whether to run the verify commands of the checked-out .maestro.toml. Never for a fork
    default: "false"

outputs:
  outcome:
    description: done, work_remains, needs_human or unverified
    value: ${{ steps.maestro.outputs.outcome }}

runs:
  using: composite
  steps:
    - id: maestro
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      run: '"$GITHUB_ACTION_PATH/run.sh"'
      env:
        INPUT_HOST: ${{ inputs.host }}
        INPUT_RUN: ${{ inputs.run }}
        INPUT_TARBALL: ${{ inputs.tarball }}
        GITHUB_TOKEN: ${{ inputs.github-token }}
        # An app's token looks just like the job's.
        INPUT_HAS_OTHER_TOKEN: ${{ inputs.github-token != github.token }}
        MAESTRO_NO_CHANGE_BLOCK: ${{ inputs.no-change-block }}
        MAESTRO_TRUST_PROJECT: ${{ inputs.trust-verify == 'true' && '1' || '0' }}
