#!/bin/sh
# Delivers the last commit in each way that people get it, outside the checkout, and tests each.
# Usage: delivery.sh [--from DIR] [tarball] [crate] [git]
# Each way is a full build, except the tarball's with --from DIR, which packs the executables in DIR.
# The builds honour CARGO_TARGET_DIR, and `cargo install` is given CARGO_INSTALL_FLAGS.
set -eu

from=
if [ "${1-}" = --from ]; then
    from=$(cd "$2" && pwd)
    shift 2
fi
[ $# -gt 0 ] || set -- tarball crate git
root=$(cd "$(dirname "$0")/../.." && pwd)
MAESTRO_DELIVERIES=$(mktemp -d)
export MAESTRO_DELIVERIES
trap 'rm -rf "$MAESTRO_DELIVERIES"' EXIT
cd "$MAESTRO_DELIVERIES"
mkdir home

# With an empty home, but the toolchain and the downloaded crates that are already here.
cargo_install() {
    # shellcheck disable=SC2086 # The flags are several words.
    env CARGO_HOME="${CARGO_HOME:-$HOME/.cargo}" RUSTUP_HOME="${RUSTUP_HOME:-$HOME/.rustup}" HOME="$PWD/home" \
        cargo install --locked ${CARGO_INSTALL_FLAGS-} "$@"
}

for way; do
    case $way in
    tarball) "$root/installer/release.sh" tarball ${from:+--from "$from"} ;;
    crate)
        (cd "$root" && cargo package --locked --no-verify --target-dir "$MAESTRO_DELIVERIES/packed")
        mkdir source
        tar -xzf packed/package/*.crate --strip-components 1 -C source
        cargo_install --path source --root crate
        ;;
    git) cargo_install --git "file://$root" --root git maestro-hooks ;;
    *) echo "delivery.sh: $way is not tarball, crate or git" >&2 && exit 2 ;;
    esac
    # The tests are built where they always are.
    (unset CARGO_TARGET_DIR && "$root/tests/hosts/run.sh" --ignored "delivery::from_$way")
done
