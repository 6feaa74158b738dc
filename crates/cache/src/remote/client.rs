//! One GET or PUT of an entry.

use std::io::ErrorKind;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use ureq::http::StatusCode;
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::{Agent, RequestBuilder};

use super::{CONNECTIONS, Fault, LARGEST_ENTRY};
use crate::{Key, Lookup, Remote, entry};

/// The pause before each repeat. The first repeat comes at once, since a healthy server may close a kept connection.
const PAUSES: [Duration; 3] = [Duration::ZERO, Duration::from_millis(50), Duration::from_millis(200)];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Connection {
    Any,
    /// Where one kept connection was closed, the others may be too.
    New,
}

#[derive(Clone)]
pub struct Client {
    agent: Agent,
    remote: Remote,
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

/// A key names one content, so a PUT is as safe to repeat as a GET.
fn with_retries<T>(attempt: impl Fn(Connection) -> Result<T, Fault>) -> Result<T, Fault> {
    let mut result = attempt(Connection::Any);
    for pause in PAUSES {
        if !result.as_ref().is_err_and(Fault::is_transient) {
            break;
        }
        thread::sleep(pause);
        result = attempt(Connection::New);
    }
    result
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
        // With no proxy and no redirect, a secret reaches no host but the one that the user named.
        let config = Agent::config_builder()
            .proxy(None)
            .max_redirects(0)
            .http_status_as_error(false)
            .max_idle_connections(CONNECTIONS)
            .max_idle_connections_per_host(CONNECTIONS)
            .user_agent(concat!("amdgpu-rs/", env!("CARGO_PKG_VERSION")))
            .tls_config(tls.build());
        Ok(Client { agent: config.build().new_agent(), remote: remote.clone() })
    }

    fn url(&self, key: &Key) -> String {
        format!("{}/{key}", self.remote.url)
    }

    fn prepared<Body>(
        &self,
        mut request: RequestBuilder<Body>,
        connection: Connection,
    ) -> RequestBuilder<Body> {
        if connection == Connection::New {
            request = request.config().max_idle_age(Duration::ZERO).build();
        }
        match &self.remote.authorization {
            Some((scheme, secret)) => request.header("Authorization", format!("{scheme} {secret}")),
            None => request,
        }
    }

    fn fault(&self, error: ureq::Error) -> Fault {
        use ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof};
        // The text may quote what the server sent.
        let text = match &self.remote.authorization {
            Some((_, secret)) => error.to_string().replace(secret, "<secret>"),
            None => error.to_string(),
        };
        match error {
            ureq::Error::BodyExceedsLimit(_) => Fault::TooLarge,
            ureq::Error::Io(error)
                if matches!(
                    error.kind(),
                    BrokenPipe | ConnectionAborted | ConnectionReset | UnexpectedEof
                ) =>
            {
                Fault::Closed(text)
            }
            _ => Fault::Transport(text),
        }
    }

    pub fn get(&self, key: &Key) -> Result<Option<Vec<u8>>, Fault> {
        with_retries(|connection| self.get_once(key, connection))
    }

    pub fn put(&self, key: &Key, contents: &[u8]) -> Result<(), Fault> {
        let entry = entry::encode(key, contents);
        if entry.len() as u64 > LARGEST_ENTRY {
            return Err(Fault::TooLarge);
        }
        with_retries(|connection| self.put_once(key, &entry, connection))
    }

    fn get_once(&self, key: &Key, connection: Connection) -> Result<Option<Vec<u8>>, Fault> {
        let request = self.prepared(self.agent.get(self.url(key)), connection);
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

    fn put_once(&self, key: &Key, entry: &[u8], connection: Connection) -> Result<(), Fault> {
        let request =
            self.prepared(self.agent.put(self.url(key)), connection).content_type("application/octet-stream");
        let mut response = request.send(entry).map_err(|error| self.fault(error))?;
        if !response.status().is_success() {
            return Err(Fault::Status("PUT", response.status()));
        }
        // As above, for the connection's sake.
        _ = response.body_mut().read_to_vec();
        Ok(())
    }
}
