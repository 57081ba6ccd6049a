# shellcheck shell=sh
# Puts Rust $2 with the standard library of the target $1 first on PATH. Needs micromamba.
use_toolchain() {
    toolchain=$PWD/target/platforms/$1/rust-$2
    if [ ! -d "$toolchain/lib/rustlib/$1" ]; then
        micromamba create --yes --quiet --prefix "$toolchain" --channel conda-forge "rust=$2" "rust-std-$1=$2"
    fi
    export PATH="$toolchain/bin:$PATH" CARGO_TARGET_DIR="$PWD/target/platforms/$1/build"
}
