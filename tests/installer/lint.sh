#!/bin/sh
# Checks the shell scripts, the workflows, the Action and its examples. Needs shellcheck and actionlint.
set -eu
cd "$(dirname "$0")/../.."
git ls-files -z '*.sh' '*.sh.in' '.ci/*' | xargs -0 shellcheck
actionlint

# actionlint reads an action, and holds its callers to its inputs, only when it is a local one.
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
git init -q "$scratch"
mkdir -p "$scratch/.github/workflows"
cp -R installer/action "$scratch"
for example in installer/action/examples/*.yml; do
    sed 's|uses: .*/installer/action@.*|uses: ./action|' "$example" >"$scratch/.github/workflows/${example##*/}"
done
cp installer/examples/gitea-actions.yml "$scratch/.github/workflows"
cd "$scratch"
actionlint
