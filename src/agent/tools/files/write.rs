//! Write.

use schemars::JsonSchema;
use serde::Deserialize;

use super::target::Target;
use crate::agent::Tool;
use crate::agent::tools::SeenFiles;

const DESCRIPTION: &str = "Creates a file and its parent directories, or replaces a file that you \
    have Read. To change part of a file, use Edit.";

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Input {
    /// The absolute path of the file.
    file_path: String,
    /// All that it is to hold.
    content: String,
}

pub fn tool(seen: SeenFiles) -> Tool {
    Tool::blocking(
        "Write",
        DESCRIPTION,
        move |Input { file_path, content }, _| {
            Target::open(&file_path, &seen)?.replace(content.as_bytes())?;
            Ok(format!("Wrote {} bytes to {file_path}.", content.len()))
        },
    )
    .with_paths(&["file_path"])
}
