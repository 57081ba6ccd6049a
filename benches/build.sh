#!/usr/bin/env bash
# Times install.sh from source at the first release and at HEAD, each from cold, and checks the sizes
# of what HEAD delivers. Give a folder to keep those executables. Exits 1 if a target is missed.
set -euo pipefail
cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
delivered=${1:-$scratch/new}
unset CARGO_TARGET_DIR

# Prints the seconds that the commit $1 takes to install to $2. Downloading is not timed.
time_install() {
    mkdir "$scratch/$1"
    git archive "$1" | tar -x -C "$scratch/$1"
    cargo fetch --quiet --locked --manifest-path "$scratch/$1/Cargo.toml"
    local began=$SECONDS
    CARGO_TERM_QUIET=true "$scratch/$1/installer/install.sh" --copy-only --bin-dir "$2" >&2 || return
    echo $((SECONDS - began))
}

status=0
new=$(time_install HEAD "$delivered")
for limit in stop-validator:8 notify-handler:8 mpo-extension:6 maestro:20; do
    bytes=$(wc -c <"$delivered/${limit%:*}")
    echo "${limit%:*} has $bytes bytes; the limit is ${limit#*:} MB"
    ((bytes <= ${limit#*:} * 1000000)) || status=1
done
old=$(time_install "$(head -n 1 tests/upgrade/releases.txt)" "$scratch/old")
echo "install.sh takes $new s, and took $old s: $((100 * new / old))%; the target is 125%"
((100 * new <= 125 * old)) || status=1
exit "$status"
