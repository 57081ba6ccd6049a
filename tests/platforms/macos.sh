#!/bin/sh
# Runs clippy for macOS on Arm, on Linux. Nothing is linked, so the C compiler is stubbed out.
set -eu
cd "$(dirname "$0")/../.."
. tests/platforms/toolchain.sh

# conda-forge has no standard library of 1.95 for this target.
use_toolchain aarch64-apple-darwin 1.96.0
export CC_aarch64_apple_darwin=true AR_aarch64_apple_darwin=true
cargo clippy --locked --target aarch64-apple-darwin --all-targets --keep-going -- -D warnings
