//! The one way to start building an HTTP client.

use url::{Host, Url};

/// Whether `url` names this machine.
pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        Some(Host::Domain(name)) => name == "localhost",
        None => false,
    }
}

/// A client for requests to `url`. It follows no redirect, so a credential stays with its host,
/// and obeys the proxy variables except on loopback.
pub fn client_for(url: &Url) -> reqwest::ClientBuilder {
    // An error means that the embedder has chosen a provider, which is as good.
    #[allow(deprecated)]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let mut builder = reqwest::Client::builder()
        .user_agent(concat!("maestro/", env!("CARGO_PKG_VERSION")))
        .redirect(reqwest::redirect::Policy::none());
    if is_loopback(url) {
        builder = builder.no_proxy();
    }
    if url.scheme() == "http" {
        // Loading the system's roots takes milliseconds, and fails where there are none.
        builder = builder.tls_certs_only([]);
    }
    builder
}
