//! The shell command of a hook that calls `stop-validator`, as written or as a person adapted it.

use super::{Host, STOP_VALIDATOR, Toolbox, quoted};

/// The gate answers by then, since a host that times a hook out says nothing.
const DEADLINE: &str = "3500";

pub struct Call {
    command: String,
    host: Host,
    pub toolbox: Toolbox,
    pub form: Form,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Plain,
    /// With variables or a deadline of the person's choosing.
    Tuned,
    /// Among other commands, which are not ours to remove.
    Embedded,
}

impl Call {
    pub fn command(host: Host, toolbox: &Toolbox) -> String {
        let program = quoted(toolbox.path(STOP_VALIDATOR));
        format!("{program} --host {} --deadline {DEADLINE}", host.name())
    }

    /// The call in `command`, wherever the executable was when it was written.
    pub fn parse(host: Host, command: String) -> Option<Self> {
        let words = shlex::split(&command)?;
        let (at, toolbox) = words.windows(3).enumerate().find_map(|(at, call)| {
            let named = call[2].split([';', '&', '|', ')', '>']).next();
            let is_ours = call[1] == "--host" && named == Some(host.name());
            let toolbox = Toolbox::holding(&call[0], STOP_VALIDATOR).filter(|_| is_ours)?;
            Some((at, toolbox))
        })?;
        let deadline = match &words[at + 2..] {
            [name] if name == host.name() => Some(DEADLINE),
            [name, flag, seconds] if name == host.name() && flag == "--deadline" => {
                seconds.parse::<u32>().is_ok().then_some(&**seconds)
            }
            _ => None,
        };
        let form = match deadline {
            Some(DEADLINE) if at == 0 => Form::Plain,
            Some(_) if words[..at].iter().all(|word| word.contains('=')) => Form::Tuned,
            _ => Form::Embedded,
        };
        Some(Self {
            command,
            host,
            toolbox,
            form,
        })
    }

    /// The same command for the executable in `toolbox`, unless its quoting stands in the way.
    pub fn pointed_at(&self, toolbox: &Toolbox) -> Option<String> {
        if self.form == Form::Plain {
            return Some(Self::command(self.host, toolbox));
        }
        let [old, new] = [&self.toolbox, toolbox].map(|dir| quoted(dir.path(STOP_VALIDATOR)));
        let call = Self::parse(self.host, self.command.replace(&old, &new))?;
        (call.toolbox == *toolbox).then_some(call.command)
    }
}
