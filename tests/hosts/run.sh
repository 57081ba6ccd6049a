#!/bin/sh
# Installs the pinned agents from npm, then runs the tests that need them.
# Needs Node 22.19 or later, tmux, act, curl, rsync, bsdtar, shasum, gitea, tea and glab.
# Arguments go to the test harness.
set -eu
cd "$(dirname "$0")"

node -e 'const [major, minor] = process.versions.node.split(".").map(Number);
process.exit(major > 22 || (major === 22 && minor >= 19) ? 0 : 1)' || {
    echo "The host tests need Node 22.19 or later on PATH." >&2
    exit 1
}
if ! cmp -s package-lock.json node_modules/.installed; then
    npm ci
    cp package-lock.json node_modules/.installed
fi

cd ../..
# Where the system allows it, the tests run in a network namespace that has only loopback.
exec cargo test --test gitea --test hosts --config "target.'cfg(target_os = \"linux\")'.runner='tests/hosts/offline.sh'" -- "$@"
