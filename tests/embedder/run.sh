#!/bin/sh
# Builds the quick start in a crate of its own that takes only the `agent` feature, and checks
# that nothing of the gate or the executables comes with it.
set -eu
root=$(cd "$(dirname "$0")/../.." && pwd)
cd "$root"
crate=$(mktemp -d)
trap 'rm -rf "$crate"' EXIT
export CARGO_TARGET_DIR="${CARGO_TARGET_DIR:-$root/target}"

mkdir "$crate/src"
cp "$root/examples/quick_start.rs" "$crate/src/main.rs"
cp "$root/Cargo.lock" "$crate/"
cat > "$crate/Cargo.toml" <<TOML
[package]
name = "embedder"
edition = "2024"

[dependencies]
maestro-hooks = { path = '$root', default-features = false, features = ["agent"] }
tokio = { version = "1", features = ["macros", "rt"] }

[profile.dev]
debug = false
TOML
manifest="--manifest-path=$crate/Cargo.toml"

cargo tree "$manifest" --prefix none > "$crate/tree"
grep -q '^reqwest ' "$crate/tree"
if grep -E '^(git2|libgit2-sys|clap) ' "$crate/tree"; then
    echo "The agent feature must not need the crates above." >&2
    exit 1
fi
cargo build "$manifest" --message-format json-render-diagnostics > "$crate/built"
program=$(sed -n 's/.*"executable":"\([^"]*\)".*/\1/p' "$crate/built")

# Without a key, the query ends before any request.
said=$(env -i HOME="$crate" "$program" 2>&1) || true
case $said in
*"set DEEPSEEK_API_KEY"*) echo "The quick start builds and runs with the agent feature alone." ;;
*)
    echo "The quick start should have asked for a key, but said: $said" >&2
    exit 1
    ;;
esac
