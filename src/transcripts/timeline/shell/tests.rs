use std::path::Path;

use super::super::reach::{Paths, Reach};

fn reach(command: &str) -> Reach {
    let reach = super::reach(command, Path::new(""), Some(Path::new("/home/dev")));
    reach.unwrap_or_else(|| panic!("could write: {command}"))
}

/// The paths for a command that starts in `/w`, without that prefix.
fn listed(paths: &Paths) -> String {
    let paths = paths.absolute(Some(Path::new("/w")));
    let names = paths
        .iter()
        .map(|path| path.strip_prefix("/w").unwrap_or(path));
    let names: Vec<_> = names.map(Path::to_string_lossy).collect();
    names.join(",")
}

#[test]
fn commands_that_only_read_are_left_out() {
    for command in [
        "git log -3 | head; git -C ../other status 2>&1",
        "cd src && cat \"$f\" < in > /dev/null",
        "for f in a b; do wc -l $f; done # rm a",
        "if [ -f a ]; then echo $(git rev-parse HEAD) >&2; fi",
        "[[ a > b ]] && echo $((1 > 2))",
        "bash -lc 'ls -la'",
        "cat <<'EOF'\nrm a > b\nEOF",
        "find . -name '*.rs' | xargs grep -n x",
        "command -v rm",
    ] {
        assert_eq!(
            super::reach(command, Path::new(""), None),
            None,
            "{command}"
        );
    }
}

#[test]
fn what_is_certainly_written() {
    for (command, written) in [
        ("echo x > a; echo y >>b 2>c &>'d e'", "a,b,c,d e"),
        ("cat a | tee -a b c >/dev/null", "b,c"),
        (
            "sed -i 's/a/b/' x y; sed -i '' -e s/a/b/ z; sed s/a/b/ r",
            "x,y,z",
        ),
        ("perl -pi -e 's/a/b/' x", "x"),
        (
            "mv a b.txt; cp c d.txt; cp e f g; mv h i/",
            "b.txt,a,d.txt,g/e,g/f,h,i/h",
        ),
        ("rm -rf -- -a b; touch -r ref c", "-a,b,c"),
        (
            "git mv a b.rs && git rm -q c && git restore -s HEAD d",
            "b.rs,a,c,d",
        ),
        (
            "git checkout main -- a; git -C sub checkout v1 -- b; git add c",
            "a,sub/b",
        ),
        (
            "apply_patch <<'E'\n*** Update File: a\n*** Move to: b\nE\ntouch c",
            "a,b,c",
        ),
        ("cat > a <<-E && touch b\n\trm c\n\tE\nrm d", "a,b,d"),
        (
            "cd sub; touch a; (cd deep && touch b); touch c; cd -; touch d",
            "sub/a,sub/deep/b,sub/c,d",
        ),
        ("pushd /x; touch a; popd; touch b", "/x/a,b"),
        ("cd \"$WHERE\" && touch a /b", "/b"),
        (
            "touch ~/a \"$HOME/b\" ~other/c '~/d' $UNSET/e",
            "/home/dev/a,/home/dev/b,~/d",
        ),
        (
            "f=a; touch $f ${f}.bak; for g in b c; do touch $g.o; done",
            "a,a.bak,b.o,c.o",
        ),
        (
            "sudo -u me env A=1 timeout 5 sh -c 'cd s; rm a'; rm b",
            "s/a,b",
        ),
        ("echo $(touch a) `touch b` \"$(touch c)\"", "a,b,c"),
        ("sort -o a b; curl -o c https://h/d; dd if=e of=f", "a,c,f"),
        ("find . -name a -exec rm {} \\;", ""),
    ] {
        assert_eq!(listed(&reach(command).written), written, "{command}");
    }
}

#[test]
fn what_is_discarded() {
    for (command, discarded) in [
        ("git restore a b; git -C s restore -- c", "a,b,s/c"),
        ("git checkout -- a; git checkout HEAD -- b", "a,b"),
        ("git restore --staged a; git restore -s main b", ""),
        ("git checkout main -- a; git checkout --ours -- b", ""),
    ] {
        assert_eq!(listed(&reach(command).discarded), discarded, "{command}");
    }
}

#[test]
fn what_is_only_mentioned() {
    for (command, mentioned) in [
        (
            "cat a; prettier --write b src; git diff c; grep d e",
            "b,src",
        ),
        ("git add a && git commit -m 'fix b.txt' -m c.txt", ""),
        (
            "git commit -m \"$(cat <<'E'\nIt's a.txt) now\nE\n)\"; black b",
            "b",
        ),
        ("gh pr create --title a.txt --body-file b", ""),
        (
            "cargo test; npm run docs; cargo fmt -- src/a.rs",
            "src/a.rs",
        ),
        (
            "pytest a.py; python3 -m mypy b.py; uv run ruff check c.py",
            "",
        ),
        (
            "npx eslint a.js; npx eslint --fix b.js; ruff format c.py",
            "b.js,format,c.py",
        ),
        ("python3 gen.py out --log=x.log", "out"),
        ("python3 -c \"open('a.txt', 'w').write('b c')\"", "a.txt"),
        (
            "cd s && python3 - <<E\np = Path(\"lib/a\")\nprint('1.5')\nE",
            "s/lib/a",
        ),
        ("cat > a.py <<E\nopen('b.txt')\nE", ""),
        ("sed s/a/b/ in | awk 1 other > out; mkdir -p src", ""),
    ] {
        assert_eq!(listed(&reach(command).mentioned), mentioned, "{command}");
    }
}

#[test]
fn where_a_command_goes() {
    for (command, dirs) in [
        ("make", ""),
        ("cd ../b && make -C c", ",../b,../b/c"),
        (
            "git -C a -C b commit; git --git-dir=/r/.git commit",
            ",a,a/b,/r",
        ),
        ("git worktree add -b fix ../fix main", ",../fix"),
        (
            "git clone --depth 1 host:o/r.git; git clone u v; git init -b m n",
            ",r,v,n",
        ),
        ("git submodule add ../lib.git vendor/lib", ",vendor/lib"),
        ("for d in a b; do git -C $d commit; done", ",a,b"),
    ] {
        assert_eq!(listed(&reach(command).dirs), dirs, "{command}");
    }
}

#[test]
fn a_home_that_is_not_known_names_nothing() {
    let reach = super::reach("touch ~/a; cd ~/b; touch c", Path::new(""), None).unwrap();
    assert_eq!(listed(&reach.written) + &listed(&reach.dirs), "");
}

#[test]
fn what_git_can_make() {
    for (command, runs_git, stashes) in [
        (
            "git add a; git push; git stash list; echo git commit",
            false,
            false,
        ),
        ("git -c a=b commit -m stash", true, false),
        ("git my-alias", true, false),
        ("gh run watch", false, false),
        ("gh pr checkout 1", true, false),
        ("git stash -u", true, true),
        ("git stash pop", true, true),
        ("git stash drop", true, false),
        ("git pull --autostash", true, true),
        ("python3 -c 'run([\"git\", \"stash\"])'", true, true),
    ] {
        let reach = reach(command);
        assert_eq!(
            (reach.runs_git, reach.stashes),
            (runs_git, stashes),
            "{command}"
        );
    }
}

#[test]
fn a_process_that_is_left_running() {
    for (command, detaches) in [
        ("nohup server > log 2>&1 &", true),
        ("(sleep 1; touch a) & echo started", true),
        ("make && make check |& tee log", false),
        ("make a & make b & wait", false),
    ] {
        assert_eq!(reach(command).detaches, detaches, "{command}");
    }
}

#[test]
fn a_huge_or_deep_command_is_bounded() {
    let many: Vec<String> = (0..10_000).map(|n| format!("f{n}")).collect();
    let written = reach(&format!("touch {}", many.join(" "))).written;
    assert_eq!(written.absolute(Some(Path::new("/w"))).len(), 256);
    for piece in [
        "$(",
        "( ",
        "`\"",
        "eval ",
        "env ",
        "find -exec ",
        "cd a;",
        "a=$a$a.;",
    ] {
        let command = format!("touch first; {}", piece.repeat(20_000));
        assert_eq!(listed(&reach(&command).written), "first", "{piece}");
    }
}

proptest::proptest! {
    #[test]
    fn any_text_can_be_read(command in "(touch |cd |git |mv |sh -c |[-a1é/~ \n'\"\\\\$`(){}<>&|;#=\\x00]){0,40}") {
        let reach = reach(&format!("touch /first\n{command}"));
        proptest::prop_assert!(listed(&reach.written).starts_with("/first"));
    }
}
