//! What the model can call.
//!
//! A [`Tool`] turns JSON into a [`ToolOutput`], and [`Tools`] holds those of a query. A
//! [`Truncation`] bounds what the model is shown of an output. The other files are the built-in
//! tools, which `docs/tools.md` describes.

mod background;
mod bash;
mod files;
mod registry;
mod saved;
mod search;
mod seen;
mod tool;
mod truncation;
mod view;
mod web;

pub(super) use background::Background;
#[cfg(all(feature = "gate", feature = "maestri", feature = "cli"))]
pub(crate) use files::pdf::helper as pdf_helper;
#[cfg(fuzzing)]
pub use files::pdf::text_operations;
pub use registry::Tools;
pub(super) use seen::SeenFiles;
pub use tool::{Tool, ToolOutput};
pub(super) use truncation::shorten;
pub use truncation::{Truncated, Truncation};
pub(super) use web::WebOptions;
#[cfg(fuzzing)]
pub use web::page::{decode, markdown};

use super::{Agent, Error};

impl Agent {
    /// The built-in tools and the host's, for [`run`](Self::run) or for a second agent. The
    /// registry and its clones share one memory of which files have been read.
    ///
    /// # Errors
    /// When two tools have one name, or an option of a tool is wrong.
    pub fn tools(&self) -> Result<Tools, Error> {
        self.tools_with(&SeenFiles::default())
    }

    pub(super) fn tools_with(&self, seen: &SeenFiles) -> Result<Tools, Error> {
        let always = [
            bash::tool(self),
            files::read::tool(seen.clone()),
            files::write::tool(seen.clone()),
            files::edit::tool(seen.clone()),
            files::glob::tool(self.cwd.clone()),
            files::grep::tool(self.cwd.clone()),
            web::tool(self.web.clone()),
        ];
        let optional = [view::tool(self)?, self.output_reader()?];
        let built_in = always.into_iter().chain(optional.into_iter().flatten());
        let mut tools = Tools::new().disallow(&self.disallowed);
        for tool in built_in.chain(self.tools.iter().cloned()) {
            tools.add(tool)?;
        }
        Ok(tools)
    }
}
