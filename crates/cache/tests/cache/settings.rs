use std::time::Duration;

use amdgpu_rs_cache::{Remote, Settings};

/// Each is `NAME=VALUE`, with `_` for `AMDGPU_RS_` at the start. The last of a name wins.
fn read(variables: &[&str]) -> Result<Option<Settings>, String> {
    let get = |name: &str| {
        let start = format!("{}=", name.strip_prefix("AMDGPU_RS").unwrap_or(name));
        variables.iter().rev().find_map(|variable| variable.strip_prefix(&start)).map(Into::into)
    };
    Settings::read(get).map_err(|error| error.to_string())
}

fn switched_on(variables: &[&str]) -> Result<Settings, String> {
    read(&[&["_CACHE=folder"], variables].concat()).map(Option::unwrap)
}

fn refusal(variables: &[&str]) -> String {
    switched_on(variables).err().unwrap_or_else(|| panic!("{variables:?} pass"))
}

fn remote(variables: &[&str]) -> Remote {
    switched_on(variables).unwrap().remote.unwrap()
}

#[test]
fn the_folder_is_read_as_its_user_meant_it() {
    let folder = |value: &str, other| {
        let settings = read(&["HOME=/home/me", other, &format!("_CACHE={value}")]);
        settings.map(|settings| settings.map(|settings| settings.folder))
    };
    for off in ["", " ", "0", "OFF", "off\r", "No", "false", "N"] {
        assert_eq!(folder(off, "_JOBS=many"), Ok(None), "{off}");
    }
    for (value, other, expected) in [
        ("ON", "", "/home/me/.cache/amdgpu-rs"),
        ("1", "XDG_CACHE_HOME=/caches", "/caches/amdgpu-rs"),
        ("true", "XDG_CACHE_HOME=relative", "/home/me/.cache/amdgpu-rs"),
        ("~/a b\r\n", "", "/home/me/a b"),
        ("~", "", "/home/me"),
        ("./OFF", "", "./OFF"),
        ("./~", "", "./~"),
        ("/a/$b/c://d", "", "/a/$b/c://d"),
    ] {
        assert_eq!(folder(value, other), Ok(Some(expected.into())));
    }
    for value in ["~you/cache", "$HOME/cache", "${HOME}", "\"/cache\"", "'/cache'"] {
        assert!(folder(value, "").unwrap_err().contains("put ./ before it"), "{value}");
    }
    assert!(folder("~/cache", "HOME=").unwrap_err().contains("HOME is not set"));
    let url = folder("https://me:secret@host", "").unwrap_err();
    assert!(url.contains("AMDGPU_RS_REMOTE_CACHE") && !url.contains("secret"));
}

#[test]
fn a_size_is_never_guessed() {
    let limit = |size: &str| switched_on(&[&format!("_CACHE_SIZE={size}")]).map(|settings| settings.limit.0);
    let gigabyte = 1_000_000_000;
    for (size, bytes) in [
        ("", 5 * gigabyte),
        ("20g", 20 * gigabyte),
        ("0.5 GB", gigabyte / 2),
        ("1GiB", 1 << 30),
        ("1000000000", gigabyte),
    ] {
        assert_eq!(limit(size), Ok(bytes));
    }
    for size in
        ["20", "0.5", "20000", "0", "0G", "20B", "-1G", "1,5G", "much", "G", "5X", "5G5", "NaN", "1.2.3M"]
    {
        let expected = format!("AMDGPU_RS_CACHE_SIZE is '{size}'; expected a size");
        assert!(limit(size).unwrap_err().starts_with(&expected), "{size}");
    }
}

#[test]
fn every_bad_value_is_an_error_that_names_its_variable() {
    let bad = "_CACHE_VERIFY=2 _JOBS=0 _JOBS=many _TIMEOUT=soon _REMOTE_READ_ONLY=maybe _REMOTE_ALLOW_HTTP=2 \
        _REMOTE_TIMEOUT=0 _REMOTE_TIMEOUT=NaN _REMOTE_TIMEOUT=inf _REMOTE_TIMEOUT=2s";
    for variable in bad.split_whitespace() {
        let (name, value) = variable.split_once('=').unwrap();
        let message = refusal(&["_REMOTE_CACHE=https://host", variable]);
        assert!(message.starts_with(&format!("AMDGPU_RS{name} is '{value}'; expected ")), "{message}");
    }
    assert!(read(&["_TIMEOUT=soon"]).is_err());
    let settings = switched_on(&["_CACHE_VERIFY=ON", "_JOBS=3\r", "_REMOTE_CACHE=off"]).unwrap();
    assert!(settings.verifies && settings.jobs == 3.try_into().ok() && settings.remote.is_none());
    let remote = remote(&["_REMOTE_CACHE=https://host", "_REMOTE_TIMEOUT=0.5", "_REMOTE_READ_ONLY=yes"]);
    assert!(remote.is_read_only && remote.timeout == Duration::from_millis(500));
}

#[test]
fn a_url_names_a_folder_and_nothing_else() {
    assert_eq!(remote(&["_REMOTE_CACHE=HTTPS://host:8443/a/b/\n"]).url, "https://host:8443/a/b");
    assert_eq!(remote(&["_REMOTE_CACHE=http://me:secret@[::1]"]).url, "http://[::1]");
    let bad = "host/a /a ftp://host http:// http://:80 http://host/?secret http://host/#a http://host:99999 \
        http://host:port https://me:1/secret@host https://me:secret@host:port https://me:secret#@host";
    for url in bad.split_whitespace() {
        let message = refusal(&[&format!("_REMOTE_CACHE={url}")]);
        assert!(message.contains("expected a URL") && !message.contains("secret"), "{url}");
    }
}

#[test]
fn a_login_is_a_token_or_a_user_with_a_password() {
    let (url, user, password) = ("_REMOTE_CACHE=https://host", "_REMOTE_USER=me", "_REMOTE_PASSWORD=a/b:c");
    assert_eq!(remote(&[url]).authorization, None);
    assert_eq!(remote(&[url, "_REMOTE_TOKEN=a.b=\n"]).authorization, Some(("Bearer", "a.b=".to_owned())));
    for login in [
        &[url, user, password][..],
        &["_REMOTE_CACHE=https://me:a%2Fb:c@host"],
        &["_REMOTE_CACHE=https://me:old@host", password],
    ] {
        assert_eq!(remote(login).authorization, Some(("Basic", "bWU6YS9iOmM=".to_owned())));
    }
    for login in [
        &[url, user][..],
        &[url, "_REMOTE_PASSWORD=secret"],
        &[url, "_REMOTE_USER=me:secret", password],
        &[url, "_REMOTE_TOKEN=secret", user, password],
        &[url, "_REMOTE_TOKEN=secret\r\nHost: other"],
    ] {
        assert!(!refusal(login).contains("secret"));
    }
}

#[test]
fn a_secret_goes_over_plain_http_only_to_loopback_or_if_allowed() {
    let token = "_REMOTE_TOKEN=secret";
    for host in ["localhost", "LocalHost:80", "127.0.0.1:8080", "127.1.2.3", "[::1]:80", "[::ffff:127.0.0.1]"]
    {
        assert!(remote(&[&format!("_REMOTE_CACHE=http://{host}"), token]).authorization.is_some());
    }
    for host in ["cache.example", "192.0.2.1", "localhost.example", "127.0.0.1.example", "[2001:db8::1]"] {
        let url = format!("_REMOTE_CACHE=http://{host}");
        assert!(remote(&[&url]).authorization.is_none());
        assert!(remote(&[&url, token, "_REMOTE_ALLOW_HTTP=1"]).authorization.is_some());
        for login in [&[&url, token][..], &[&url.replace("//", "//localhost:secret@")]] {
            let message = refusal(login);
            assert!(message.contains("AMDGPU_RS_REMOTE_ALLOW_HTTP=1") && !message.contains("secret"));
        }
    }
}
