//! One GET or PUT of an entry.

use std::sync::Arc;

use ureq::http::StatusCode;
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::{Agent, RequestBuilder};

use super::{CONNECTIONS, Fault, LARGEST_ENTRY, Remote};
use crate::{Key, Lookup, entry};

#[derive(Clone)]
pub struct Client {
    agent: Agent,
    url: String,
    token: Option<String>,
}

/// The system's, or those of `SSL_CERT_FILE` and `SSL_CERT_DIR`.
fn trusted_roots() -> Result<RootCerts, Fault> {
    let found = rustls_native_certs::load_native_certs();
    if found.certs.is_empty() {
        let cause = found.errors.first().map_or("none was found".to_owned(), ToString::to_string);
        return Err(Fault::NoRoots(cause));
    }
    Ok(found.certs.iter().map(|root| Certificate::from_der(root).to_owned()).into())
}

impl Client {
    pub fn new(remote: &Remote) -> Result<Self, Fault> {
        let roots = if remote.url.starts_with("https:") { trusted_roots()? } else { [].into() };
        #[allow(
            deprecated,
            reason = "ring has no post-quantum key exchange, but builds far faster than aws-lc"
        )]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let tls = TlsConfig::builder().root_certs(roots).unversioned_rustls_crypto_provider(provider);
        // With no proxy and no redirect, the token reaches no host but the one that the user named.
        let config = Agent::config_builder()
            .proxy(None)
            .max_redirects(0)
            .http_status_as_error(false)
            .max_idle_connections(CONNECTIONS)
            .max_idle_connections_per_host(CONNECTIONS)
            .user_agent(concat!("amdgpu-rs/", env!("CARGO_PKG_VERSION")))
            .tls_config(tls.build());
        Ok(Client { agent: config.build().new_agent(), url: remote.url.clone(), token: remote.token.clone() })
    }

    fn url(&self, key: &Key) -> String {
        format!("{}/{key}", self.url)
    }

    fn authorized<Body>(&self, request: RequestBuilder<Body>) -> RequestBuilder<Body> {
        match &self.token {
            Some(token) => request.header("Authorization", format!("Bearer {token}")),
            None => request,
        }
    }

    fn fault(&self, error: ureq::Error) -> Fault {
        let text = error.to_string();
        match (error, &self.token) {
            (ureq::Error::BodyExceedsLimit(_), _) => Fault::TooLarge,
            // The text may quote what the server sent.
            (_, Some(token)) => Fault::Transport(text.replace(token, "<token>")),
            (_, None) => Fault::Transport(text),
        }
    }

    pub fn get(&self, key: &Key) -> Result<Option<Vec<u8>>, Fault> {
        let request = self.authorized(self.agent.get(self.url(key)));
        let mut response = request.call().map_err(|error| self.fault(error))?;
        let status = response.status();
        if ![StatusCode::OK, StatusCode::NOT_FOUND].contains(&status) {
            return Err(Fault::Status("GET", status));
        }
        if response.body().content_length().is_some_and(|length| length > LARGEST_ENTRY) {
            return Err(Fault::TooLarge);
        }
        // Even an error's page is read, or the connection could not be used again.
        let body = response.body_mut().with_config().limit(LARGEST_ENTRY + 1).read_to_vec();
        let body = body.map_err(|error| self.fault(error))?;
        match if status == StatusCode::OK { entry::decode(key, body) } else { Lookup::Miss } {
            Lookup::Hit(contents) => Ok(Some(contents)),
            Lookup::Miss => Ok(None),
            Lookup::Damaged => Err(Fault::Damaged(*key)),
        }
    }

    pub fn put(&self, key: &Key, contents: &[u8]) -> Result<(), Fault> {
        let entry = entry::encode(key, contents);
        if entry.len() as u64 > LARGEST_ENTRY {
            return Err(Fault::TooLarge);
        }
        let request = self.authorized(self.agent.put(self.url(key))).content_type("application/octet-stream");
        let mut response = request.send(&entry[..]).map_err(|error| self.fault(error))?;
        if !response.status().is_success() {
            return Err(Fault::Status("PUT", response.status()));
        }
        // As above, for the connection's sake.
        _ = response.body_mut().read_to_vec();
        Ok(())
    }
}
