//! One download from the hub.

use std::time::{Duration, Instant};

use ureq::http::{HeaderValue, Response, Uri, header};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body};

use super::id::RepoId;
use super::variable;
use crate::input::config::MAX_FILE;

const DEFAULT_ENDPOINT: &str = "https://huggingface.co";
const DEFAULT_TIMEOUT_SECONDS: u16 = 10;
const MAX_REDIRECTS: usize = 5;

/// Why there is no config. No message quotes the server, the endpoint or the token, since each may hold a secret.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error(
        "this model is gated; accept its terms on its Hugging Face page, and set HF_TOKEN to a token of that account"
    )]
    Gated,
    #[error(
        "not found on Hugging Face, nor as a file or folder; check the spelling, or set HF_TOKEN if the model is private"
    )]
    Missing,
    #[error(
        "this repository has no config.json; name the model that it was made from, or a GGUF file on disk"
    )]
    NoConfig,
    #[error("the hub does not accept the token in HF_TOKEN; renew it, or unset it")]
    BadToken,
    #[error(
        "the hub or a proxy forbids access (HTTP 403); if the model is gated or private, set HF_TOKEN to a token that may read it"
    )]
    Forbidden,
    #[error("{0}")]
    Setting(&'static str),
    #[error(
        "cannot reach the hub ({0}), and the model is not in the cache; check the network, the proxy and HF_ENDPOINT, or name a config.json on disk"
    )]
    Unreachable(String),
    #[error(
        "HF_HUB_OFFLINE is set, and the model is not in the cache; unset it for one run, or name a config.json on disk"
    )]
    Offline,
}

/// The text of a repository's `config.json` on its main branch.
pub fn download(id: RepoId) -> Result<String, Failure> {
    let endpoint = variable("HF_ENDPOINT").unwrap_or_else(|| DEFAULT_ENDPOINT.into());
    let mut url = format!("{}/{id}/resolve/main/config.json", endpoint.trim_end_matches('/'));
    let hub = origin(&url).ok_or(Failure::Setting(
        "HF_ENDPOINT is not a URL; write it as https://host, or unset it",
    ))?;
    let authorization = variable("HF_TOKEN").map(bearer).transpose()?;
    let seconds = variable("HF_HUB_DOWNLOAD_TIMEOUT").and_then(|text| text.parse().ok());
    let seconds = seconds.filter(|&seconds| seconds > 0).unwrap_or(DEFAULT_TIMEOUT_SECONDS);
    let deadline = Instant::now() + Duration::from_secs(seconds.into());
    let unreachable = |error| Failure::Unreachable(cause(error, seconds));

    // Redirects are followed here because ureq would send the token on to another port of the same host.
    let agent = agent();
    for _ in 0..=MAX_REDIRECTS {
        let left = deadline.saturating_duration_since(Instant::now());
        let mut request = agent.get(&url).config().timeout_global(Some(left)).build();
        let is_private = origin(&url).as_ref() == Some(&hub) && !is_read_by_proxy(&agent, &url);
        if let Some(value) = authorization.as_ref().filter(|_| is_private) {
            request = request.header(header::AUTHORIZATION, value);
        }
        let mut response = request.call().map_err(unreachable)?;
        if response.status().is_success() {
            let body = response.body_mut().with_config().limit(MAX_FILE.0).read_to_string();
            let not_json = || Failure::Unreachable("what answered sent no JSON".into());
            let text = Some(body.map_err(unreachable)?);
            return text.filter(|text| super::is_json_object(text)).ok_or_else(not_json);
        }
        let location = header(&response, "location").filter(|_| response.status().is_redirection());
        url = follow(&url, location.ok_or_else(|| refusal(&response))?)
            .ok_or_else(|| Failure::Unreachable("it redirects to a bad or insecure URL".into()))?;
    }
    Err(Failure::Unreachable("it redirects without end".into()))
}

#[allow(
    deprecated,
    reason = "the successor of ring adds only post-quantum keys, and a long C build"
)]
fn agent() -> Agent {
    let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier);
    #[cfg(any(target_os = "macos", windows))]
    let tls = tls.provider(ureq::tls::TlsProvider::NativeTls);
    #[cfg(not(any(target_os = "macos", windows)))]
    let tls =
        tls.unversioned_rustls_crypto_provider(rustls::crypto::ring::default_provider().into());
    Agent::config_builder()
        .tls_config(tls.build())
        .user_agent(concat!("ridgewalk/", env!("CARGO_PKG_VERSION")))
        .http_status_as_error(false)
        .max_redirects(0)
        .build()
        .into()
}

/// A proxy only tunnels HTTPS, but it sees the headers of plain HTTP.
fn is_read_by_proxy(agent: &Agent, url: &str) -> bool {
    let proxy = agent.config().proxy().filter(|_| url.starts_with("http:"));
    proxy.is_some_and(|proxy| !url.parse().is_ok_and(|uri| proxy.is_no_proxy(&uri)))
}

fn bearer(token: String) -> Result<HeaderValue, Failure> {
    let mut value = HeaderValue::try_from(format!("Bearer {token}")).map_err(|_| {
        Failure::Setting("HF_TOKEN holds a character that no token has; set it again, or unset it")
    })?;
    value.set_sensitive(true);
    Ok(value)
}

/// The scheme, host and port of a web address.
fn origin(url: &str) -> Option<String> {
    let uri: Uri = url.parse().ok()?;
    let scheme = uri.scheme_str().filter(|scheme| matches!(*scheme, "http" | "https"))?;
    Some(format!("{scheme}://{}", uri.authority()?))
}

/// Where a redirect from `url` leads, unless it leaves TLS behind.
fn follow(url: &str, location: &str) -> Option<String> {
    let (scheme, _) = url.split_once("//")?;
    let next = if location.starts_with("//") {
        format!("{scheme}{location}")
    } else if location.starts_with('/') {
        origin(url)? + location
    } else if origin(location).is_some() {
        location.to_owned()
    } else {
        format!("{}/{location}", url.split('?').next()?.rsplit_once('/')?.0)
    };
    let secure = |url| origin(url).map(|origin| origin.starts_with("https:"));
    (secure(&next)? >= secure(url)?).then_some(next)
}

fn header<'a>(response: &'a Response<Body>, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

/// Reads an error as the hub's own client does.
fn refusal(response: &Response<Body>) -> Failure {
    let says = |words| header(response, "x-error-message").is_some_and(|m| m.starts_with(words));
    match (header(response, "x-error-code"), response.status().as_u16()) {
        (Some("GatedRepo"), _) => Failure::Gated,
        (Some("EntryNotFound" | "RevisionNotFound"), _) => Failure::NoConfig,
        (_, 401) if says("Invalid credentials") => Failure::BadToken,
        // Without a token, a missing repository and a private one both answer 401.
        (Some("RepoNotFound"), _) | (_, 401 | 404) => Failure::Missing,
        (_, 403) => Failure::Forbidden,
        (_, status) => Failure::Unreachable(format!("it answers HTTP {status}")),
    }
}

fn cause(error: ureq::Error, timeout_seconds: u16) -> String {
    match error {
        ureq::Error::Timeout(_) => format!("timed out after {timeout_seconds} s"),
        ureq::Error::BodyExceedsLimit(_) => format!("what answered sent over {MAX_FILE}"),
        ureq::Error::Io(cause) => cause.to_string(),
        // These quote what was sent or received.
        ureq::Error::Protocol(_) | ureq::Error::BadUri(_) => "its answer is not HTTP".into(),
        other => other.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_redirect_is_resolved_against_its_url_and_never_leaves_tls() {
        let from = |location| follow("https://hub.test:8/a/b?c=d/e", location);
        assert_eq!(from("/x?y=//z").unwrap(), "https://hub.test:8/x?y=//z");
        assert_eq!(from("x").unwrap(), "https://hub.test:8/a/x");
        assert_eq!(from("//cdn.test/x").unwrap(), "https://cdn.test/x");
        assert_eq!(from("https://cdn.test/x").unwrap(), "https://cdn.test/x");
        assert_eq!(from("http://hub.test:8/x"), None);
        assert_eq!(from("/a b"), None);
    }
}
