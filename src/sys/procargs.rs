//! The block in which macOS reports a process's arguments and variables (`KERN_PROCARGS2`).
//!
//! It holds the number of arguments, the executable's path, NULs as padding, the arguments and
//! then the variables. Reading it needs no system call, so it is tested on every system.

/// The arguments and the variables in `block`. Each of them is followed by a NUL.
pub fn split(block: &[u8]) -> Option<(&[u8], &[u8])> {
    let (count, rest) = block.split_first_chunk()?;
    let count = usize::try_from(i32::from_ne_bytes(*count)).ok()?;
    let path_end = rest.iter().position(|byte| *byte == 0)?;
    let padding = rest[path_end..].iter().position(|byte| *byte != 0)?;
    let strings = &rest[path_end + padding..];
    let arguments = strings.split_inclusive(|byte| *byte == 0).take(count);
    Some(strings.split_at(arguments.map(<[u8]>::len).sum()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn block(count: i32, rest: &str) -> Vec<u8> {
        [&count.to_ne_bytes(), rest.as_bytes()].concat()
    }

    #[test]
    fn the_count_tells_an_argument_from_a_variable() {
        let block = block(4, "/bin/env\0\0\0\0env\0\0A=1\0ls\0B=2\0C=\0");
        let expected = (&b"env\0\0A=1\0ls\0"[..], &b"B=2\0C=\0"[..]);
        assert_eq!(split(&block), Some(expected));
    }

    #[test]
    fn a_block_that_is_cut_short_gives_what_it_has() {
        assert_eq!(split(&block(3, "/a\0a\0-")), Some((&b"a\0-"[..], &b""[..])));
        for damaged in [
            vec![1],
            block(1, "/a"),
            block(1, "/a\0\0"),
            block(-1, "/a\0a\0"),
        ] {
            assert_eq!(split(&damaged), None);
        }
    }
}
