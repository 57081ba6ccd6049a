#!/bin/sh
# Builds the executables for Linux on Arm, and runs the gate in them under qemu.
# Needs Debian's qemu-user, gcc-aarch64-linux-gnu and libc6-dev-arm64-cross.
set -eu
cd "$(dirname "$0")/../.."
. tests/platforms/toolchain.sh

target=aarch64-unknown-linux-gnu
(
    # This is the newest standard library that conda-forge has for the target. So the code may use
    # nothing that is new in 1.95.
    use_toolchain $target 1.94.0
    export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc CARGO_INCREMENTAL=0
    cargo build --locked --ignore-rust-version --target $target --bins
)
ARM_EXECUTABLES=$PWD/target/platforms/$target/build/$target/debug cargo test --locked --test arm
