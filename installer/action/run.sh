#!/usr/bin/env bash
# The Action's one step: install Maestro, run the agent, and judge what it left.
set -euo pipefail

bin_dir=$RUNNER_TEMP/maestro/bin
# A fresh one, so that `--session last` cannot find the session of an earlier step or job.
MAESTRO_DATA_DIR=$(mktemp -d "$RUNNER_TEMP/maestro-data.XXXXXX")
export MAESTRO_DATA_DIR PATH=$bin_dir:$PATH

# A push starts CI unless it is made with the job's own token. actions/checkout leaves its token in
# a header. Without one, a job may push by ssh, or with a token in the remote's address.
pushes_with_other_token() {
    [[ ${INPUT_HAS_OTHER_TOKEN-} != true ]] || return 0
    local own=${GITHUB_TOKEN-} address header
    address=$(git config remote.origin.pushurl || git config remote.origin.url) || return 1
    if [[ $address == *@* ]]; then
        [[ $address != *[:/]"$own"@* ]]
        return
    fi
    header=$(git config --get-urlmatch http.extraheader "${GITHUB_SERVER_URL-https://github.com}/") || return 1
    [[ $header != *" $(printf 'x-access-token:%s' "$own" | base64 | tr -d '\n')" ]]
}
shared=(MAESTRO_DATA_DIR MAESTRO_NO_CHANGE_BLOCK MAESTRO_TRUST_PROJECT)
if [[ -z ${MAESTRO_PUSH_STARTS_CI-} ]] && pushes_with_other_token; then
    export MAESTRO_PUSH_STARTS_CI=1
    shared+=(MAESTRO_PUSH_STARTS_CI)
fi

wiring=(--host "$INPUT_HOST")
# Maestro's own agent has the gate built in.
[[ $INPUT_HOST != maestro ]] || wiring=(--copy-only)

echo "::group::Install Maestro"
"$GITHUB_ACTION_PATH/../install.sh" --bin-dir "$bin_dir" "${wiring[@]}" ${INPUT_TARBALL:+--tarball "$INPUT_TARBALL"}
echo "::endgroup::"
echo "$bin_dir" >>"$GITHUB_PATH"
for name in "${shared[@]}"; do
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
