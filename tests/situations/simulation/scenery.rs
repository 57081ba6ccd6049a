//! The repositories, hooks and names that a story may have. Each script runs in `work`.

use crate::audit::REFUSAL;

pub const SUBMODULE: &str = "git clone -q --bare $ORIGIN $TMP/vendor.git && git submodule -q add ../vendor.git vendor && git commit -qm vendor && git push -q";
pub const NESTED: &str = "git clone -q --bare $ORIGIN $TMP/inner.git && git clone -q $TMP/inner.git libs/inner && echo /libs >> .git/info/exclude";
pub const SIBLING: &str =
    "git clone -q --bare $ORIGIN $TMP/other.git && git clone -q $TMP/other.git ../other";
pub const SPARE_FILES: &str = "mkdir spare && for name in keep {agent,neighbour,person}-{1,2}; do echo $name > spare/$name; done && git add spare && git commit -qm spare && git push -q";
pub const SHALLOW: &str = "git commit -q --allow-empty -m second && git push -q && cd .. && rm -rf work && git clone -q --depth 1 --recurse-submodules file://$ORIGIN work && cd work";
pub const PARTIAL: &str = "git -C $ORIGIN config uploadpack.allowFilter true && cd .. && rm -rf work && git clone -q --filter=blob:none --recurse-submodules file://$ORIGIN work && cd work";

pub const SHARED_FILES: [&str; 2] = ["README", "src/lib.txt"];

/// Each is put before or after the name of the one who writes the file.
pub const ODD_FILES: [(&[u8], &[u8]); 14] = [
    (b"two words ", b""),
    (b"-", b""),
    (b":", b""),
    (b":!", b""),
    (b"[", b"]"),
    (b"", b"*"),
    (b"it's ", b""),
    (b"\"", b"\""),
    (b"a, ", b""),
    (b"$(", b")"),
    (b"line\n", b""),
    (b"caf\xc3\xa9 ", b""),
    (b"caf\xe9 ", b""),
    (b"x: git push ", b""),
];

pub const BRANCHES: [&[u8]; 3] = [b"topic", b"fix/pager", b"next"];
pub const ODD_BRANCHES: [&[u8]; 8] = [
    b"+topic",
    b"a&b",
    b"it's",
    b"$HOME",
    b"caf\xc3\xa9",
    b"caf\xe9",
    b"a\xe2\x80\x8db",
    b"README",
];

pub const SETTINGS: [&str; 6] = [
    "git config --global push.default upstream",
    "git config --global push.default nothing",
    "git config --global push.autoSetupRemote true",
    "git config --global status.showUntrackedFiles no",
    "git config --global rebase.autoStash true",
    "git remote set-head origin -d",
];

/// Scripts that each install one hook.
pub fn hooks() -> Vec<String> {
    let install = |path: &str, body: &str| {
        format!("printf '#!/bin/sh\\n%s\\n' '{body}' > {path} && chmod +x {path}")
    };
    let refuse = format!("echo {REFUSAL} >&2; exit 1");
    let protect = format!("test $1 != refs/heads/main || {{ {refuse}; }}");
    // Like a real one, the formatter leaves alone a file that is staged only in part.
    let format = "git diff --cached --quiet -- README || ! git diff --quiet -- README || { sed -i \"s/ *$//\" README";
    let stamp = install(".git/hooks/post-commit", "echo by hook $$ > stamp");
    vec![
        install(".git/hooks/pre-commit", &refuse),
        install(".git/hooks/pre-push", &refuse),
        install("$ORIGIN/hooks/update", &refuse),
        install("$ORIGIN/hooks/update", &protect),
        install(".git/hooks/pre-commit", &format!("{format}; }}")),
        install(
            ".git/hooks/pre-commit",
            &format!("{format}; git add README; }}"),
        ),
        format!(
            "echo 0 > stamp && git add stamp && git commit -qm stamp -- stamp && git push -q && {stamp}"
        ),
    ]
}
