#!/bin/sh
# Delivers the last commit in each way that people get it, outside the checkout, and tests each.
set -eu

usage() {
    cat >&2 <<END
Usage: delivery.sh [--tarball FILE | --from DIR] [--quick] [tarball] [crate] [git]

  --tarball FILE   test this release, instead of building one
  --from DIR       make the release from the executables in DIR
  --quick          run cargo install unoptimised, on the dependencies that the tests have built

All builds share CARGO_TARGET_DIR, or else the checkout's target directory.
END
    exit 2
}

absolute() {
    case $1 in /*) printf '%s\n' "$1" ;; *) printf '%s\n' "$PWD/$1" ;; esac
}

tarball='' from='' quick=''
while :; do
    case ${1-} in
    --tarball) [ -f "${2-}" ] && tarball=$(absolute "$2") && shift ;;
    --from) [ -d "${2-}" ] && from=$(absolute "$2") && shift ;;
    --quick) quick=1 ;;
    *) break ;;
    esac || usage
    shift
done
[ $# -gt 0 ] || set -- tarball crate git
for way; do
    case $way in tarball | crate | git) ;; *) usage ;; esac
done

root=$(cd "$(dirname "$0")/../.." && pwd)
CARGO_TARGET_DIR=$(absolute "${CARGO_TARGET_DIR:-$root/target}")
MAESTRO_DELIVERIES=$(mktemp -d)
export CARGO_TARGET_DIR MAESTRO_DELIVERIES
trap 'rm -rf "$MAESTRO_DELIVERIES"' EXIT
trap 'exit 1' HUP INT TERM
cd "$MAESTRO_DELIVERIES"
mkdir home

# With an empty home, but the toolchain and the downloaded crates that are already here.
cargo_install() {
    env CARGO_HOME="${CARGO_HOME:-$HOME/.cargo}" RUSTUP_HOME="${RUSTUP_HOME:-$HOME/.rustup}" HOME="$PWD/home" \
        cargo install --locked ${quick:+--debug} "$@"
}

deliver_tarball() {
    if [ "$tarball" ]; then
        mkdir tarball
        cp "$tarball" "$tarball.sha256" tarball
    else
        "$root/installer/release.sh" tarball ${from:+--from "$from"}
    fi
}

deliver_crate() {
    (cd "$root" && cargo package --locked --no-verify --target-dir "$MAESTRO_DELIVERIES/packed")
    mkdir source
    # With fresh times, or Cargo could take the checkout's build for the crate's.
    tar -xzf packed/package/*.crate -m --strip-components 1 -C source
    cargo_install --path source --root crate
}

# Cargo ignores the repository's own configuration here, so people get dynamic executables. Without
# its flags every dependency is built again, so --quick keeps them and undoes them for Maestro alone.
deliver_git() {
    set --
    if [ "$quick" ]; then
        cat >dynamic <<'END'
#!/bin/sh
[ "${CARGO_PKG_NAME-}" ] || exec "$@"
for word; do
    shift
    [ "$word" != target-feature=+crt-static ] || word=target-feature=-crt-static
    set -- "$@" "$word"
done
exec "$@"
END
        chmod +x dynamic
        set -- --config "$root/.cargo/config.toml" --config "build.rustc-workspace-wrapper='$PWD/dynamic'"
    fi
    cargo_install "$@" --git "file://$root" --rev "$(git -C "$root" rev-parse HEAD)" --root git maestro-hooks
}

filters=
for way; do
    "deliver_$way"
    filters="$filters delivery::from_$way"
    # npm, the one-line installer and the guide all start from the tarball.
    [ "$way" != tarball ] || filters="$filters packages:: guide:: --skip an_upgrade"
done
# shellcheck disable=SC2086 # One word for each way.
"$root/tests/hosts/run.sh" --include-ignored $filters
