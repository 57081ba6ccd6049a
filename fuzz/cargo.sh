#!/bin/sh
# Runs a cargo command on the fuzz crate, with the package's versions and target directory.
#   fuzz/cargo.sh clippy --no-default-features -- -D warnings
set -eu
cd "$(dirname "$0")"
cp ../Cargo.lock .
CARGO_TARGET_DIR=../target RUSTC_WRAPPER=$PWD/rustc.sh exec cargo "$@"
