#!/bin/sh
# Makes the release tarball and its checksum, and prints the tarball's path. Needs GNU tar.
# Usage: release.sh OUT_DIR [--from DIR]
# With --from, it packs executables that are already built.
set -eu

case ${1:--} in -*) echo "Usage: release.sh OUT_DIR [--from DIR]" >&2 && exit 2 ;; esac
mkdir -p "$1"
out=$(CDPATH='' cd "$1" && pwd)
shift
root=$(CDPATH='' cd "$(dirname "$0")/.." && pwd)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

"$root/installer/install.sh" --copy-only --bin-dir "$stage/release/bin" "$@" >/dev/null
cd "$stage/release"
name=maestro-$(bin/maestro --version | cut -d' ' -f2)-$(uname -m)-$(uname -s | tr '[:upper:]' '[:lower:]')

cp "$root/installer/install.sh" "$root/LICENSE" "$root/README.md" .
cp -R "$root/docs" .
"$root/installer/notices.sh" >THIRD-PARTY-NOTICES.txt
mkdir completions
bin/maestro completions bash >completions/maestro.bash
bin/maestro completions fish >completions/maestro.fish
bin/maestro completions zsh >completions/_maestro

# The same executables give the same bytes, whoever packs them and when.
cd "$stage"
mv release "$name"
tar --sort=name --owner=0 --group=0 --numeric-owner --mode=u+rw,go=rX \
    --mtime="@${SOURCE_DATE_EPOCH:-$(git -C "$root" log -1 --format=%ct 2>/dev/null || echo 0)}" \
    -cf "$name.tar" "$name"
gzip -n <"$name.tar" >"$out/$name.tar.gz"
cd "$out"
sha256sum "$name.tar.gz" >"$name.tar.gz.sha256"
echo "$out/$name.tar.gz"
