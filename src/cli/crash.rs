//! What a hook does when it panics.

/// After a panic's own message, runs `answer` and exits with the status that it returns. The
/// delivered hooks cannot unwind, and this way those that the tests run do not either.
pub fn on_panic(answer: impl Fn() -> u8 + Send + Sync + 'static) {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        report(panic);
        std::process::exit(answer().into());
    }));
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    const NAME: &str = "cli::crash::tests::a_panic_is_reported_and_answered_without_unwinding";

    struct Unwound;

    impl Drop for Unwound {
        fn drop(&mut self) {
            std::process::exit(1);
        }
    }

    #[test]
    fn a_panic_is_reported_and_answered_without_unwinding() {
        // It runs itself again, to have a process that may end.
        if std::env::var_os("CRASH").is_some() {
            on_panic(|| 42);
            let _guard = Unwound;
            panic!("bent");
        }
        let mut again = Command::new(std::env::current_exe().unwrap());
        again
            .args(["--nocapture", "--exact", NAME])
            .env("CRASH", "1");
        let ran = again.output().unwrap();
        assert_eq!(ran.status.code(), Some(42));
        assert!(String::from_utf8_lossy(&ran.stderr).contains("bent"));
    }
}
