//! Splits a shell command into its simple commands. Nothing is run, and nothing is refused: what
//! a shell would reject is read as far as it makes sense.

/// In a word, a variable's name stands between two of these. With no name between them, they stand
/// for a value that the command does not show. No argument of a real program can hold one.
pub const EXPANSION: char = '\0';
const UNKNOWN: &str = "\0\0";
const HOME: &str = "\0HOME\0";
/// Deeper substitutions are read as if they were not nested.
const MAX_DEPTH: usize = 16;

#[derive(Debug, PartialEq, Eq)]
pub enum Step {
    Run(Simple),
    /// A subshell begins. Its `cd` lasts until the matching [`Step::Leave`].
    Enter,
    Leave,
    /// `&`: what came before goes on in the background.
    Detach,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Simple {
    /// Without their quotes.
    pub words: Vec<String>,
    /// The files that its output is redirected to.
    pub outputs: Vec<String>,
    /// Its here-documents and here-strings.
    pub input: String,
}

pub fn parse(command: &str) -> Vec<Step> {
    let mut parser = Parser {
        rest: command,
        steps: Vec::new(),
    };
    parser.list(None, 0);
    parser.steps
}

struct Parser<'a> {
    rest: &'a str,
    steps: Vec<Step>,
}

/// A here-document whose text begins on the next line.
struct HereDocument {
    delimiter: String,
    /// The place of its command among the steps, once that has ended.
    step: Option<usize>,
}

impl Parser<'_> {
    fn peek(&self) -> Option<char> {
        self.rest.chars().next()
    }

    fn next(&mut self) -> Option<char> {
        let character = self.peek()?;
        self.rest = &self.rest[character.len_utf8()..];
        Some(character)
    }

    fn eat(&mut self, text: &str) -> bool {
        let Some(rest) = self.rest.strip_prefix(text) else {
            return false;
        };
        self.rest = rest;
        true
    }

    /// The text up to `end`, which is skipped.
    fn until(&mut self, end: &str) -> &str {
        let (text, rest) = self.rest.split_once(end).unwrap_or((self.rest, ""));
        self.rest = rest;
        text
    }

    /// Reads commands up to `closer`, or to the end.
    fn list(&mut self, closer: Option<char>, depth: usize) {
        let mut simple = Simple::default();
        let mut documents = Vec::new();
        while let Some(character) = self.peek() {
            if Some(character) == closer {
                self.next();
                break;
            }
            if self.eat(" ") || self.eat("\t") || self.eat("\r") || self.eat("\\\n") {
                continue;
            }
            if character == '#' {
                self.rest = &self.rest[self.rest.find('\n').unwrap_or(self.rest.len())..];
            } else if self.eat("((") {
                self.until("))");
            } else if self.eat("[[ ") {
                // Inside a test, `>` compares.
                self.until("]]");
            } else if self.eat("<(") || self.eat(">(") {
                self.subshell(')', depth);
                simple.words.push(UNKNOWN.to_owned());
            } else if self.redirection(&mut simple, &mut documents, closer, depth) {
            } else if matches!(character, '\n' | ';' | '|' | '&' | '(' | ')') {
                self.end(&mut simple, &mut documents);
                self.operator(&mut documents, depth);
            } else {
                simple.words.push(self.word(closer, depth));
            }
        }
        self.end(&mut simple, &mut documents);
    }

    fn operator(&mut self, documents: &mut Vec<HereDocument>, depth: usize) {
        if self.eat("&&") || self.eat("|&") || self.eat(";&") {
            return;
        }
        match self.next() {
            Some('&') => self.steps.push(Step::Detach),
            Some('(') => self.subshell(')', depth),
            Some('\n') => {
                for document in documents.drain(..) {
                    self.here_document(&document);
                }
            }
            _ => {}
        }
    }

    fn end(&mut self, simple: &mut Simple, documents: &mut [HereDocument]) {
        if *simple == Simple::default() {
            return;
        }
        let waiting = documents.iter_mut().rev();
        for document in waiting.take_while(|document| document.step.is_none()) {
            document.step = Some(self.steps.len());
        }
        self.steps.push(Step::Run(std::mem::take(simple)));
    }

    fn subshell(&mut self, closer: char, depth: usize) {
        if depth < MAX_DEPTH {
            self.steps.push(Step::Enter);
            self.list(Some(closer), depth + 1);
            self.steps.push(Step::Leave);
        }
    }

    /// Reads a redirection, if one comes next.
    fn redirection(
        &mut self,
        simple: &mut Simple,
        documents: &mut Vec<HereDocument>,
        closer: Option<char>,
        depth: usize,
    ) -> bool {
        const OPERATORS: [&str; 12] = [
            "<<<", "<<-", "<<", "<>", "<&", "<", "&>>", "&>", ">>", ">|", ">&", ">",
        ];
        let rest = self.rest.trim_start_matches(|c: char| c.is_ascii_digit());
        let Some(operator) = OPERATORS.into_iter().find(|start| rest.starts_with(start)) else {
            return false;
        };
        self.rest = rest[operator.len()..].trim_start_matches([' ', '\t']);
        let target = self.word(closer, depth);
        let is_descriptor = target == "-" || target.bytes().all(|byte| byte.is_ascii_digit());
        match operator {
            "<<<" => simple.input.push_str(&target),
            "<<" | "<<-" => documents.push(HereDocument {
                delimiter: target,
                step: None,
            }),
            "<" | "<&" => {}
            ">&" if is_descriptor => {}
            _ => simple.outputs.push(target),
        }
        true
    }

    fn here_document(&mut self, document: &HereDocument) {
        let mut text = String::new();
        while !self.rest.is_empty() {
            let line = self.until("\n");
            if line.trim_start_matches('\t') == document.delimiter {
                break;
            }
            text.push_str(line);
            text.push('\n');
        }
        if let Some(Step::Run(simple)) = document.step.and_then(|at| self.steps.get_mut(at)) {
            simple.input.push_str(&text);
        }
    }

    fn word(&mut self, closer: Option<char>, depth: usize) -> String {
        let mut word = String::new();
        if self.eat("~") {
            let is_own = self.peek().is_none_or(|c| c == '/' || ends_word(c));
            word.push_str(if is_own { HOME } else { UNKNOWN });
        }
        while let Some(character) = self.peek() {
            if ends_word(character) || Some(character) == closer {
                break;
            }
            self.next();
            match character {
                '\'' => word.push_str(self.until("'")),
                '"' => self.double_quoted(&mut word, depth),
                '\\' => word.extend(self.next().filter(|&escaped| escaped != '\n')),
                '$' if self.eat("'") => self.escaped_quoted(&mut word),
                '$' | '`' => self.expansion(character, &mut word, depth),
                _ => word.push(character),
            }
        }
        word
    }

    fn double_quoted(&mut self, word: &mut String, depth: usize) {
        while let Some(character) = self.next() {
            match character {
                '"' => return,
                '\\' if self.eat("\n") => {}
                '\\' if self.rest.starts_with(['"', '\\', '$', '`']) => word.extend(self.next()),
                '$' | '`' => self.expansion(character, word, depth),
                _ => word.push(character),
            }
        }
    }

    /// The rest of `$'…'`.
    fn escaped_quoted(&mut self, word: &mut String) {
        while let Some(character) = self.next() {
            match character {
                '\'' => return,
                '\\' => match self.next() {
                    Some('n') => word.push('\n'),
                    Some('t') => word.push('\t'),
                    Some(plain @ ('\\' | '\'' | '"')) => word.push(plain),
                    _ => word.push_str(UNKNOWN),
                },
                _ => word.push(character),
            }
        }
    }

    /// What follows `$` or a backquote.
    fn expansion(&mut self, opener: char, word: &mut String, depth: usize) {
        let mut name = "";
        if opener == '`' {
            self.subshell('`', depth);
        } else if self.eat("((") {
            self.until("))");
        } else if self.eat("(") {
            self.subshell(')', depth);
        } else if self.eat("{") {
            name = self.until("}");
        } else if self.rest.starts_with(['@', '*', '#', '?', '$', '!', '-']) {
            self.next();
        } else {
            let is_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
            let length = self.rest.find(|c| !is_name(c)).unwrap_or(self.rest.len());
            (name, self.rest) = self.rest.split_at(length);
            if name.is_empty() {
                return word.push('$');
            }
        }
        word.push(EXPANSION);
        word.push_str(name);
        word.push(EXPANSION);
    }
}

fn ends_word(character: char) -> bool {
    " \t\r\n;|&()<>".contains(character)
}
