#!/bin/sh
# Puts Maestro's executables in place, wires every agent it finds, and shows the gate at work.
set -eu

EXECUTABLES="maestro-install maestro stop-validator notify-handler mpo-extension"

usage() {
    cat <<END
Usage: install.sh [OPTIONS] [TARBALL]

Builds Maestro from this checkout, or takes it from a release, and installs it.

  --tarball FILE   install this release (a path or a URL), which needs no Rust
  --from DIR       install the executables that are already built in DIR
  --bin-dir DIR    where they go [default: ~/.local/bin]
  --host NAME      wire only this agent, installed or not: claude, codex, copilot,
                   droid, gemini, opencode, pi or qwen
  --maestri        also give Claude Code and Codex the Maestri tools
  --copy-only      put the executables in place, and do nothing else
END
}

fail() {
    printf 'install.sh: %s\n' "$*" >&2
    exit 1
}

need() {
    command -v "$1" >/dev/null || fail "$1 is not on PATH. $2"
}

build() {
    need cargo "Install Rust, or give a release with --tarball FILE."
    need "${CC:-cc}" "Install a C compiler, or give a release with --tarball FILE."
    case ${CARGO_TARGET_DIR:-/} in /*) ;; *) export CARGO_TARGET_DIR="$PWD/$CARGO_TARGET_DIR" ;; esac
    # The variable replaces the flags of .cargo/config.toml, even when it is empty.
    if [ "${RUSTFLAGS+set}" ] && [ "$(uname -s)" = Linux ]; then
        export RUSTFLAGS="$RUSTFLAGS -C target-feature=+crt-static"
    fi
    from=$scratch/built
    mkdir "$from"
    # Cargo reads that file only from inside the checkout. Each build has long stretches on one core,
    # so the two run side by side, and the shorter one gives way.
    (cd "$here/.." && cargo fetch --locked --target host-tuple)
    (cd "$here/.." && exec nice cargo build-hooks --locked --quiet --message-format json-render-diagnostics) \
        >"$scratch/hooks.json" &
    hooks_build=$!
    (
        cd "$here/.."
        set -- --locked --profile dist --message-format json-render-diagnostics
        cargo build "$@" --bin maestro --bin mpo-extension
        # Its speed does not matter, and at this level it links in half the time.
        cargo rustc "$@" --bin maestro-install -- -C opt-level=1
    ) >"$scratch/dist.json"
    wait "$hooks_build"
    hooks_build=''
    sed -n 's|.*"executable":"\([^"]*\)".*|\1|p' "$scratch/dist.json" "$scratch/hooks.json" |
        while IFS= read -r built; do
            ln -s "$built" "$from"
        done
    # Under this name it does the other's job, which saves a slow link. See src/cli/alias.rs.
    ln -s stop-validator "$from/notify-handler"
}

# Of stdin. macOS has shasum, and only lately sha256sum.
sha256() {
    if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi | cut -c1-64
}

unpack() {
    case $tarball in
    http://* | https://*)
        need curl "Install it, or download the release yourself."
        for suffix in "" .sha256; do
            curl -fsSL -o "$scratch/release$suffix" "$tarball$suffix" || fail "cannot download $tarball$suffix"
        done
        tarball=$scratch/release
        ;;
    esac
    [ -f "$tarball" ] || fail "there is no file $tarball"
    if [ -f "$tarball.sha256" ]; then
        [ "$(sha256 <"$tarball")" = "$(cut -c1-64 <"$tarball.sha256")" ] ||
            fail "the tarball does not match its checksum. Download both again."
    fi
    mkdir "$scratch/unpacked"
    # GNU tar takes a bare name with a colon in it for another machine's file.
    case $tarball in /*) ;; *) tarball=$PWD/$tarball ;; esac
    tar -xf "$tarball" --no-same-owner --strip-components 1 -C "$scratch/unpacked" ||
        fail "$tarball is not a release of Maestro"
    from=$scratch/unpacked/bin
}

# A dynamic executable names its loader in its first page.
is_static() {
    [ "$(head -c 4 "$1" | tail -c 3)" = ELF ] && ! head -c 4096 "$1" | LC_ALL=C grep -aq '/ld[-.0-9].*so'
}

# Other programs are called maestro too. A file is Maestro's if one of these lies beside it.
is_foreign() {
    [ -e "$bin_dir/$1" ] && [ ! -e "$bin_dir/maestro-install" ] &&
        { [ "$1" = maestro ] || [ ! -e "$bin_dir/mpo-extension" ]; }
}

check_executables() {
    for name in $EXECUTABLES; do
        [ -f "$from/$name" ] || fail "$name is missing from $from"
        [ "$(uname -s)" != Linux ] || is_static "$from/$name" ||
            fail "$from/$name is not statically linked. Build it inside the checkout, without CARGO_ENCODED_RUSTFLAGS."
        if is_foreign "$name"; then
            fail "$bin_dir/$name belongs to another program. Choose another folder with --bin-dir DIR."
        fi
    done
}

# All or none, and by renaming, so that a hook that starts meanwhile finds a whole executable.
copy_executables() {
    if ! mkdir -p "$bin_dir" 2>/dev/null || [ ! -w "$bin_dir" ]; then
        fail "cannot write to $bin_dir. Choose another folder with --bin-dir DIR."
    fi
    bin_dir=$(CDPATH='' cd "$bin_dir" && pwd)
    staged=$(mktemp -d "$bin_dir/.maestro-tmp-XXXXXX")
    for name in $EXECUTABLES; do
        install -m 755 "$from/$name" "$staged" || fail "cannot copy $name to $bin_dir. Nothing was replaced."
        "$staged/$name" --version >/dev/null || fail "$name does not run in $bin_dir. Is it built for $(uname -sm)?"
    done
    for name in $EXECUTABLES; do
        mv -f "$staged/$name" "$bin_dir/$name"
    done
    echo "Installed $EXECUTABLES in $bin_dir"
}

# Away from the person's own git and Maestro settings.
isolated() {
    (cd "$scratch/demo" && env -i PATH="$PATH" HOME="$scratch/home" GIT_CONFIG_NOSYSTEM=1 "$@")
}

expect_stop() {
    status=0
    echo '{"session_id":"demo","cwd":"."}' |
        isolated MAESTRO_ENFORCE=1 "$bin_dir/stop-validator" >/dev/null 2>"$scratch/said" || status=$?
    sed 's/^./    &/' "$scratch/said"
    [ "$status" = "$1" ] || fail "the gate exited $status instead of $1. Run $bin_dir/maestro doctor."
}

demonstrate() {
    mkdir "$scratch/demo" "$scratch/home"
    isolated git init -q
    echo "half done" >"$scratch/demo/notes.txt"
    printf '\nIn a scratch repository, an agent writes notes.txt and tries to stop. The gate blocks it:\n\n'
    expect_stop 2
    isolated git add notes.txt
    isolated git -c user.name=Demo -c user.email=demo@example.com commit -qm "Add notes"
    expect_stop 0
    printf '\nIt commits and tries again. The gate allows it.\n'
}

here=$(CDPATH='' cd "$(dirname "$0")" && pwd)
tarball='' from='' bin_dir=${HOME:+$HOME/.local/bin} hosts='' maestri='' copy_only=''
while [ $# -gt 0 ]; do
    case $1 in --*=*) flag=$1 && shift && set -- "${flag%%=*}" "${flag#*=}" "$@" ;; esac
    case $1 in --tarball | --from | --bin-dir | --host) [ $# -ge 2 ] || fail "$1 needs a value" ;; esac
    case $1 in
    --tarball) tarball=$2 && shift ;;
    --from) from=$2 && shift ;;
    --bin-dir) bin_dir=$2 && shift ;;
    --host) hosts=${hosts:+$hosts,}$2 && shift ;;
    --maestri) maestri=1 ;;
    --copy-only) copy_only=1 ;;
    -h | --help) usage && exit ;;
    -*) usage >&2 && fail "unknown option $1" ;;
    *) tarball=$1 ;;
    esac
    shift
done
[ "$bin_dir" ] || fail "HOME is not set. Say where to install with --bin-dir DIR."
[ "$copy_only" ] || need git "The gate needs it."

scratch=$(mktemp -d) staged='' hooks_build=''
trap '[ -z "$hooks_build" ] || kill "$hooks_build" 2>/dev/null || :; rm -rf "$scratch" ${staged:+"$staged"}' EXIT
trap 'exit 1' HUP INT PIPE TERM

if [ "$tarball" ]; then
    unpack
elif [ -z "$from" ] && [ -d "$here/bin" ]; then
    from=$here/bin
elif [ -z "$from" ]; then
    build
fi
check_executables
copy_executables
[ -z "$copy_only" ] || exit 0

case :$PATH: in *:"$bin_dir":*) ;; *) echo "The hooks do not need it, but add that folder to PATH to run maestro." ;; esac
echo
wired=0
"$bin_dir/maestro-install" ${hosts:+--host "$hosts"} ${maestri:+--maestri} || wired=$?
demonstrate
[ "$wired" = 0 ] || fail "not every agent was wired. Fix what is named above, and run $bin_dir/maestro-install."
