#!/usr/bin/env bash
# Compiles Maestro and its fuzz targets with coverage, and everything else as the tests do, so
# that both share their dependencies' builds. libFuzzer cannot be linked statically.
case ${CARGO_PKG_NAME-} in
maestro-hooks) set -- "$@" --cap-lints allow ;;
maestro-fuzz) set -- "${@/+crt-static/-crt-static}" ;;
*) exec "$@" ;;
esac
exec "$@" --cfg fuzzing -C opt-level=1 -C debug-assertions \
    -C passes=sancov-module -C llvm-args=-sanitizer-coverage-level=4 \
    -C llvm-args=-sanitizer-coverage-inline-8bit-counters \
    -C llvm-args=-sanitizer-coverage-pc-table -C llvm-args=-sanitizer-coverage-trace-compares
