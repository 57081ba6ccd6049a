//! Name lookups in a static executable.

/// Makes glibc look up hosts and users with its built-in services alone. Call it before any lookup.
///
/// A static glibc otherwise loads whatever modules `nsswitch.conf` names, which were built for
/// another glibc, and crashes in them.
pub fn use_builtin_lookups() {
    #[cfg(all(target_os = "linux", target_env = "gnu", target_feature = "crt-static"))]
    #[allow(unsafe_code)]
    {
        use std::ffi::{c_char, c_int};
        unsafe extern "C" {
            fn __nss_configure_lookup(database: *const c_char, services: *const c_char) -> c_int;
        }
        for (database, services) in [(c"hosts", c"files dns"), (c"passwd", c"files")] {
            // SAFETY: both arguments are static C strings, and glibc only reads them.
            unsafe { __nss_configure_lookup(database.as_ptr(), services.as_ptr()) };
        }
    }
}
