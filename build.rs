//! Chooses the linker for the executables that are delivered without link-time optimisation.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // On this target Rust links with LLD, which keeps the exception tables of the functions that it
    // drops. That is a megabyte in `mpo-extension`. GNU's linker drops them too.
    let has_lld = env::var("TARGET").is_ok_and(|target| target == "x86_64-unknown-linux-gnu");
    let is_dist = env::var("OPT_LEVEL").is_ok_and(|level| level == "s");
    if has_lld && is_dist {
        println!("cargo::rustc-link-arg-bins=-fuse-ld=bfd");
        // This leaves less padding between sections.
        println!("cargo::rustc-link-arg-bins=-Wl,--sort-section=alignment");
    }
}
