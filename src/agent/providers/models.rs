//! What is known about each model and vendor.

use crate::vars;

pub(super) const DEFAULT_MODEL: &str = "deepseek-v4-pro";

/// Whose API a model is reached through, and so which dialect it is spoken to in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Vendor {
    /// DeepSeek.
    DeepSeek,
    /// Moonshot, the maker of Kimi.
    Moonshot,
    /// Any server that speaks OpenAI's chat completions.
    Generic,
}

impl Vendor {
    pub(super) fn key_variable(self) -> &'static str {
        match self {
            Self::DeepSeek => vars::DEEPSEEK_API_KEY,
            Self::Moonshot => vars::MOONSHOT_API_KEY,
            Self::Generic => vars::API_KEY,
        }
    }

    pub(super) fn url_variable(self) -> &'static str {
        match self {
            Self::DeepSeek => vars::DEEPSEEK_BASE_URL,
            Self::Moonshot => vars::MOONSHOT_BASE_URL,
            Self::Generic => vars::BASE_URL,
        }
    }

    pub(super) fn default_url(self) -> Option<&'static str> {
        match self {
            Self::DeepSeek => Some("https://api.deepseek.com"),
            Self::Moonshot => Some("https://api.moonshot.ai/v1"),
            Self::Generic => None,
        }
    }
}

/// The facts about a model. Change them with [`Agent::define_model`](crate::agent::Agent::define_model).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Model {
    /// The id that the server knows it by.
    pub id: String,
    /// Whose API it is reached through.
    pub vendor: Vendor,
    /// The tokens of input and output that one call can hold.
    pub window: usize,
    /// The output cap when none is set.
    pub default_max_tokens: usize,
    /// The highest output cap that it takes.
    pub max_tokens_limit: usize,
    /// Whether it takes images.
    pub vision: bool,
    /// Whether it takes `reasoning_effort`.
    pub takes_effort: bool,
}

impl Model {
    /// The built-in facts for an id or an alias. An unknown `deepseek-` or `kimi-` id gets those
    /// of a sibling, and any other those of [`generic`](Self::generic).
    #[must_use]
    pub fn named(id: &str) -> Self {
        let like = |sibling: &str| {
            let id = id.to_owned();
            Self::listed(sibling).map(|model| Self { id, ..model })
        };
        let by_prefix = || match id.split_once('-')?.0 {
            "deepseek" => like(DEFAULT_MODEL),
            "kimi" => like("kimi-code"),
            _ => None,
        };
        Self::listed(id)
            .or_else(by_prefix)
            .unwrap_or_else(|| Self::generic(id))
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
            takes_effort: false,
        }
    }

    pub(super) fn listed(name: &str) -> Option<Self> {
        use Vendor::{DeepSeek, Moonshot};
        const M: usize = 1_048_576;
        #[rustfmt::skip]
        let (id, vendor, window, default_max_tokens, max_tokens_limit, vision, takes_effort) = match name {
            "deepseek-v4-pro" | "deepseek-pro" =>
                ("deepseek-v4-pro", DeepSeek, M, 65_536, 393_216, false, true),
            "deepseek-flash" | "deepseek" | "deepseek-v4-flash" =>
                ("deepseek-flash", DeepSeek, M, 32_768, 393_216, true, true),
            "kimi-k3" | "kimi" | "kimi-pro" =>
                ("kimi-k3", Moonshot, M, 65_536, M, true, true),
            "kimi-k2.7-code" | "kimi-code" =>
                ("kimi-k2.7-code", Moonshot, 262_144, 32_768, 262_144, true, false),
            _ => return None,
        };
        Some(Self {
            id: id.to_owned(),
            vendor,
            window,
            default_max_tokens,
            max_tokens_limit,
            vision,
            takes_effort,
        })
    }
}
