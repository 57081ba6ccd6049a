#!/usr/bin/env bash
# Compares the public API with the last release's, in record.txt. See docs/maintainers/compatibility.md.
#   tests/api/run.sh                   checks this tree
#   tests/api/run.sh record [SOURCE]   writes the record, from this tree or the one in SOURCE
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
command=${1:-check}
source=$(cd "${2:-$here/../..}" && pwd)
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$here/../../target}
json=$(mktemp -d)
trap 'rm -rf "$json"' EXIT

cd "$source"
docs=$CARGO_TARGET_DIR/$(rustc --print host-tuple)/doc
for feature in none gate transcripts maestri agent; do
    # While the page is there, Cargo may think that it has nothing to do.
    rm -f "$docs/maestro.json" "$docs/maestro/index.html"
    RUSTDOC=$here/rustdoc.sh cargo rustdoc --locked --lib --no-default-features \
        --features "${feature#none}" -- --cap-lints allow
    mv "$docs/maestro.json" "$json/$feature.json"
done

cd "$here"
cargo run --locked -- "$command" record.txt "$json"/*.json
