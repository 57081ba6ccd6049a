#!/bin/sh
# Makes the release tarball and its checksum, and prints the tarball's path.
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
processor=$(uname -m | sed 's/^arm64$/aarch64/')
name=maestro-$(bin/maestro --version | cut -d' ' -f2)-$processor-$(uname -s | tr '[:upper:]' '[:lower:]')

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
seconds=${SOURCE_DATE_EPOCH:-$(git -C "$root" log -1 --format=%ct 2>/dev/null || echo 0)}
# GNU's date and tar have other flags than those of macOS.
time=$(date -u -d "@$seconds" +%Y%m%d%H%M.%S 2>/dev/null || date -u -r "$seconds" +%Y%m%d%H%M.%S)
case $(tar --version) in
*GNU*) set -- --owner=0 --group=0 ;;
*) set -- --uid 0 --gid 0 --no-xattrs ;;
esac
chmod -R u+rw,go=rX "$name"
TZ=UTC0 find "$name" -exec touch -t "$time" {} +
find "$name" | LC_ALL=C sort >files
COPYFILE_DISABLE=1 tar -cf "$name.tar" --format ustar --numeric-owner "$@" --no-recursion -T files
gzip -n <"$name.tar" >"$out/$name.tar.gz"
cd "$out"
if command -v sha256sum >/dev/null; then set -- sha256sum; else set -- shasum -a 256; fi
"$@" "$name.tar.gz" >"$name.tar.gz.sha256"
echo "$out/$name.tar.gz"
