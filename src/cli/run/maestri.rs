//! The Maestri tools, as tools of the loop.

use std::path::Path;

use serde_json::Value;

use crate::Env;
use crate::agent::{Block, Tool, ToolOutput, blocking};
use crate::maestri::{self, Output, Tools};

/// None outside a Maestri terminal.
pub fn tools(env: &Env, cwd: &Path) -> impl Iterator<Item = Tool> + use<> {
    // If the system cannot tell, this leaves the bare name, to be found on `PATH`.
    let own_path = std::env::current_exe().unwrap_or_default();
    let canvas = Tools::new(env, cwd, own_path.with_file_name("mpo-extension"));
    canvas.into_iter().flat_map(|canvas| {
        let listed = canvas.list().into_iter();
        listed.map(move |tool| adapt(canvas.clone(), tool))
    })
}

fn adapt(canvas: Tools, tool: maestri::Tool) -> Tool {
    let (name, read_only) = (tool.name, tool.read_only);
    let call = move |input: Value| {
        let canvas = canvas.clone();
        blocking(move |cancel| Ok(convert(canvas.call(name, &input, cancel))))
    };
    Tool::from_schema(name, tool.description, tool.parameters, call)
        .parallel_safe_if(move |_| read_only)
}

fn convert(output: Output) -> ToolOutput {
    let mut converted = ToolOutput::from(output.text);
    let image = output.png.map(|png| Block::image("image/png", &png));
    converted.content.extend(image);
    converted.is_error = output.is_error;
    converted
}
