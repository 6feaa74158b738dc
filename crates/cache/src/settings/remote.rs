//! The `AMDGPU_RS_REMOTE_` variables.

use std::net::IpAddr;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use http::Uri;
use percent_encoding::percent_decode_str;

use super::{Parsed, SettingError, Variables};

const URL: &str = "AMDGPU_RS_REMOTE_CACHE";
const TOKEN: &str = "AMDGPU_RS_REMOTE_TOKEN";
const USER: &str = "AMDGPU_RS_REMOTE_USER";
const PASSWORD: &str = "AMDGPU_RS_REMOTE_PASSWORD";

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(2);

/// A team's cache. Not `Debug`, because of the secret.
#[derive(Clone)]
pub struct Remote {
    /// It holds no secret.
    pub url: String,
    /// The scheme and the secret of the `Authorization` header.
    pub authorization: Option<(&'static str, String)>,
    pub is_read_only: bool,
    /// How long one compile may wait for the server, in all.
    pub timeout: Duration,
}

struct Url {
    without_login: String,
    user: Option<Vec<u8>>,
    password: Option<Vec<u8>>,
    /// Others on the network could read what is sent to it.
    is_exposed: bool,
}

fn is_loopback(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    host.eq_ignore_ascii_case("localhost")
        || address.is_ok_and(|address| address.to_canonical().is_loopback())
}

fn parse_url(text: &str) -> Parsed<Url> {
    const EXPECTED: &str = "a URL such as https://host:port/folder, without a query, and with any punctuation in \
        its password written as %XX";
    let uri: Uri = text.parse().map_err(|_| EXPECTED)?;
    let (Some(scheme @ ("http" | "https")), Some(authority)) = (uri.scheme_str(), uri.authority()) else {
        return Err(EXPECTED);
    };
    let (login, address) = authority.as_str().rsplit_once('@').unwrap_or(("", authority.as_str()));
    let (host, path) = (authority.host(), uri.path().trim_end_matches('/'));
    let is_address = !host.is_empty() && (authority.port_u16().is_some() || address == host);
    // A slash in a password would turn its rest into the path, which messages show.
    if !is_address || text.contains(['?', '#']) || path.contains('@') {
        return Err(EXPECTED);
    }
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    let decode = |part: &str| (!part.is_empty()).then(|| percent_decode_str(part).collect());
    Ok(Url {
        without_login: format!("{scheme}://{address}{path}"),
        user: decode(user),
        password: decode(password),
        is_exposed: scheme == "http" && !is_loopback(host),
    })
}

fn parse_token(text: &str) -> Parsed<String> {
    let is_plain = text.bytes().all(|byte| byte.is_ascii_graphic());
    is_plain.then(|| text.to_owned()).ok_or("printable ASCII without spaces")
}

fn parse_seconds(text: &str) -> Parsed<Duration> {
    let seconds = text.parse().ok().filter(|&seconds| seconds > 0.0 && seconds <= 3600.0);
    seconds.map(Duration::from_secs_f64).ok_or("a number of seconds, above 0 and up to 3600")
}

fn refuse<T>(name: &'static str, expected: &'static str) -> Result<T, SettingError> {
    Err(SettingError { name, value: None, expected })
}

/// A user or a password of its own variable wins over the URL's.
fn authorization(
    variables: &Variables<'_>,
    url: &Url,
) -> Result<Option<(&'static str, String)>, SettingError> {
    let given = |name| variables.get(name).map(|value| value.into_encoded_bytes());
    let (user, password) = (given(USER).or(url.user.clone()), given(PASSWORD).or(url.password.clone()));
    match (variables.secret(TOKEN, parse_token)?, user, password) {
        (token, None, None) => Ok(token.map(|token| ("Bearer", token))),
        (Some(_), _, _) => refuse(TOKEN, "either a token or a user with a password, and not both"),
        (None, None, Some(_)) => refuse(USER, "the user whose password is given"),
        (None, Some(_), None) => refuse(PASSWORD, "the password of the user that is given"),
        (None, Some(user), _) if user.contains(&b':') => refuse(USER, "a name without a colon"),
        (None, Some(user), Some(password)) => {
            Ok(Some(("Basic", BASE64_STANDARD.encode([user, password].join(&b':')))))
        }
    }
}

/// `None` if no server is named.
pub(super) fn read(variables: &Variables<'_>) -> Result<Option<Remote>, SettingError> {
    let is_off = |value: &str| super::parse_switch(value) == Ok(false);
    if variables.get(URL).is_some_and(|value| value.to_str().is_some_and(is_off)) {
        return Ok(None);
    }
    let Some(url) = variables.secret(URL, parse_url)? else { return Ok(None) };
    let authorization = authorization(variables, &url)?;
    let allows_http = variables.switch("AMDGPU_RS_REMOTE_ALLOW_HTTP")?;
    if authorization.is_some() && url.is_exposed && !allows_http {
        return refuse(
            URL,
            "https://, since a token or a password is given; AMDGPU_RS_REMOTE_ALLOW_HTTP=1 sends it unencrypted",
        );
    }
    Ok(Some(Remote {
        url: url.without_login,
        authorization,
        is_read_only: variables.switch("AMDGPU_RS_REMOTE_READ_ONLY")?,
        timeout: variables.parse("AMDGPU_RS_REMOTE_TIMEOUT", parse_seconds)?.unwrap_or(DEFAULT_TIMEOUT),
    }))
}
