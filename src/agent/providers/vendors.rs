//! The table of vendors: for each, its key, its address, its API and its models.

use super::chat::Dialect;
use super::messages::ClaudeVersion;
use super::price::Surcharge;
use super::{Api, Price};
use crate::vars;

/// Whose server a model is reached through, and so which key, address and API are used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Vendor {
    /// DeepSeek.
    DeepSeek,
    /// Moonshot, the maker of Kimi.
    Moonshot,
    /// The host's own server, which speaks chat completions unless another [`Api`] is named.
    Generic,
    /// Anthropic, the maker of Claude.
    Anthropic,
    /// OpenAI, the maker of GPT.
    OpenAi,
}

pub(super) struct VendorInfo {
    pub vendor: Vendor,
    pub key_variable: &'static str,
    /// Holds a bearer token that serves in place of the key.
    pub token_variable: Option<&'static str>,
    pub url_variable: &'static str,
    pub default_url: Option<&'static str>,
    pub api: Api,
    /// Applies whenever its models are asked in chat completions, on the user's own server too.
    pub dialect: Dialect,
    pub family: Option<Family>,
    /// The first is the default for someone who has this vendor's key.
    pub models: &'static [ModelInfo],
}

/// Claims the ids that start with `prefix`, so that a model which this table lacks still works.
pub(super) struct Family {
    pub prefix: &'static str,
    /// The listed model whose limits are assumed for such an id.
    pub like: fn(&str) -> &'static str,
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
    pub price: Price,
}

/// Anthropic and OpenAI charge a quarter more for input that they write to the cache.
const fn list_price(input: f64, output: f64, cache_read: f64) -> Price {
    Price::per_million(input, output).cache(cache_read, input * 1.25)
}

const fn claude(id: &'static str, aliases: &'static [&'static str], price: Price) -> ModelInfo {
    ModelInfo {
        id,
        aliases,
        window: 1_000_000,
        default_max_tokens: 64_000,
        max_tokens_limit: 128_000,
        vision: true,
        takes_effort: true,
        price,
    }
}

const fn gpt(id: &'static str, aliases: &'static [&'static str], price: Price) -> ModelInfo {
    ModelInfo {
        id,
        aliases,
        window: 272_000,
        default_max_tokens: 32_768,
        max_tokens_limit: 128_000,
        vision: true,
        takes_effort: true,
        price: price.surcharge(Surcharge {
            above_input_tokens: 272_000,
            input_percent: 200,
            output_percent: 150,
        }),
    }
}

const DEEPSEEK_MODELS: &[ModelInfo] = &[
    ModelInfo {
        id: "deepseek-v4-pro",
        aliases: &["deepseek-pro"],
        window: 1_048_576,
        default_max_tokens: 65_536,
        max_tokens_limit: 393_216,
        vision: false,
        takes_effort: true,
        price: Price::per_million(1.32, 3.96).cache(0.044, 1.32),
    },
    ModelInfo {
        id: "deepseek-flash",
        aliases: &["deepseek", "deepseek-v4-flash"],
        window: 1_048_576,
        default_max_tokens: 32_768,
        max_tokens_limit: 393_216,
        vision: true,
        takes_effort: true,
        price: Price::per_million(0.3, 1.2).cache(0.006, 0.3),
    },
];

const KIMI_K3: ModelInfo = ModelInfo {
    id: "kimi-k3",
    aliases: &["kimi", "kimi-pro"],
    window: 1_048_576,
    default_max_tokens: 65_536,
    max_tokens_limit: 1_048_576,
    vision: true,
    takes_effort: true,
    price: Price::per_million(3.0, 15.0).cache(0.3, 3.0),
};

const KIMI_MODELS: &[ModelInfo] = &[
    KIMI_K3,
    ModelInfo {
        id: "kimi-k3.1-pro",
        aliases: &[],
        price: Price::per_million(2.0, 10.0).cache(0.2, 2.0),
        ..KIMI_K3
    },
    ModelInfo {
        id: "kimi-k2.7-code",
        aliases: &["kimi-code"],
        window: 262_144,
        default_max_tokens: 32_768,
        max_tokens_limit: 262_144,
        vision: true,
        takes_effort: false,
        price: Price::per_million(0.95, 4.0).cache(0.19, 0.95),
    },
];

const CLAUDE_MODELS: &[ModelInfo] = &[
    claude(
        "claude-opus-5-6",
        &["claude", "opus"],
        list_price(4.0, 20.0, 0.2),
    ),
    claude("claude-opus-5-5", &[], list_price(4.0, 20.0, 0.2)),
    claude("claude-fable-5-2", &["fable"], list_price(8.0, 40.0, 0.2)),
    claude("claude-sonnet-5-6", &["sonnet"], list_price(2.0, 10.0, 0.1)),
    claude("claude-sonnet-5-5", &[], list_price(2.0, 10.0, 0.1)),
    claude(
        "claude-haiku-5-5",
        &["haiku"],
        list_price(0.1, 0.5, 0.01).surcharge(Surcharge {
            above_input_tokens: 100_000,
            input_percent: 500,
            output_percent: 500,
        }),
    ),
    ModelInfo {
        window: 200_000,
        default_max_tokens: 32_000,
        max_tokens_limit: 64_000,
        takes_effort: false,
        ..claude("claude-haiku-4-5", &[], list_price(1.0, 5.0, 0.1))
    },
];

const GPT_MODELS: &[ModelInfo] = &[
    gpt("gpt-6.2-sol", &["gpt"], list_price(2.0, 10.0, 0.1)),
    gpt("gpt-6.3-astra", &[], list_price(8.0, 40.0, 0.4)),
    gpt("gpt-6-luna", &[], list_price(0.1, 0.5, 0.01)),
];

/// With several keys and no model, the first vendor that has a key is chosen. So a new vendor goes
/// after the others. The windows and prices are those of models.dev in December 2026.
pub(super) static VENDORS: &[VendorInfo] = &[
    VendorInfo {
        vendor: Vendor::DeepSeek,
        key_variable: vars::DEEPSEEK_API_KEY,
        token_variable: None,
        url_variable: vars::DEEPSEEK_BASE_URL,
        default_url: Some("https://api.deepseek.com"),
        api: Api::ChatCompletions,
        dialect: Dialect::DEEPSEEK,
        family: Some(Family {
            prefix: "deepseek-",
            like: |_| "deepseek-v4-pro",
        }),
        models: DEEPSEEK_MODELS,
    },
    VendorInfo {
        vendor: Vendor::Moonshot,
        key_variable: vars::MOONSHOT_API_KEY,
        token_variable: None,
        url_variable: vars::MOONSHOT_BASE_URL,
        default_url: Some("https://api.moonshot.ai/v1"),
        api: Api::ChatCompletions,
        dialect: Dialect::KIMI,
        family: Some(Family {
            prefix: "kimi-",
            like: |_| "kimi-k2.7-code",
        }),
        models: KIMI_MODELS,
    },
    VendorInfo {
        vendor: Vendor::Anthropic,
        key_variable: vars::ANTHROPIC_API_KEY,
        token_variable: Some(vars::ANTHROPIC_AUTH_TOKEN),
        url_variable: vars::ANTHROPIC_BASE_URL,
        default_url: Some("https://api.anthropic.com"),
        api: Api::Messages,
        dialect: Dialect::STANDARD,
        family: Some(Family {
            prefix: "claude-",
            like: |id| match ClaudeVersion::of(id) {
                Some(version) if !version.thinks_adaptively() => "claude-haiku-4-5",
                _ => "claude-opus-5-6",
            },
        }),
        models: CLAUDE_MODELS,
    },
    VendorInfo {
        vendor: Vendor::OpenAi,
        key_variable: vars::OPENAI_API_KEY,
        token_variable: None,
        url_variable: vars::OPENAI_BASE_URL,
        default_url: Some("https://api.openai.com/v1"),
        api: Api::Responses,
        dialect: Dialect::OPENAI,
        family: Some(Family {
            prefix: "gpt-",
            like: |_| "gpt-6.2-sol",
        }),
        models: GPT_MODELS,
    },
    VendorInfo {
        vendor: Vendor::Generic,
        key_variable: vars::API_KEY,
        token_variable: None,
        url_variable: vars::BASE_URL,
        default_url: None,
        api: Api::ChatCompletions,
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
            for variable in info.token_variable.into_iter().chain([info.key_variable]) {
                assert!(vars::MODEL_KEYS.contains(&variable), "{variable}");
            }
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
