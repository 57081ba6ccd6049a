//! What is new about a watched push, and how the person is told of it.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};

use super::state::Watch;
use crate::gate::facts::model::{ChangeFacts, Facts, ForgeFacts};
use crate::gate::rules::push_news::{self, Item, Standing};
use crate::gate::settings::keys::Settings;
use crate::untrusted::safe::{SafeText, text};

/// How long after a push its checks may take to appear.
const START_WITHIN: SignedDuration = SignedDuration::from_mins(2);

/// What the forge says, less what has been told.
pub struct News {
    pub standing: Standing,
    /// What the agent could be woken for.
    pub items: Vec<Item>,
    /// How CI ended, unless it was with a failure that is an item.
    pub ending: Option<Line>,
}

/// One line for the person.
pub struct Line {
    pub text: SafeText,
    /// The ids to add to [`Watch::told`].
    pub ids: Vec<String>,
    pub needs_person: bool,
}

impl News {
    /// `delivered` has the ids of the findings that block only once, and have.
    pub fn of(
        watch: &Watch,
        change: &ChangeFacts,
        settings: &Settings,
        delivered: &BTreeSet<String>,
    ) -> Self {
        let may_yet_start = Timestamp::now().duration_since(watch.since) < START_WITHIN;
        let standing = push_news::standing(change, settings, may_yet_start);
        let mut items = push_news::items(change, settings);
        items.retain(|item| !watch.told.contains(&item.id) && !delivered.contains(&item.id));
        let branch = branch_name(watch);
        let ending = match &standing {
            Standing::Passed => Some((text!("CI passed on {branch}.", branch), false)),
            Standing::Stuck(why) => Some((text!("on {branch}, {why}", branch, why), true)),
            _ => None,
        };
        let ending = ending.map(|(text, needs_person)| Line {
            ids: vec![text.to_string()],
            text,
            needs_person,
        });
        Self {
            standing,
            items,
            ending: ending.filter(|line| !watch.told.contains(line.text.as_str())),
        }
    }

    /// The items in one sentence. `None` if there are none.
    pub fn headline(&self, watch: &Watch) -> Option<SafeText> {
        let first = &self.items.first()?.summary;
        let more = match self.items.len() - 1 {
            0 => SafeText::default(),
            more => text!(" (and {more} more)", more),
        };
        let first = SafeText::escaped(first.as_str().trim_end_matches('.'));
        let branch = branch_name(watch);
        Some(text!("on {branch}, {first}{more}.", branch, first, more))
    }

    pub fn item_ids(&self) -> Vec<String> {
        self.items.iter().map(|item| item.id.clone()).collect()
    }
}

pub fn branch_name(watch: &Watch) -> SafeText {
    SafeText::name(watch.branch.to_os_string())
}

/// What the forge said in the work tree that made the watched push. `None` if the session has
/// pushed again, or somebody else has.
pub fn forge_facts<'a>(watch: &Watch, facts: &'a Facts) -> Option<&'a ForgeFacts> {
    let (tree, push) = facts.newest_push()?;
    (push.commit == watch.commit && push.branch == watch.branch).then_some(&tree.forge)
}
