#!/usr/bin/env bash
# The Action's one step: install Maestro, run the agent, and judge what it left.
set -euo pipefail

bin_dir=$RUNNER_TEMP/maestro/bin
# A fresh one, so that `--session last` cannot find the session of an earlier step or job.
MAESTRO_DATA_DIR=$(mktemp -d "$RUNNER_TEMP/maestro-data.XXXXXX")
export MAESTRO_DATA_DIR PATH=$bin_dir:$PATH

wiring=(--host "$INPUT_HOST")
# Maestro's own agent has the gate built in.
[[ $INPUT_HOST != maestro ]] || wiring=(--copy-only)

echo "::group::Install Maestro"
"$GITHUB_ACTION_PATH/../install.sh" --bin-dir "$bin_dir" "${wiring[@]}" ${INPUT_TARBALL:+--tarball "$INPUT_TARBALL"}
echo "::endgroup::"
echo "$bin_dir" >>"$GITHUB_PATH"
for name in MAESTRO_DATA_DIR MAESTRO_NO_CHANGE_BLOCK MAESTRO_TRUST_PROJECT; do
    printf '%s=%s\n' "$name" "${!name}" >>"$GITHUB_ENV"
done
[[ $INPUT_RUN ]] || exit 0

# Agents exit 0 when the gate gives up on them, so their status alone proves nothing.
agent=0
bash -eo pipefail -c "$INPUT_RUN" </dev/null || agent=$?
if ((agent != 0)); then
    echo "::error::The agent's command exited with status $agent."
fi
maestro check --session last --wait || {
    check=$?
    echo "::error::Maestro cannot confirm that the work is done. The job summary says why."
    exit "$check"
}
exit "$agent"
