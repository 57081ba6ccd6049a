//! The table of vendors: for each, its key, its address, its API and its models.

use super::api::Api;
use super::chat::{ChatCompletions, Dialect};
use crate::vars;

/// Whose server a model is reached through, and so which key, address and API are used.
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

pub(super) struct VendorInfo {
    pub vendor: Vendor,
    pub key_variable: &'static str,
    pub url_variable: &'static str,
    pub default_url: Option<&'static str>,
    pub api: &'static dyn Api,
    /// Applies whenever its models are asked in chat completions, on the user's own server too.
    pub dialect: Dialect,
    pub family: Option<Family>,
    pub models: &'static [ModelInfo],
}

/// Claims the ids that start with `prefix`, so that a model newer than this table still works.
pub(super) struct Family {
    pub prefix: &'static str,
    /// The listed model whose limits are assumed for such an id.
    pub like: &'static str,
}

/// The source of a [`Model`](super::Model), which explains the fields.
pub(super) struct ModelInfo {
    pub id: &'static str,
    pub aliases: &'static [&'static str],
    pub window: usize,
    pub default_max_tokens: usize,
    pub max_tokens_limit: usize,
    pub vision: bool,
    pub takes_effort: bool,
}

pub(super) static VENDORS: &[VendorInfo] = &[
    VendorInfo {
        vendor: Vendor::DeepSeek,
        key_variable: vars::DEEPSEEK_API_KEY,
        url_variable: vars::DEEPSEEK_BASE_URL,
        default_url: Some("https://api.deepseek.com"),
        api: &ChatCompletions,
        dialect: Dialect::DEEPSEEK,
        family: Some(Family {
            prefix: "deepseek-",
            like: "deepseek-v4-pro",
        }),
        models: &[
            ModelInfo {
                id: "deepseek-v4-pro",
                aliases: &["deepseek-pro"],
                window: 1_048_576,
                default_max_tokens: 65_536,
                max_tokens_limit: 393_216,
                vision: false,
                takes_effort: true,
            },
            ModelInfo {
                id: "deepseek-flash",
                aliases: &["deepseek", "deepseek-v4-flash"],
                window: 1_048_576,
                default_max_tokens: 32_768,
                max_tokens_limit: 393_216,
                vision: true,
                takes_effort: true,
            },
        ],
    },
    VendorInfo {
        vendor: Vendor::Moonshot,
        key_variable: vars::MOONSHOT_API_KEY,
        url_variable: vars::MOONSHOT_BASE_URL,
        default_url: Some("https://api.moonshot.ai/v1"),
        api: &ChatCompletions,
        dialect: Dialect::KIMI,
        family: Some(Family {
            prefix: "kimi-",
            like: "kimi-k2.7-code",
        }),
        models: &[
            ModelInfo {
                id: "kimi-k3",
                aliases: &["kimi", "kimi-pro"],
                window: 1_048_576,
                default_max_tokens: 65_536,
                max_tokens_limit: 1_048_576,
                vision: true,
                takes_effort: true,
            },
            ModelInfo {
                id: "kimi-k2.7-code",
                aliases: &["kimi-code"],
                window: 262_144,
                default_max_tokens: 32_768,
                max_tokens_limit: 262_144,
                vision: true,
                takes_effort: false,
            },
        ],
    },
    VendorInfo {
        vendor: Vendor::Generic,
        key_variable: vars::API_KEY,
        url_variable: vars::BASE_URL,
        default_url: None,
        api: &ChatCompletions,
        dialect: Dialect::STANDARD,
        family: None,
        models: &[],
    },
];

impl Vendor {
    pub(super) fn info(self) -> &'static VendorInfo {
        let info = VENDORS.iter().find(|info| info.vendor == self);
        info.expect("each vendor has a row in VENDORS")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::agent::Model;

    #[test]
    fn every_vendors_key_is_kept_from_child_processes() {
        for info in VENDORS {
            let variable = info.key_variable;
            assert!(vars::MODEL_KEYS.contains(&variable), "{variable}");
        }
    }

    #[test]
    fn every_id_alias_and_prefix_leads_to_its_own_row() {
        for info in VENDORS {
            for listed in info.models {
                for name in listed.aliases.iter().chain([&listed.id]) {
                    let model = Model::named(name);
                    assert_eq!((&*model.id, model.vendor), (listed.id, info.vendor));
                }
            }
            if let Some(family) = &info.family {
                let unlisted = Model::named(&format!("{}unlisted", family.prefix));
                assert_eq!(unlisted.vendor, info.vendor);
            }
        }
    }
}
