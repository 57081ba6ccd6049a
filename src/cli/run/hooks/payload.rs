//! A call and its result, in the shapes that Claude Code gives its hooks.

use serde_json::{Value, json};

use super::settings::Event;
use crate::agent::{Block, ToolCall, ToolOutput};

pub fn before(call: &ToolCall) -> Value {
    json!({"tool_name": call.name, "tool_input": call.input, "tool_use_id": call.id})
}

/// The event that a result is, with its fields. A command that exits with an error is a failure.
pub fn after(call: &ToolCall, output: &ToolOutput) -> (Event, Value) {
    let mut fields = before(call);
    match response(call, output) {
        Ok(response) => {
            fields["tool_response"] = response;
            (Event::PostToolUse, fields)
        }
        Err(error) => {
            fields["error"] = error.into();
            fields["is_interrupt"] = false.into();
            (Event::PostToolUseFailure, fields)
        }
    }
}

fn response(call: &ToolCall, output: &ToolOutput) -> Result<Value, String> {
    let (input, text) = (&call.input, output.text());
    let parsed: Value = serde_json::from_str(&text).unwrap_or_default();
    if let ("Bash", Some(code)) = (call.name.as_str(), parsed["exitCode"].as_i64()) {
        return command_response(code, &parsed);
    }
    if output.is_error {
        return Err(parsed["error"].as_str().map_or(text, str::to_owned));
    }
    let path = &input["file_path"];
    Ok(match call.name.as_str() {
        "Read" => json!({"type": "text", "file": {"filePath": path, "content": text}}),
        "Write" => json!({"filePath": path, "content": input["content"]}),
        "Edit" => json!({
            "filePath": path,
            "oldString": input["old_string"],
            "newString": input["new_string"],
            "replaceAll": input["replace_all"] == true,
        }),
        _ => json!(output.content),
    })
}

fn command_response(code: i64, result: &Value) -> Result<Value, String> {
    let [stdout, stderr] =
        ["stdout", "stderr"].map(|stream| result[stream].as_str().unwrap_or_default().trim_end());
    if code == 0 {
        return Ok(
            json!({"stdout": stdout, "stderr": stderr, "interrupted": false, "isImage": false}),
        );
    }
    let status = format!("Exit code {code}");
    let parts = [&status, stdout, stderr].into_iter();
    Err(parts
        .filter(|part| !part.is_empty())
        .collect::<Vec<_>>()
        .join("\n"))
}

/// What the model is given for a response that a hook has rewritten.
pub fn content_of(response: Value) -> Vec<Block> {
    let as_text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
    let blocks = match response {
        Value::Array(parts) => parts,
        whole => vec![whole],
    };
    let texts = blocks
        .iter()
        .map(|part| as_text(part.get("text").unwrap_or(part)));
    vec![Block::text(texts.collect::<Vec<_>>().join("\n"))]
}
