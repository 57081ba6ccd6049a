//! View, by which a model without vision asks Gemini about an image.

use std::time::Duration;

use reqwest::RequestBuilder;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use super::Tool;
use super::files::{absolute, image_type, load};
use crate::agent::providers::api_url;
use crate::agent::{Agent, BoxError, Error, Image, blocking, http};
use crate::untrusted::Redactor;
use crate::vars;

const DESCRIPTION: &str = "Asks a model that can see about a PNG, JPEG, WebP or GIF file. It knows \
    only the image and your question.";
const DEFAULT_URL: &str = "https://generativelanguage.googleapis.com/v1beta";
const DEFAULT_MODEL: &str = "gemini-3.8-flash";
const TIMEOUT: Duration = Duration::from_mins(1);
const MAX_REPLY_BYTES: usize = 1 << 20;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Input {
    /// The absolute path of the image.
    image_path: String,
    /// What you want to know about it.
    question: String,
}

/// The options of the View tool.
impl Agent {
    /// Offers View to a model without vision, in place of `GEMINI_API_KEY`.
    #[must_use]
    pub fn gemini_api_key(self, key: impl Into<String>) -> Self {
        self.overriding(vars::GEMINI_API_KEY, key.into())
    }

    /// The address under which View finds `models/`, in place of `GEMINI_BASE_URL`.
    #[must_use]
    pub fn gemini_base_url(self, url: impl Into<String>) -> Self {
        self.overriding(vars::GEMINI_BASE_URL, url.into())
    }

    /// The model that View asks, in place of `GEMINI_IMAGE_QA_MODEL`.
    #[must_use]
    pub fn gemini_model(self, id: impl Into<String>) -> Self {
        self.overriding(vars::GEMINI_IMAGE_QA_MODEL, id.into())
    }
}

pub fn tool(agent: &Agent) -> Result<Option<Tool>, Error> {
    let Some(key) = agent.setting(vars::GEMINI_API_KEY).map(str::to_owned) else {
        return Ok(None);
    };
    if agent.main_model()?.vision {
        return Ok(None);
    }
    let model = agent
        .setting(vars::GEMINI_IMAGE_QA_MODEL)
        .unwrap_or(DEFAULT_MODEL);
    let method = format!(
        "{}:generateContent",
        model.strip_prefix("models/").unwrap_or(model)
    );
    let base = agent.setting(vars::GEMINI_BASE_URL).unwrap_or(DEFAULT_URL);
    let url = api_url(base, &["models", &method], vars::GEMINI_BASE_URL)?;
    let agent = agent.clone();
    let body = move |input| view(agent.clone(), url.clone(), key.clone(), input);
    Ok(Some(
        Tool::new("View", DESCRIPTION, body)
            .with_paths(&["image_path"])
            .parallel_safe(),
    ))
}

async fn view(agent: Agent, url: Url, key: String, input: Input) -> Result<String, BoxError> {
    let Input {
        image_path,
        question,
    } = input;
    if question.trim().is_empty() {
        return Err("the question is empty".into());
    }
    let image = blocking(move |_| -> Result<_, BoxError> {
        let bytes = load(absolute(&image_path)?)?;
        let media_type =
            image_type(&bytes).ok_or(format!("{image_path} is not PNG, JPEG, WebP or GIF"))?;
        Ok(Image::new(media_type, &bytes))
    })
    .await?;
    let data = json!({"inline_data": {"mime_type": image.media_type, "data": image.data}});
    let body = json!({"contents": [{"parts": [data, {"text": question}]}]});
    let post = agent.client(&url)?.post(url).header("x-goog-api-key", &key);
    let answer = ask(post.timeout(TIMEOUT).json(&body)).await;
    // A server's message may quote the key.
    answer.map_err(|cause| {
        Redactor::default()
            .with_secret(&key)
            .line(&cause, 600)
            .into()
    })
}

async fn ask(post: RequestBuilder) -> Result<String, String> {
    let sent = post.send().await;
    let response =
        sent.map_err(|error| format!("cannot reach Gemini: {}", http::describe(error)))?;
    let status = response.status();
    let (body, _) = http::body(response, MAX_REPLY_BYTES).await?;
    let reply = match serde_json::from_slice::<Value>(&body) {
        Ok(reply) if status.is_success() => reply,
        _ => {
            return Err(format!(
                "Gemini answered {status}: {}",
                String::from_utf8_lossy(&body)
            ));
        }
    };
    let candidates = reply["candidates"].as_array().into_iter().flatten();
    let parts = candidates.filter_map(|candidate| candidate["content"]["parts"].as_array());
    let text: String = parts
        .flatten()
        .filter_map(|part| part["text"].as_str())
        .collect();
    if text.trim().is_empty() {
        let (reason, feedback) = (
            &reply["candidates"][0]["finishReason"],
            &reply["promptFeedback"],
        );
        return Err(format!(
            "Gemini gave no answer. finishReason: {reason}, promptFeedback: {feedback}"
        ));
    }
    Ok(text)
}
