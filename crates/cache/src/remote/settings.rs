//! The `AMDGPU_RS_REMOTE_` variables. No message repeats a URL or a token that was refused: it may be a secret.

use std::time::Duration;

use ureq::http::Uri;

use super::Remote;
use crate::settings::{SettingError, variable};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(2);

impl Remote {
    /// `None` if no server is named.
    pub fn from_env() -> Result<Option<Self>, SettingError> {
        let Some(url) = variable("AMDGPU_RS_REMOTE_CACHE", parse_url)? else { return Ok(None) };
        Ok(Some(Remote {
            url,
            token: variable("AMDGPU_RS_REMOTE_TOKEN", parse_token)?,
            is_read_only: variable("AMDGPU_RS_REMOTE_READ_ONLY", parse_switch)?.unwrap_or(false),
            timeout: variable("AMDGPU_RS_REMOTE_TIMEOUT", parse_seconds)?.unwrap_or(DEFAULT_TIMEOUT),
        }))
    }
}

fn parse_url(text: &str) -> Result<String, SettingError> {
    let uri = text.trim().parse::<Uri>().ok().filter(|uri| uri.host().is_some_and(|host| !host.is_empty()));
    match uri.as_ref().and_then(|uri| Some((uri.scheme_str()?, uri.authority()?, uri.path()))) {
        Some((scheme @ ("http" | "https"), authority, path))
            if !text.contains(['@', '?', '#'])
                && (authority.port_u16().is_some() || authority.as_str() == authority.host()) =>
        {
            Ok(format!("{scheme}://{authority}{}", path.trim_end_matches('/')))
        }
        _ => Err(SettingError::Expected(
            "a URL such as https://host:port/folder, without a user, a password or a query",
        )),
    }
}

fn parse_token(text: &str) -> Result<String, SettingError> {
    match text.trim() {
        token if !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic()) => {
            Ok(token.to_owned())
        }
        _ => Err(SettingError::Expected("printable ASCII without spaces")),
    }
}

fn parse_switch(text: &str) -> Result<bool, SettingError> {
    match text.trim() {
        "1" | "true" => Ok(true),
        "0" | "false" => Ok(false),
        _ => Err(SettingError::Expected("1, true, 0 or false")),
    }
}

fn parse_seconds(text: &str) -> Result<Duration, SettingError> {
    let seconds = text.trim().parse().ok().filter(|&seconds| seconds > 0.0 && seconds <= 3600.0);
    seconds.map(Duration::from_secs_f64).ok_or(SettingError::Expected("seconds, above 0 and up to 3600"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_names_a_folder_and_nothing_else() {
        assert_eq!(parse_url("HTTPS://host:8443/a/b/\n").unwrap(), "https://host:8443/a/b");
        assert_eq!(parse_url("http://[::1]").unwrap(), "http://[::1]");
        let bad = "host/a /a ftp://host http:// http://:80 http://me:secret@host http://host/?secret \
            http://host/#a http://host:99999 http://host:port";
        for url in bad.split_whitespace() {
            assert!(!parse_url(url).expect_err(url).to_string().contains("secret"));
        }
    }

    #[test]
    fn other_values_are_checked() {
        assert_eq!(parse_token("a.b=\n").unwrap(), "a.b=");
        assert!(["a\r\nHost: b", " ", "é"].into_iter().all(|token| parse_token(token).is_err()));
        assert!(parse_switch("yes please").is_err());
        assert_eq!(parse_seconds("0.5"), Ok(Duration::from_millis(500)));
        assert!(["0", "-1", "NaN", "inf", "2s"].into_iter().all(|text| parse_seconds(text).is_err()));
    }
}
