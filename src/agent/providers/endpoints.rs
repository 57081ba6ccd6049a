//! From the host's options to a model and the provider that serves it.

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use url::{Origin, Url};

use super::transport::Transport;
use super::{Model, Patience, Provider, Vendor};
use crate::agent::http::{describe, web_url};
use crate::agent::task::lock;
use crate::agent::{Agent, Error, ErrorKind};
use crate::vars;

const DEFAULT_MODEL: &str = "deepseek-v4-pro";
/// Servers that run a single model take any name for it.
const UNNAMED_MODEL: &str = "default";

#[derive(Clone, Default)]
pub struct Providers {
    model: Option<String>,
    aux_model: Option<String>,
    max_tokens: Option<usize>,
    defined: Vec<Model>,
    custom: Option<Arc<dyn Provider>>,
    pub patience: Patience,
    clients: Arc<Mutex<HashMap<(Origin, Duration), reqwest::Client>>>,
}

/// A model, ready to be called.
pub struct Endpoint {
    pub model: Model,
    pub provider: Arc<dyn Provider>,
}

pub struct Endpoints {
    pub main: Endpoint,
    /// Writes the summaries.
    pub aux: Endpoint,
    pub max_tokens: usize,
}

/// The options about models.
impl Agent {
    /// The model's id or alias. The default is `deepseek-v4-pro`.
    #[must_use]
    pub fn model(mut self, id: impl Into<String>) -> Self {
        self.providers.model = Some(id.into());
        self
    }

    /// The model that writes summaries, if not the main one.
    #[must_use]
    pub fn aux_model(mut self, id: impl Into<String>) -> Self {
        self.providers.aux_model = Some(id.into());
        self
    }

    /// Adds a model to the built-in table, or replaces the one of its id.
    #[must_use]
    pub fn define_model(mut self, model: Model) -> Self {
        self.providers.defined.push(model);
        self
    }

    /// The cap on each reply. It is lowered to what the model and its window allow.
    #[must_use]
    pub fn max_tokens(mut self, tokens: usize) -> Self {
        self.providers.max_tokens = Some(tokens);
        self
    }

    /// The main model's window, in place of `MAESTRO_CONTEXT_WINDOW`.
    #[must_use]
    pub fn context_window(self, tokens: usize) -> Self {
        self.overriding(vars::CONTEXT_WINDOW, tokens.to_string())
    }

    /// A vendor's key, in place of its variable.
    #[must_use]
    pub fn api_key(self, vendor: Vendor, key: impl Into<String>) -> Self {
        self.overriding(vendor.info().key_variable, key.into())
    }

    /// A vendor's address, in place of its variable. With [`Vendor::Generic`], such as
    /// `http://localhost:11434/v1`, every model is asked for there. No key is needed, and no
    /// vendor's key is sent.
    #[must_use]
    pub fn base_url(self, vendor: Vendor, url: impl Into<String>) -> Self {
        self.overriding(vendor.info().url_variable, url.into())
    }

    /// Sends every request to the host's own provider.
    #[must_use]
    pub fn provider(mut self, provider: impl Provider + 'static) -> Self {
        self.providers.custom = Some(Arc::new(provider));
        self
    }

    /// Changes the retries and timeouts.
    #[must_use]
    pub fn patience(mut self, patience: Patience) -> Self {
        self.providers.patience = patience;
        self
    }

    #[doc(hidden)]
    #[deprecated = "use `patience`"]
    #[must_use]
    pub fn timeout(self, patience: Patience) -> Self {
        self.patience(patience)
    }

    pub(in crate::agent) fn main_model(&self) -> Result<Model, Error> {
        let default = match self.setting(vars::BASE_URL) {
            Some(_) => UNNAMED_MODEL,
            None => DEFAULT_MODEL,
        };
        let mut model = self.look_up(self.providers.model.as_deref().unwrap_or(default));
        if let Some(window) = self.number::<NonZeroUsize>(vars::CONTEXT_WINDOW)? {
            model.window = window.get();
        }
        Ok(model)
    }

    pub(in crate::agent) fn endpoints(&self) -> Result<Endpoints, Error> {
        let main = self.main_model()?;
        let aux = match self
            .providers
            .aux_model
            .as_deref()
            .map(|id| self.look_up(id))
        {
            Some(aux) if aux.id != main.id => aux,
            _ => main.clone(),
        };
        let max_tokens = self.providers.max_tokens.unwrap_or(main.default_max_tokens);
        Ok(Endpoints {
            max_tokens: max_tokens.min(main.max_tokens_limit).max(1),
            main: self.endpoint(main)?,
            aux: self.endpoint(aux)?,
        })
    }

    fn look_up(&self, name: &str) -> Model {
        let built_in = match self.setting(vars::BASE_URL) {
            // Prefixes and aliases mean nothing there: Ollama's `deepseek-r1:8b` is not DeepSeek's API.
            Some(_) => Model::listed(name)
                .filter(|model| model.id == name)
                .unwrap_or_else(|| Model::generic(name)),
            None => Model::named(name),
        };
        let mut defined = self.providers.defined.iter();
        let found = defined.rfind(|model| model.id == name || model.id == built_in.id);
        found.cloned().unwrap_or(built_in)
    }

    fn endpoint(&self, model: Model) -> Result<Endpoint, Error> {
        let provider = match &self.providers.custom {
            Some(provider) => Arc::clone(provider),
            None => Arc::new(self.transport(&model)?),
        };
        Ok(Endpoint { model, provider })
    }

    fn transport(&self, model: &Model) -> Result<Transport, Error> {
        // The user's own server takes every model, and never gets a vendor's key.
        let has_own_server = self.setting(vars::BASE_URL).is_some();
        let server = if has_own_server {
            Vendor::Generic.info()
        } else {
            model.vendor.info()
        };
        let Some(base) = self.setting(server.url_variable).or(server.default_url) else {
            return Err(ErrorKind::Config.because(format!(
                "the model {:?} is neither DeepSeek's nor Kimi's: give its server's base URL ({})",
                model.id,
                vars::BASE_URL
            )));
        };
        let key = self.setting(server.key_variable);
        if key.is_none() && !has_own_server {
            let message = format!("{} needs a key: set {}", model.id, server.key_variable);
            return Err(ErrorKind::MissingKey.because(message));
        }
        let url = api_url(base, server.api.path(), server.url_variable)?;
        Ok(Transport {
            api: server.api,
            client: self.client(&url)?,
            url,
            key: key.map(str::to_owned),
            timeout: self.providers.patience.total,
        })
    }

    /// The client for a model API, kept so that its connections serve later queries.
    pub(in crate::agent) fn client(&self, url: &Url) -> Result<reqwest::Client, Error> {
        let idle = self.providers.patience.idle;
        let mut clients = lock(&self.providers.clients);
        if let Some(client) = clients.get(&(url.origin(), idle)) {
            return Ok(client.clone());
        }
        let builder = crate::http::client_for(url).read_timeout(idle);
        let client = builder
            .connect_timeout(Duration::from_secs(30))
            .build()
            .map_err(|error| {
                ErrorKind::Config.because(format!("cannot set up HTTPS: {}", describe(error)))
            })?;
        clients.insert((url.origin(), idle), client.clone());
        Ok(client)
    }
}

/// `base` with more path segments. `variable` names it in the error.
pub fn api_url(base: &str, path: &[&str], variable: &str) -> Result<Url, Error> {
    let join = || {
        let mut url = web_url(base)?;
        url.path_segments_mut().ok()?.pop_if_empty().extend(path);
        Some(url)
    };
    join().ok_or_else(|| {
        ErrorKind::Config.because(format!(
            "the base URL ({variable}) must start with http:// or https://"
        ))
    })
}
