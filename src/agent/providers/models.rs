//! What is known about a model.

use super::vendors::VENDORS;
use super::{Price, Vendor};

/// Servers that run a single model take any name for it.
pub(super) const UNNAMED_MODEL: &str = "default";

/// The facts about a model. Change them with [`Agent::define_model`](crate::agent::Agent::define_model).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Model {
    /// The id that the server knows it by.
    pub id: String,
    /// Whose server it is reached through.
    pub vendor: Vendor,
    /// The tokens of input and output that one call can hold.
    pub window: usize,
    /// The output cap when none is set.
    pub default_max_tokens: usize,
    /// The highest output cap that it takes.
    pub max_tokens_limit: usize,
    /// Whether it takes images.
    pub vision: bool,
    /// Whether the API is told how hard it should think.
    pub takes_effort: bool,
    /// What it charges, if that is known.
    pub price: Option<Price>,
}

impl Model {
    /// The built-in facts for an id or an alias. An unknown `claude-`, `deepseek-`, `gpt-` or `kimi-`
    /// id gets those of a sibling, but for the price, and any other those of [`generic`](Self::generic).
    #[must_use]
    pub fn named(id: &str) -> Self {
        if let Some(model) = Self::listed(id) {
            return model;
        }
        let is_date = |text: &str| text.len() == 8 && text.bytes().all(|b| b.is_ascii_digit());
        if let Some((undated, _)) = id.rsplit_once('-').filter(|(_, end)| is_date(end))
            && let Some(model) = Self::listed(undated).filter(|model| model.id == undated)
        {
            let id = id.to_owned();
            return Self { id, ..model };
        }
        let mut families = VENDORS.iter().filter_map(|info| info.family.as_ref());
        let family = families.find(|family| id.starts_with(family.prefix));
        match family.and_then(|family| Self::listed((family.like)(id))) {
            Some(sibling) => Self {
                id: id.to_owned(),
                price: None,
                ..sibling
            },
            None => Self::generic(id),
        }
    }

    /// A text model with a window of 200,000 tokens, on an OpenAI-compatible server.
    #[must_use]
    pub fn generic(id: &str) -> Self {
        Self {
            id: id.to_owned(),
            vendor: Vendor::Generic,
            window: 200_000,
            default_max_tokens: 16_384,
            max_tokens_limit: usize::MAX,
            vision: false,
            takes_effort: true,
            price: None,
        }
    }

    /// The model that the table of vendors lists under this id or alias.
    pub(super) fn listed(name: &str) -> Option<Self> {
        VENDORS.iter().find_map(|info| {
            let mut models = info.models.iter();
            let model = models.find(|model| model.id == name || model.aliases.contains(&name))?;
            Some(Self {
                id: model.id.to_owned(),
                vendor: info.vendor,
                window: model.window,
                default_max_tokens: model.default_max_tokens,
                max_tokens_limit: model.max_tokens_limit,
                vision: model.vision,
                takes_effort: model.takes_effort,
                price: Some(model.price),
            })
        })
    }
}
