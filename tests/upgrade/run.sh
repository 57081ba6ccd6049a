#!/usr/bin/env bash
# Builds each commit in releases.txt from git history, has it store its data, and opens that data
# with this tree's build. Arguments go to the tests. Without any, it also needs what
# tests/hosts/run.sh needs. Exits 77 if the history lacks a release.
set -euo pipefail
cd "$(dirname "$0")/../.."
mapfile -t releases <tests/upgrade/releases.txt
((${#releases[@]})) || {
    echo "tests/upgrade/releases.txt names no release: restore it from git." >&2
    exit 1
}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Leaves the executables of the commit $1 in $2/bin.
build() {
    local source=$scratch/$1
    mkdir -p "$source" "$2"
    git archive "$1" | tar -xm -C "$source"
    # In a shared target folder, Cargo would take one tree's build for the other's.
    (cd "$source" && cargo build --locked --bins --target-dir "$2/target")
    rm -rf "$2/bin.partial"
    mkdir "$2/bin.partial"
    cp "$2/target/$(rustc --print host-tuple)"/debug/{maestro,maestro-install,mpo-extension,notify-handler,stop-validator} "$2/bin.partial"
    mv "$2/bin.partial" "$2/bin"
    rm -rf "$2/target"
}

for release in "${releases[@]}"; do
    if ! git cat-file -e "$release^{commit}" 2>/dev/null; then
        echo "Upgrades were NOT tested: the git history here lacks the release $release." >&2
        echo "Use a full clone, or run: git fetch --unshallow" >&2
        exit 77
    fi
done

for release in "${releases[@]}"; do
    built=$PWD/target/releases/$release
    [[ -d $built/bin ]] || build "$release" "$built"
    echo "Upgrading from $release"
    RELEASE_EXECUTABLES=$built/bin cargo test --locked --test upgrade -- "$@"
    (($#)) || RELEASE_EXECUTABLES=$built/bin tests/hosts/run.sh --ignored packages::an_upgrade
done
