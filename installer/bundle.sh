#!/bin/sh
# Makes the one-line installer and the npm packages from the tarballs of release.sh. Needs npm.
# Usage: bundle.sh DIR
# It reads DIR/maestro-VERSION-*.tar.gz, and writes DIR/get.sh and DIR/npm/*.tgz. It publishes nothing.
set -eu

fail() {
    printf 'bundle.sh: %s\n' "$*" >&2
    exit 1
}

case ${1:--} in -*) echo "Usage: bundle.sh DIR" >&2 && exit 2 ;; esac
dir=$(CDPATH='' cd "$1" && pwd)
root=$(CDPATH='' cd "$(dirname "$0")/.." && pwd)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

from_manifest() {
    sed -n "/^\[package]/,/^\[lib]/s/^$1 = \"\(.*\)\"/\1/p" "$root/Cargo.toml"
}
version=$(from_manifest version)
address=$(from_manifest repository)

# Completes the package in the folder $1 with the KEY=VALUE pairs that follow, and packs it.
pack() (
    cd "$1"
    shift
    cp "$root/LICENSE" .
    npm pkg set version="$version" license="$(from_manifest license)" \
        repository.type=git repository.url="git+$address.git" "$@"
    npm pack --silent --pack-destination "$dir/npm"
)

# $1 is the tarball, and $2 and $3 are npm's names for its system and its processor.
pack_platform() {
    mkdir "$stage/$2-$3"
    tar -xzf - --no-same-owner --strip-components 1 -C "$stage/$2-$3" <"$1"
    rm "$stage/$2-$3/README.md"
    echo '{"files": ["bin", "THIRD-PARTY-NOTICES.txt"], "preferUnplugged": true}' >"$stage/$2-$3/package.json"
    pack "$stage/$2-$3" name="maestro-hooks-$2-$3" "os[]=$2" "cpu[]=$3" \
        description="Maestro's executables for $2 on $3. Install maestro-hooks instead."
}

mkdir -p "$dir/npm"
checksums=''
set --
for system in darwin linux; do
    for processor in aarch64:arm64 x86_64:x64; do
        set -- "$@" "optionalDependencies.maestro-hooks-$system-${processor#*:}=$version"
        platform=${processor%:*}-$system
        tarball=$dir/maestro-$version-$platform.tar.gz
        if [ -f "$tarball" ]; then
            [ -f "$tarball.sha256" ] || fail "$tarball.sha256 is missing. release.sh writes it."
            checksums="$checksums $platform=$(cut -c1-64 <"$tarball.sha256")"
            pack_platform "$tarball" "$system" "${processor#*:}"
        else
            echo "bundle.sh: there is no tarball for $platform, so it is left out." >&2
        fi
    done
done
[ "$checksums" ] || fail "$dir has no tarball of version $version. Make one with release.sh."

cp -R "$root/installer/npm" "$stage/main"
pack "$stage/main" description="$(from_manifest description)" homepage="$address" "$@"
sed "s|@VERSION@|$version|g; s|@ADDRESS@|$address|g; s|@CHECKSUMS@|${checksums# }|" \
    "$root/installer/get.sh.in" >"$dir/get.sh"
