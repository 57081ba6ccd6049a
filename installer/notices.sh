#!/bin/sh
# Prints the notices of everything that is linked into the executables, from the sources that
# Cargo holds and the C library's licence on this system.
set -eu
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

heading() {
    printf '\n%s\n%s\n\n' "======================================================================" "$1"
}

# On macOS the C library is the system's, and no part of the executables.
glibc() {
    lgpl=
    for candidate in /usr/share/common-licenses/LGPL-2.1 /usr/share/licenses/glibc/COPYING.LIB \
        /usr/share/licenses/spdx/LGPL-2.1-or-later.txt; do
        [ ! -f "$candidate" ] || lgpl=$candidate
    done
    [ "$lgpl" ] || { echo "notices.sh: this system has no copy of the LGPL 2.1 in a usual place" >&2 && exit 1; }
    heading "GNU C Library"
    cat <<END
The GNU C Library ($(getconf GNU_LIBC_VERSION)), copyright the Free Software Foundation and others,
is linked statically, under the GNU Lesser General Public License, version 2.1 or later. Its source
is at https://www.gnu.org/software/libc/. You may modify it and link Maestro against your version:
Maestro's complete source is the crate maestro-hooks of this version, and installer/install.sh in it
links against the C library of the machine that it runs on.

GCC's runtime library is under the GPL, version 3, with the GCC Runtime Library Exception.

END
    cat "$lgpl"
}

cat <<END
Maestro is under the MIT licence (see LICENSE). Its executables also contain the software below.

Rust's standard library ($(rustc --version | cut -d' ' -f2)) is under the MIT or the Apache 2.0 licence.
libgit2, within libgit2-sys, is under the GPL, version 2, with a linking exception.
SQLite, within libsqlite3-sys, is in the public domain.
END
[ "$(uname -s)" != Linux ] || glibc

cargo metadata --locked --format-version 1 --filter-platform host-tuple >"$work/metadata"
cargo tree --locked --edges normal,no-proc-macro --prefix none --format '{p}|{l}|{r}' >"$work/tree"
grep -o '"manifest_path":"[^"]*' "$work/metadata" | cut -d'"' -f4 >"$work/manifests"

sed '1d; s/ (\*)$//' "$work/tree" | LC_ALL=C sort -u | while IFS='|' read -r crate licence home; do
    heading "$crate, under $licence${home:+, from $home}"
    manifest=$(grep -F "/${crate% v*}-${crate##* v}/Cargo.toml" "$work/manifests")
    source=${manifest%/*}
    find "$source" -maxdepth 4 -type f ! -name '*.rs' ! -path '*/tests/*' \( -iname 'licen[cs]e*' \
        -o -iname 'copying*' -o -iname 'copyright*' -o -iname 'notice*' -o -iname 'unlicense*' \) |
        LC_ALL=C sort >"$work/files"
    if [ ! -s "$work/files" ]; then
        echo "It carries no licence file, so the standard text applies. Its manifest says:"
        awk '/^authors = /,/]$/' "$manifest"
    fi
    while read -r file; do
        # Most crates carry the same few texts, and each is printed once.
        first=$work/$(git hash-object --stdin <"$file")
        if [ -f "$first" ]; then
            printf '%s: the same text as %s\n' "${file#"$source"/}" "$(cat "$first")"
        else
            printf '%s of %s' "${file#"$source"/}" "$crate" >"$first"
            printf '%s:\n\n%s\n\n' "${file#"$source"/}" "$(cat "$file")"
        fi
    done <"$work/files"
done
