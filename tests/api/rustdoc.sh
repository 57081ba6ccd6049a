#!/bin/sh
# rustdoc's JSON output is unstable. Setting the variable for all of Cargo would rebuild the
# dependencies whose build scripts read it.
RUSTC_BOOTSTRAP=1 exec rustdoc "$@" -Z unstable-options --output-format json
