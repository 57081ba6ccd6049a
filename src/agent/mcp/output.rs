//! A server's result, as the model sees it.

use base64::prelude::{BASE64_STANDARD, Engine};
use rmcp::model::{CallToolResult, ContentBlock, ImageContent};
use serde_json::{Value, json};

use crate::agent::{Block, ToolOutput};

const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/webp", "image/gif"];

pub fn output(result: CallToolResult) -> ToolOutput {
    let (mut lines, mut images) = (Vec::new(), Vec::new());
    for part in result.content {
        match part {
            ContentBlock::Text(part) => lines.push(part.text),
            ContentBlock::Image(ref content) => match image(content) {
                Some(image) => images.push(image),
                None => lines.push(as_json(&part)),
            },
            other => lines.push(as_json(&other)),
        }
    }
    // The text should repeat the structured content, but may be only a summary of it.
    if let Some(data) = result.structured_content {
        let repeats_it =
            |line: &String| serde_json::from_str(line).is_ok_and(|json: Value| json == data);
        if !lines.iter().any(repeats_it) {
            lines.push(data.to_string());
        }
    }
    let text = lines.join("\n");
    let mut content = Vec::new();
    if !text.is_empty() {
        content.push(Block::text(text));
    } else if images.is_empty() {
        content.push(Block::text("(no output)"));
    }
    content.extend(images);
    let mut output = ToolOutput::from(content);
    output.is_error = result.is_error == Some(true);
    output
}

/// An image that a provider refuses would fail every later request of the session.
fn image(part: &ImageContent) -> Option<Block> {
    let bytes = BASE64_STANDARD.decode(&part.data).ok()?;
    if bytes.is_empty() || !IMAGE_TYPES.contains(&&*part.mime_type) {
        return None;
    }
    Some(Block::image(&part.mime_type, &bytes))
}

/// Without Base64, which would fill the window and tell the model nothing.
fn as_json(part: &ContentBlock) -> String {
    let mut json = json!(part);
    for pointer in ["/data", "/resource/blob"] {
        if let Some(data) = json.pointer_mut(pointer) {
            *data = format!(
                "({} characters of Base64 left out)",
                data.as_str().map_or(0, str::len)
            )
            .into();
        }
    }
    json.to_string()
}
