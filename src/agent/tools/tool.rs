//! One tool, and what it returns.

use std::fmt;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::Cancel;
use crate::agent::message::text_of;
use crate::agent::task::{Callback, blocking_with};
use crate::agent::{Block, BoxError};

/// Something that the model can call. It is cheap to clone.
///
/// An error or a panic in its body goes to the model as `{"error":"…"}`, and the query goes on.
///
/// ```
/// use maestro::agent::Tool;
///
/// #[derive(serde::Deserialize, schemars::JsonSchema)]
/// struct Shout {
///     /// What to say. The model reads this comment.
///     words: String,
/// }
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() {
/// let shout = Tool::new("Shout", "Says it louder.", |input: Shout| async move {
///     Ok(input.words.to_uppercase())
/// });
/// assert_eq!(shout.call(serde_json::json!({"words": "hi"})).await.text(), "HI");
/// # }
/// ```
#[derive(Clone)]
pub struct Tool {
    name: Arc<str>,
    description: Arc<str>,
    schema: Arc<Value>,
    body: Callback<(Value, Cancel), ToolOutput>,
    parallel_safe: Arc<dyn Fn(&Value) -> bool + Send + Sync>,
    is_blocking: bool,
    /// The arguments that are paths.
    paths: &'static [&'static str],
}

impl Tool {
    /// A tool whose schema is derived from the type of its input. A cancel drops its future.
    pub fn new<I, F, O>(
        name: impl Into<String>,
        description: impl Into<String>,
        body: impl Fn(I) -> F + Send + Sync + 'static,
    ) -> Self
    where
        I: DeserializeOwned + JsonSchema,
        F: Future<Output = Result<O, BoxError>> + Send + 'static,
        O: Into<ToolOutput>,
    {
        Self::from_schema(name, description, schema_of::<I>(), body)
    }

    /// A tool with a JSON Schema of your own. Its input is only checked to parse as `I`, which may
    /// be [`serde_json::Value`].
    pub fn from_schema<I, F, O>(
        name: impl Into<String>,
        description: impl Into<String>,
        schema: Value,
        body: impl Fn(I) -> F + Send + Sync + 'static,
    ) -> Self
    where
        I: DeserializeOwned,
        F: Future<Output = Result<O, BoxError>> + Send + 'static,
        O: Into<ToolOutput>,
    {
        let body = Callback::new(move |(input, _)| {
            let work = parse(input).map(&body);
            async move { Ok(work?.await?.into()) }
        });
        Self::assemble(name.into(), description.into(), schema, body)
    }

    /// A tool that blocks, and so runs on a thread of its own. When its token is cancelled, it has
    /// ten seconds to return what it has so far.
    pub fn blocking<I, O>(
        name: impl Into<String>,
        description: impl Into<String>,
        body: impl Fn(I, &Cancel) -> Result<O, BoxError> + Send + Sync + 'static,
    ) -> Self
    where
        I: DeserializeOwned + JsonSchema,
        O: Into<ToolOutput>,
    {
        let body = Arc::new(body);
        let body = Callback::new(move |(input, cancel)| {
            let body = Arc::clone(&body);
            blocking_with(
                cancel,
                move |cancel| Ok(body(parse(input)?, cancel)?.into()),
            )
        });
        Self {
            is_blocking: true,
            ..Self::assemble(name.into(), description.into(), schema_of::<I>(), body)
        }
    }

    fn assemble(
        name: String,
        description: String,
        schema: Value,
        body: Callback<(Value, Cancel), ToolOutput>,
    ) -> Self {
        Self {
            name: name.into(),
            description: description.into(),
            schema: Arc::new(schema),
            body,
            parallel_safe: Arc::new(|_| false),
            is_blocking: false,
            paths: &[],
        }
    }

    /// Lets it run beside other such calls. Otherwise it waits for earlier calls, and runs alone.
    #[must_use]
    pub fn parallel_safe(self) -> Self {
        self.parallel_safe_if(|_| true)
    }

    /// Lets it run beside other calls when `test` passes its input, as the hooks have left it.
    #[must_use]
    pub fn parallel_safe_if(
        mut self,
        test: impl Fn(&Value) -> bool + Send + Sync + 'static,
    ) -> Self {
        self.parallel_safe = Arc::new(test);
        self
    }

    /// The name by which it is called.
    #[must_use]
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What the model is told about it.
    #[must_use]
    pub fn description(&self) -> &str {
        &self.description
    }

    /// The JSON Schema of its input.
    #[must_use]
    pub fn input_schema(&self) -> &Value {
        &self.schema
    }

    /// Runs it outside any query, and so without hooks or truncation.
    pub async fn call(&self, mut input: Value) -> ToolOutput {
        self.normalize_paths(&mut input);
        self.call_with(input, Cancel::new()).await
    }

    /// `cancel` must be this call's own, since the end of the call cancels it.
    pub(in crate::agent) async fn call_with(&self, input: Value, cancel: Cancel) -> ToolOutput {
        let output = self.body.call((input, cancel)).await;
        output.unwrap_or_else(ToolOutput::error)
    }

    pub(in crate::agent) fn is_parallel_safe(&self, input: &Value) -> bool {
        let test = std::panic::AssertUnwindSafe(|| (self.parallel_safe)(input));
        std::panic::catch_unwind(test).unwrap_or(false)
    }

    pub(in crate::agent) fn is_blocking(&self) -> bool {
        self.is_blocking
    }

    pub(super) fn with_paths(mut self, arguments: &'static [&'static str]) -> Self {
        self.paths = arguments;
        self
    }

    /// Resolves `.` and `..`, so that a hook that compares prefixes sees the path that is used.
    pub(in crate::agent) fn normalize_paths(&self, input: &mut Value) {
        for argument in self.paths {
            if let Some(Value::String(path)) = input.get_mut(argument)
                && path.starts_with('/')
            {
                *path = normalize(Path::new(path)).to_string_lossy().into_owned();
            }
        }
    }
}

impl fmt::Debug for Tool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Tool").field(&self.name).finish()
    }
}

fn normalize(path: &Path) -> PathBuf {
    let mut normalized = PathBuf::new();
    for component in path.components() {
        if component == Component::ParentDir {
            normalized.pop();
        } else {
            normalized.push(component);
        }
    }
    normalized
}

fn parse<I: DeserializeOwned>(input: Value) -> Result<I, BoxError> {
    serde_path_to_error::deserialize(input)
        .map_err(|error| format!("wrong arguments: {error}").into())
}

/// The schema of `I`, without what costs tokens and tells the model nothing.
fn schema_of<I: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft2020_12().with(|settings| {
        settings.meta_schema = None;
        settings.inline_subschemas = true;
    });
    let settings = settings.with_transform(RecursiveTransform(drop_null_options));
    let mut schema = settings.into_generator().into_root_schema_for::<I>();
    schema.remove("title");
    let object = schema.ensure_object();
    object.entry("type").or_insert_with(|| "object".into());
    object.entry("properties").or_insert_with(|| json!({}));
    schema.into()
}

/// An optional argument can be left out, and servers that know only plain types refuse `null`.
fn drop_null_options(schema: &mut Schema) {
    let properties = schema.get_mut("properties").and_then(Value::as_object_mut);
    for property in properties.into_iter().flat_map(Map::values_mut) {
        if let Some(Value::Array(words)) = property.get_mut("enum") {
            words.retain(|word| !word.is_null());
        }
        if let Some(types) = property.get_mut("type")
            && let Some([only, null]) = types.as_array().map(Vec::as_slice)
            && null == "null"
        {
            *types = only.clone();
        }
    }
}

/// What a tool returns. Text, JSON and blocks all convert into it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ToolOutput {
    /// Text and images.
    pub content: Vec<Block>,
    /// Whether the call failed.
    pub is_error: bool,
}

impl ToolOutput {
    /// A failure, which the model sees as `{"error":"…"}`.
    pub fn error(message: impl Into<String>) -> Self {
        Self::from(json!({"error": message.into()})).failed()
    }

    /// The same content, marked as a failure.
    #[must_use]
    pub fn failed(mut self) -> Self {
        self.is_error = true;
        self
    }

    /// Its text blocks, joined by blank lines.
    #[must_use]
    pub fn text(&self) -> String {
        text_of(&self.content)
    }

    pub(in crate::agent) fn into_result(self, call_id: &str) -> Block {
        Block::ToolResult {
            tool_use_id: call_id.to_owned(),
            content: self.content,
            is_error: self.is_error,
        }
    }
}

impl From<Vec<Block>> for ToolOutput {
    fn from(content: Vec<Block>) -> Self {
        Self {
            content,
            is_error: false,
        }
    }
}

impl From<String> for ToolOutput {
    fn from(text: String) -> Self {
        vec![Block::Text { text }].into()
    }
}

impl From<&str> for ToolOutput {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

/// Compact JSON.
impl From<Value> for ToolOutput {
    fn from(json: Value) -> Self {
        json.to_string().into()
    }
}
