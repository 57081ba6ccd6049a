//! Taking an agent's command line apart, so that a resume can repeat its flags without its prompt.

/// A program's flags, by how many words each takes. Each list is separated by spaces.
pub struct Grammar {
    pub switches: &'static str,
    pub with_value: &'static str,
    /// They take the next word, unless that is a flag.
    pub with_optional_value: &'static str,
    /// They take every word up to the next flag.
    pub with_list: &'static str,
    /// How an operand begins that adds a file to the prompt.
    pub file_mark: Option<char>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Flag {
    pub name: String,
    pub value: Option<String>,
    /// As the caller wrote it.
    pub words: Vec<String>,
    /// How many operands stand before it.
    pub place: usize,
}

#[derive(Debug, Default)]
pub struct Arguments {
    pub flags: Vec<Flag>,
    /// Subcommands, ids and the prompt.
    pub operands: Vec<String>,
    /// A flag that the grammar lacks, and that was taken to have the word after it as its value.
    guessed: Option<String>,
}

fn lists(names: &str, name: &str) -> bool {
    names.split_whitespace().any(|listed| listed == name)
}

/// A prompt may begin with a dash too, as a list or a file with front matter does.
fn is_flag(word: &str) -> bool {
    let name = word.split('=').next().unwrap_or(word);
    let is_prose = name.starts_with("---") || name.contains(char::is_whitespace);
    name.len() > 1 && name.starts_with('-') && !is_prose
}

impl Grammar {
    pub fn parse(&self, words: &[String]) -> Arguments {
        let mut parsed = Arguments::default();
        let mut rest = words.iter().peekable();
        while let Some(word) = rest.next() {
            if word == "--" {
                parsed.operands.extend(rest.cloned());
                parsed.guessed = None;
                break;
            }
            if !is_flag(word) {
                parsed.operands.push(word.clone());
                continue;
            }
            let place = parsed.operands.len();
            let mut flags = self.split(word, place);
            if let Some(flag) = flags.last_mut().filter(|flag| flag.value.is_none()) {
                let name = flag.name.as_str();
                if lists(self.with_value, name) {
                    flag.words.extend(rest.next().cloned());
                } else if lists(self.with_list, name) {
                    let values = std::iter::from_fn(|| rest.next_if(|next| !is_flag(next)));
                    flag.words.extend(values.cloned());
                } else if !lists(self.switches, name)
                    && !name.starts_with("--no-")
                    && let Some(value) =
                        rest.next_if(|next| !is_flag(next) && !self.names_file(next))
                {
                    flag.words.push(value.clone());
                    if !lists(self.with_optional_value, name) {
                        parsed.guessed = Some(name.to_owned());
                    }
                }
                flag.value = flag.words.get(1).cloned();
            }
            parsed.flags.extend(flags);
        }
        parsed
    }

    /// The flags in one word, which may be `--name=value`, `-mvalue` or `-pc`.
    fn split(&self, word: &str, place: usize) -> Vec<Flag> {
        let flag = |name: &str, value: Option<&str>| Flag {
            name: name.to_owned(),
            value: value.map(str::to_owned),
            words: vec![word.to_owned()],
            place,
        };
        if word.starts_with("--") {
            return vec![match word.split_once('=') {
                Some((name, value)) => flag(name, Some(value)),
                None => flag(word, None),
            }];
        }
        let (first, attached) = word.split_at(word.ceil_char_boundary(2));
        if attached.is_empty() || self.knows(word) || !self.knows(first) {
            return vec![flag(word, None)];
        }
        if !lists(self.switches, first) {
            return vec![flag(first, Some(attached.trim_start_matches('=')))];
        }
        let switch = Flag {
            words: vec![first.to_owned()],
            ..flag(first, None)
        };
        // The rest is taken as one flag, so that no word can make this recurse deeply.
        let next = format!("-{attached}");
        let other = Flag {
            words: vec![next.clone()],
            ..flag(&next, None)
        };
        vec![switch, other]
    }

    fn names_file(&self, word: &str) -> bool {
        self.file_mark.is_some_and(|mark| word.starts_with(mark))
    }

    fn knows(&self, name: &str) -> bool {
        let all = [
            self.switches,
            self.with_value,
            self.with_optional_value,
            self.with_list,
        ];
        all.iter().any(|names| lists(names, name))
    }
}

impl Arguments {
    /// The last flag that has one of `names`, which are separated by spaces.
    pub fn find(&self, names: &str) -> Option<&Flag> {
        self.flags.iter().rfind(|flag| lists(names, &flag.name))
    }

    pub fn has(&self, names: &str) -> bool {
        self.find(names).is_some()
    }

    pub fn value(&self, names: &str) -> Option<&str> {
        self.find(names)?.value.as_deref()
    }

    /// The flags that have none of `names`.
    pub fn without<'a>(&'a self, names: &'a str) -> impl Iterator<Item = &'a Flag> {
        self.flags.iter().filter(|flag| !lists(names, &flag.name))
    }

    /// Fails if it has one of `names`, with which a resume would not be the same run.
    pub fn ensure_lacks(&self, names: &str) -> Result<(), String> {
        match self.find(names) {
            Some(flag) => Err(format!("{} does not carry over to a resume", flag.name)),
            None => Ok(()),
        }
    }

    /// For a program that reads `--yolo false` as one flag. Repeated alone, it would be on.
    pub fn ensure_switches_stand_alone(&self) -> Result<(), String> {
        if self.operands.iter().any(|word| word == "false") {
            return Err("`false` may be a flag's value: write it as --FLAG=false".to_owned());
        }
        Ok(())
    }

    /// Fails if a flag's value may really be the prompt, which a resume would then send twice.
    /// `before_prompt` is how many operands are not the prompt.
    pub fn ensure_prompt_is_known(&self, before_prompt: usize) -> Result<(), String> {
        self.ensure_prompt_is_known_or_advise(before_prompt, "--")
    }

    /// The same, for a program whose prompt is set apart by `mark`.
    pub fn ensure_prompt_is_known_or_advise(
        &self,
        before_prompt: usize,
        mark: &str,
    ) -> Result<(), String> {
        match &self.guessed {
            Some(flag) if self.operands.len() != before_prompt + 1 => Err(format!(
                "Maestro does not know whether {} takes a value: put {mark} before the prompt",
                crate::untrusted::one_line(flag, 60)
            )),
            _ => Ok(()),
        }
    }
}

pub fn words_of<'a>(flags: impl Iterator<Item = &'a Flag>) -> Vec<String> {
    flags.flat_map(|flag| flag.words.clone()).collect()
}

#[cfg(test)]
pub fn words(line: &str) -> Vec<String> {
    shlex::split(line).unwrap()
}

#[cfg(test)]
mod tests {
    use super::*;

    const GRAMMAR: Grammar = Grammar {
        switches: "-p -c -nt",
        with_value: "-m --model",
        with_optional_value: "--resume",
        with_list: "--deny",
        file_mark: Some('@'),
    };

    #[test]
    fn flags_keep_their_values_and_lose_the_prompt() {
        for (line, flags) in [
            ("-p go", "-p"),
            ("go --deny a b -p", "--deny a b -p"),
            ("--deny a -- go", "--deny a"),
            ("--model=x go", "--model=x"),
            ("--model --odd go", "--model --odd"),
            ("-mx go", "-mx"),
            ("-pc go", "-p -c"),
            ("-pm x go", "-p -m x"),
            ("-nt go", "-nt"),
            ("--resume -p go", "--resume -p"),
            ("--new value go", "--new value"),
            ("--new -- go", "--new"),
            ("--no-new go", "--no-new"),
            ("-é -p go", "-é -p"),
        ] {
            let parsed = GRAMMAR.parse(&words(line));
            assert_eq!(words_of(parsed.flags.iter()), words(flags), "{line}");
            assert_eq!(parsed.operands, ["go"], "{line}");
            assert_eq!(parsed.ensure_prompt_is_known(0), Ok(()), "{line}");
        }
    }

    #[test]
    fn a_prompt_may_begin_with_a_dash_or_name_a_file() {
        for prompt in ["---\ntitle: x\n---\ngo", "- one\n- two"] {
            let parsed = GRAMMAR.parse(&["-p".to_owned(), prompt.to_owned()]);
            assert_eq!(parsed.operands, [prompt]);
        }
        assert_eq!(
            GRAMMAR.parse(&words("--new @task.md")).operands,
            ["@task.md"]
        );
    }

    #[test]
    fn a_word_after_an_unknown_flag_may_be_the_prompt() {
        for line in ["-p --new go", "--new a b go"] {
            let doubt = GRAMMAR.parse(&words(line)).ensure_prompt_is_known(0);
            assert!(doubt.unwrap_err().contains("--new"), "{line}");
        }
    }
}
