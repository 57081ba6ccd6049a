//! A forge's own words.

/// The words in which messages speak of one forge.
#[derive(Debug)]
pub struct Terms {
    pub name: &'static str,
    /// What it calls a proposed change, such as `pull request`.
    pub pull_request: &'static str,
    /// What stands before such a change's number, such as `PR #`.
    pub number_prefix: &'static str,
    /// The command that opens one for the current branch.
    pub open_command: &'static str,
    /// The command that stores a token for it.
    pub login_command: &'static str,
    /// How a thread is answered, such as `reply there`.
    pub how_to_reply: &'static str,
    /// What it calls the line in which such changes wait to be merged.
    pub merge_queue: &'static str,
    /// What it calls a unit of its own CI, such as `workflow`.
    pub workflow: &'static str,
    /// How a person says that a server of their own runs this forge.
    pub how_to_name_server: &'static str,
    /// The variables that may hold its tokens. `verify` commands never see them.
    pub token_variables: &'static [&'static str],
}
