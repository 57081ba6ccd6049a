//! Makes up a plot from a seed. It never looks at a repository, so some of its commands fail, as
//! some of anybody's do. Each edit, commit and stash is marked with who made it.

use fastrand::Rng;

use super::plot::Plot;
use super::scenery;
use crate::support::advice::quote;
use crate::support::story::{Actor, Step};

/// Longer than any call that the gate takes as proof.
const LONG_SECONDS: u64 = 6;

type Move = fn(&mut Author);

/// Each move beside an edit, and its weight. A story uses only some of them, so that rare ones meet.
const MOVES: [(Move, usize); 20] = [
    (Author::commit, 6),
    (Author::ship, 5),
    (Author::push, 3),
    (Author::branch, 4),
    (Author::switch, 2),
    (Author::remove_or_rename, 3),
    (Author::stage_or_discard, 2),
    (Author::amend, 2),
    (Author::stash, 3),
    (Author::merge, 2),
    (Author::rebase, 2),
    (Author::move_remote, 2),
    (Author::squash_on_remote, 1),
    (Author::add_worktree, 3),
    (Author::remove_worktree, 1),
    (Author::scaffold, 1),
    (Author::edit_in_doubt, 2),
    (Author::look, 1),
    (Author::end_turn, 4),
    (Author::compact, 1),
];

struct Author {
    rng: Rng,
    plot: Plot,
    /// Who may act, each as often as it is listed.
    cast: Vec<Actor>,
    /// The work trees, below the sandbox's root.
    trees: Vec<&'static str>,
    branches: Vec<Vec<u8>>,
    has_odd_names: bool,
    /// Who acts in this move, and where.
    who: Actor,
    tree: &'static str,
    /// The files that were edited, with who did it and where.
    edits: Vec<(Actor, &'static str, Vec<u8>)>,
    marks: u32,
}

pub fn plot(seed: u64) -> Plot {
    let mut rng = Rng::with_seed(seed);
    let mut author = Author {
        has_odd_names: rng.u8(..4) == 0,
        rng,
        plot: Plot::default(),
        cast: vec![Actor::Person],
        trees: vec!["work"],
        branches: vec![b"main".into()],
        who: Actor::Person,
        tree: "work",
        edits: Vec::new(),
        marks: 0,
    };
    author.build_repositories();
    author.write_prologue();
    author.write_session();
    author.plot
}

/// The parts of a plot.
impl Author {
    fn build_repositories(&mut self) {
        if self.one_in(5) {
            self.plot.layout.push(scenery::SUBMODULE);
            self.trees.extend(["work/vendor"; 2]);
        }
        self.plot.layout.push(scenery::SPARE_FILES);
        match self.rng.u8(..10) {
            0 => self.plot.layout.push(scenery::SHALLOW),
            1 => self.plot.layout.push(scenery::PARTIAL),
            _ => {}
        }
        let (script, tree) = match self.rng.u8(..10) {
            0 => (scenery::NESTED, "work/libs/inner"),
            1 => (scenery::SIBLING, "other"),
            _ => return,
        };
        self.plot.layout.push(script);
        self.trees.push(tree);
    }

    fn write_prologue(&mut self) {
        if self.one_in(4) {
            let hook = self.pick(&scenery::hooks());
            self.plot.before.push(hook);
        }
        if self.one_in(5) {
            let setting = self.pick(&scenery::SETTINGS);
            self.plot.before.push(setting.to_owned());
        }
        let moves: [Move; 8] = [
            Self::edit,
            Self::edit,
            Self::branch,
            Self::branch,
            Self::ship,
            Self::commit,
            Self::stash,
            Self::add_worktree,
        ];
        for _ in 0..self.rng.u8(..3) {
            self.make_move(&moves);
        }
        for step in std::mem::take(&mut self.plot.steps) {
            let cd = step.dir.map(|dir| format!("cd $TMP/{dir} && "));
            let script = cd.unwrap_or_default() + &step.person.unwrap();
            self.plot.before.push(script);
        }
    }

    fn write_session(&mut self) {
        self.plot.is_attended = self.one_in(3);
        self.cast = vec![Actor::Agent; 4];
        for (actor, odds) in [
            (Actor::Person, 2),
            (Actor::Neighbour, 4),
            (Actor::Subagent, 4),
        ] {
            if self.one_in(odds) {
                self.cast.extend([actor; 2]);
            }
        }
        let mut moves: Vec<Move> = Vec::new();
        for (action, weight) in MOVES {
            if self.one_in(2) {
                moves.extend(vec![action; weight]);
            }
        }
        moves.extend(vec![Self::edit as Move; 1 + moves.len() / 2]);
        for _ in 0..self.rng.u8(2..9) {
            self.make_move(&moves);
        }
        if self.one_in(8) {
            let mut dirs = self.trees.clone();
            dirs.push("work/src");
            self.plot.moved_to = Some(self.pick(&dirs).to_owned());
        }
    }

    fn make_move(&mut self, moves: &[Move]) {
        self.who = self.pick(&self.cast.clone());
        if self.one_in(2) {
            self.tree = self.pick(&self.trees.clone());
        }
        self.pick(moves)(self);
    }
}

/// The moves.
impl Author {
    fn edit(&mut self) {
        let (file, line) = self.next_edit();
        match String::from_utf8(file.clone()) {
            Ok(path) if self.who != Actor::Person && self.one_in(3) => self.plot.steps.push(Step {
                edit: Some(path),
                line: Some(line),
                by: Some(self.who).filter(|who| *who != Actor::Agent),
                dir: self.dir(),
                ..Step::default()
            }),
            _ => self.run_named_or_not(append(&file, &line)),
        }
    }

    /// An edit that a change time cannot give to one actor.
    fn edit_in_doubt(&mut self) {
        self.who = Actor::Agent;
        let (file, line) = self.next_edit();
        let script = self.pick(&[append(&file, &line), "true".to_owned()]);
        let mut step = Step {
            unnamed: !self.one_in(4),
            ..self.step(script)
        };
        self.who = self.pick(&self.cast.clone());
        let (file, line) = self.next_edit();
        if matches!(self.who, Actor::Person | Actor::Neighbour) {
            step.meanwhile.push(Step {
                unnamed: step.unnamed && self.who == Actor::Neighbour,
                ..self.step(append(&file, &line))
            });
        }
        // A long call really waits, so few stories have one.
        if self.one_in(5) {
            step.seconds = Some(LONG_SECONDS);
        } else {
            step.background = self.who != Actor::Neighbour;
        }
        self.plot.steps.push(step);
    }

    fn remove_or_rename(&mut self) {
        self.tree = "work";
        let name = format!("{}-{}", self.who.name(), self.rng.u8(1..=2));
        let git = self.pick(&["", "git "]);
        let remove = format!("{git}rm spare/{name}");
        let rename = format!("mkdir -p moved && {git}mv spare/{name} moved/{name}");
        let script = self.pick(&[remove, rename]);
        self.run_named_or_not(script);
    }

    fn stage_or_discard(&mut self) {
        let file = self.own_file();
        let verb = self.pick(&["add", "add", "add -N", "restore"]);
        self.run(format!("git {verb} -- {file}"));
    }

    fn look(&mut self) {
        let script = self.pick(&["git log -1 && git status", "cat README", "git fetch -q"]);
        self.run_named_or_not(script.to_owned());
    }

    fn commit(&mut self) {
        let (file, mark) = (self.own_file(), self.mark());
        if self.one_in(3) {
            self.run(format!("git commit -qam '{mark}'"));
        } else {
            self.run(format!(
                "git add -- {file} && git commit -qm '{mark}' -- {file}"
            ));
        }
    }

    fn amend(&mut self) {
        let (file, mark) = (self.own_file(), self.mark());
        self.run(format!(
            "git add -- {file} && git commit -q --amend -m '{mark}' -- {file}"
        ));
    }

    fn push(&mut self) {
        let script = self.pick(&[
            "git push -qu origin HEAD",
            "git push -q origin HEAD",
            "git push -q",
        ]);
        self.run(script.to_owned());
    }

    fn ship(&mut self) {
        self.edit();
        self.commit();
        self.run("git push -qu origin HEAD".to_owned());
    }

    fn branch(&mut self) {
        let name = self.new_branch();
        self.run(format!("git switch -qc {name}"));
    }

    fn switch(&mut self) {
        let known = self.known_branch();
        let target = if self.one_in(5) { "--detach" } else { &known };
        self.run(format!("git switch -q {target}"));
    }

    fn stash(&mut self) {
        self.own_file();
        let (flag, mark) = (self.pick(&["-q", "-qu"]), self.mark());
        self.run(format!("git stash {flag} -m '{mark}'"));
        if self.one_in(2) {
            let between: [Move; 4] = [Self::branch, Self::switch, Self::rebase, Self::look];
            self.pick(&between)(self);
            let verb = self.pick(&["pop", "pop", "apply"]);
            self.run_or_undo(&format!("git stash {verb} -q"), "git reset -q --merge");
        }
    }

    fn merge(&mut self) {
        let (known, mark) = (self.known_branch(), self.mark());
        let other = self.pick(&["origin/main", &known]);
        let script = format!("git fetch -q && git merge -q -m '{mark}' {other}");
        self.run_or_undo(&script, "git merge --abort");
    }

    fn rebase(&mut self) {
        if self.one_in(2) {
            self.move_remote();
        }
        let flag = self.pick(&["-q", "-q --autostash"]);
        let script = format!("git fetch -q && git rebase {flag} origin/main");
        self.run_or_undo(&script, "git rebase --abort");
    }

    fn move_remote(&mut self) {
        let file = self.pick(&["README", "remote.txt"]);
        self.marks += 1;
        let mark = format!("by colleague {}", self.marks);
        let branch = self.known_branch();
        self.run_afar(&format!(
            "git switch -q {branch} && echo '{mark}' >> {file} && git add {file} && git commit -qm '{mark}' && git push -q origin HEAD"
        ));
    }

    fn squash_on_remote(&mut self) {
        let branch = self.known_branch();
        self.run_afar(&format!(
            "git merge -q --squash origin/{branch} && git commit -qm squash && git push -q origin main :refs/heads/{branch}"
        ));
        if self.one_in(2) {
            self.run("git fetch -qp".to_owned());
        }
    }

    fn add_worktree(&mut self) {
        let (tree, path) = self.pick(&[("fix", "../fix"), ("work/.trees/fix", ".trees/fix")]);
        let branch = format!("-b {}", self.new_branch());
        let head = if self.one_in(5) { "--detach" } else { &branch };
        self.tree = "work";
        self.run(format!("git worktree add -q {head} {path}"));
        self.trees.push(tree);
        self.tree = tree;
        self.edit();
    }

    fn remove_worktree(&mut self) {
        self.add_worktree();
        self.commit();
        let tree = std::mem::replace(&mut self.tree, "work");
        self.run(format!("git worktree remove $TMP/{tree}"));
        self.trees.retain(|known| *known != tree);
    }

    /// A generator that makes a repository of its own, with no remote.
    fn scaffold(&mut self) {
        let (folder, mark) = (format!("web-{}", self.who.name()), self.mark());
        self.tree = "work";
        self.run_named_or_not(format!(
            "git init -q {folder} && echo '{mark}' >> {folder}/app && git -C {folder} add app && git -C {folder} commit -qm '{mark}'"
        ));
    }

    fn end_turn(&mut self) {
        let by = Some(self.who).filter(|who| *who == Actor::Neighbour);
        self.plot.steps.push(Step {
            stop: Some("obey".to_owned()),
            by,
            ..Step::default()
        });
        if self.one_in(2) {
            self.who = Actor::Person;
            self.edit();
        }
        // A headless session has a next turn only if it is resumed.
        if !self.plot.is_attended {
            self.start("resume", by);
        }
    }

    fn compact(&mut self) {
        self.start("compact", None);
    }
}

/// What the moves share.
impl Author {
    fn step(&self, script: String) -> Step {
        Step {
            dir: self.dir(),
            ..Step::call(self.who, script)
        }
    }

    fn dir(&self) -> Option<String> {
        (self.tree != "work").then(|| self.tree.to_owned())
    }

    /// A session reaches another tree by being there, or by a `cd` in its command.
    fn run(&mut self, script: String) {
        let step = if self.tree != "work" && self.who != Actor::Person && self.one_in(2) {
            let inside = self.tree.strip_prefix("work/");
            let path = inside.map_or(format!("../{}", self.tree), str::to_owned);
            Step::call(self.who, format!("cd {path} || exit; {script}"))
        } else {
            self.step(script)
        };
        self.plot.steps.push(step);
    }

    fn run_named_or_not(&mut self, script: String) {
        if self.who == Actor::Person || self.one_in(2) {
            return self.run(script);
        }
        self.plot.steps.push(Step {
            unnamed: true,
            ..self.step(script)
        });
    }

    /// Only the agent leaves a conflict open.
    fn run_or_undo(&mut self, script: &str, undo: &str) {
        if self.who == Actor::Agent {
            self.run(script.to_owned());
        } else {
            self.run(format!("{script} || {undo}"));
        }
    }

    /// A colleague runs `script` in a clone of their own.
    fn run_afar(&mut self, script: &str) {
        let clone =
            "afar=$(mktemp -d) && git clone -q $(git remote get-url origin) $afar && cd $afar";
        self.plot.steps.push(Step {
            dir: self.dir(),
            ..Step::call(Actor::Person, format!("{clone} && {script}"))
        });
    }

    fn start(&mut self, source: &str, by: Option<Actor>) {
        self.plot.steps.push(Step {
            start: Some(source.to_owned()),
            by,
            ..Step::default()
        });
    }

    /// A file, and the line to add to it. The line's last space is for a formatter to remove.
    fn next_edit(&mut self) -> (Vec<u8>, String) {
        let name = self.who.name();
        let file: Vec<u8> = if self.has_odd_names && self.one_in(2) {
            let (start, end) = self.pick(&scenery::ODD_FILES);
            [start, name.as_bytes(), end].concat()
        } else if self.one_in(2) {
            self.pick(&scenery::SHARED_FILES).into()
        } else {
            format!("{}{name}.txt", self.pick(&["", "src/", "docs/"])).into()
        };
        let space = if file == b"README" { " " } else { "" };
        self.edits.push((self.who, self.tree, file.clone()));
        (file, self.mark() + space)
    }

    /// A word for the file that this actor last edited here, after an edit if there is none.
    fn own_file(&mut self) -> String {
        let is_own = |edit: &&(Actor, &str, _)| (edit.0, edit.1) == (self.who, self.tree);
        let Some((_, _, file)) = self.edits.iter().rfind(is_own) else {
            self.edit();
            return self.own_file();
        };
        let is_magic = file.iter().any(|byte| b":*[".contains(byte));
        let magic: &[u8] = if is_magic { b":(literal)" } else { b"" };
        quote([magic, file].concat())
    }

    fn new_branch(&mut self) -> String {
        let name = if self.has_odd_names {
            self.pick(&scenery::ODD_BRANCHES)
        } else {
            self.pick(&scenery::BRANCHES)
        };
        self.branches.push(name.into());
        quote(name)
    }

    fn known_branch(&mut self) -> String {
        quote(self.pick(&self.branches.clone()))
    }

    fn mark(&mut self) -> String {
        self.marks += 1;
        format!("by {} {}", self.who.name(), self.marks)
    }

    fn one_in(&mut self, odds: u8) -> bool {
        self.rng.u8(..odds) == 0
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        self.rng.choice(choices).unwrap().clone()
    }
}

fn append(file: &[u8], line: &str) -> String {
    let is_in_new_folder = file.starts_with(b"docs/");
    let mkdir = if is_in_new_folder {
        "mkdir -p docs && "
    } else {
        ""
    };
    format!("{mkdir}echo '{line}' >> {}", quote(file))
}
