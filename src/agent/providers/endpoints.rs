//! From the host's options to a model and the provider that serves it.

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use url::{Origin, Url};

use super::models::UNNAMED_MODEL;
use super::transport::{Credential, Transport};
use super::vendors::{VENDORS, VendorInfo};
use super::{Api, Model, Patience, Price, Provider, Vendor};
use crate::agent::http::{describe, web_url};
use crate::agent::task::lock;
use crate::agent::{Agent, Error, ErrorKind};
use crate::vars;

const DEFAULT_MODEL: &str = "deepseek-v4-pro";
/// How the tokens of a Claude subscription start. Anthropic accepts them only from its own apps.
const SUBSCRIPTION_TOKEN: &str = "sk-ant-oat";

#[derive(Clone, Default)]
pub struct Providers {
    model: Option<String>,
    aux_model: Option<String>,
    max_tokens: Option<usize>,
    price: Option<Price>,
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
    /// The model's id or alias. Without it, the first key that is set chooses: DeepSeek's,
    /// Moonshot's, Anthropic's or OpenAI's.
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

    /// The main model's price, where none is built in or yours differs.
    #[must_use]
    pub fn price(mut self, price: Price) -> Self {
        self.providers.price = Some(price);
        self
    }

    /// The API in which the server is asked, in place of `MAESTRO_API`. The default is the
    /// vendor's own, and chat completions for [`Vendor::Generic`].
    #[must_use]
    pub fn api(self, api: Api) -> Self {
        self.overriding(vars::API, api.to_string())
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
        let mut model = match &self.providers.model {
            Some(id) => self.look_up(id)?,
            None => self.look_up(self.default_model()?)?,
        };
        model.price = self.providers.price.or(model.price);
        if let Some(window) = self.number::<NonZeroUsize>(vars::CONTEXT_WINDOW)? {
            model.window = window.get();
        }
        Ok(model)
    }

    pub(in crate::agent) fn endpoints(&self) -> Result<Endpoints, Error> {
        let main = self.main_model()?;
        let aux = self.providers.aux_model.as_deref();
        let aux = match aux.map(|id| self.look_up(id)).transpose()? {
            Some(aux) if aux.id != main.id => aux,
            _ => main.clone(),
        };
        self.budgets.check_prices([&main, &aux])?;
        let max_tokens = self.providers.max_tokens.unwrap_or(main.default_max_tokens);
        Ok(Endpoints {
            max_tokens: max_tokens.min(main.max_tokens_limit).max(1),
            main: self.endpoint(main)?,
            aux: self.endpoint(aux)?,
        })
    }

    fn chosen_api(&self) -> Result<Option<Api>, Error> {
        let parse = |word: &str| {
            let wrong = |cause| format!("{} is {word:?}, but {cause}", vars::API);
            word.parse()
                .map_err(|cause: Error| ErrorKind::Config.because(wrong(cause)))
        };
        self.setting(vars::API).map(parse).transpose()
    }

    fn default_model(&self) -> Result<&'static str, Error> {
        if self.setting(vars::BASE_URL).is_some() {
            return Ok(UNNAMED_MODEL);
        }
        if self.providers.custom.is_some() {
            return Ok(DEFAULT_MODEL);
        }
        let api = self.chosen_api()?;
        let mut vendors = VENDORS
            .iter()
            .filter(|info| !info.models.is_empty() && api.is_none_or(|api| api == info.api));
        let with_key = vendors.clone().find(|info| self.credential(info).is_some());
        let vendor = with_key.or(vendors.next());
        Ok(vendor.map_or(DEFAULT_MODEL, |info| info.models[0].id))
    }

    fn look_up(&self, name: &str) -> Result<Model, Error> {
        let mut built_in = Model::named(name);
        if self.setting(vars::BASE_URL).is_some() {
            // Aliases mean nothing there. Nor does a prefix, unless the API is its vendor's own:
            // Ollama's `deepseek-r1:8b` is not DeepSeek's API.
            let api = self.chosen_api()?;
            let is_in_own_api =
                api == Some(built_in.vendor.info().api) && api != Some(Api::ChatCompletions);
            let is_known = Model::listed(name).is_some() || is_in_own_api;
            if built_in.id != name || !is_known {
                built_in = Model::generic(name);
            }
        }
        let mut defined = self.providers.defined.iter();
        let found = defined.rfind(|model| model.id == name || model.id == built_in.id);
        Ok(found.cloned().unwrap_or(built_in))
    }

    fn credential(&self, server: &VendorInfo) -> Option<Credential> {
        let secret = |variable| self.setting(variable).map(str::to_owned);
        let key = secret(server.key_variable).map(Credential::Key);
        let token = server
            .token_variable
            .and_then(secret)
            .map(Credential::Token);
        // A token is a gateway's, and a key beside it is the vendor's own.
        if self.setting(server.url_variable).is_some() {
            token.or(key)
        } else {
            key.or(token)
        }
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
                "the model {:?} is not Anthropic's, DeepSeek's, Kimi's or OpenAI's: give its server's base URL ({})",
                model.id,
                vars::BASE_URL
            )));
        };
        let credential = self.credential(server);
        if !has_own_server {
            check_credential(credential.as_ref(), model, server)?;
        }
        let format = self.chosen_api()?.unwrap_or(server.api).wire_format();
        let url = api_url(base, format.path(base), server.url_variable)?;
        Ok(Transport {
            format,
            client: self.client(&url)?,
            url,
            credential,
            timeout: self.providers.patience.total,
            fallbacks: Mutex::default(),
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

fn check_credential(
    credential: Option<&Credential>,
    model: &Model,
    vendor: &VendorInfo,
) -> Result<(), Error> {
    let (model, variable) = (&model.id, vendor.key_variable);
    let message = match credential {
        None => format!("{model} needs a key: set {variable}"),
        Some(Credential::Key(secret) | Credential::Token(secret))
            if secret.starts_with(SUBSCRIPTION_TOKEN) =>
        {
            format!(
                "{model} needs an API key, and a Claude subscription's token ({SUBSCRIPTION_TOKEN}…) \
                 is none: set {variable} to a key from the Claude Console"
            )
        }
        Some(_) => return Ok(()),
    };
    Err(ErrorKind::MissingKey.because(message))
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
