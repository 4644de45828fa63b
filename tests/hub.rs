//! Hugging Face ids, against servers of the test's own on the loopback interface.

#[allow(dead_code)]
mod common;

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::mpsc::{self, Receiver};
use std::time::SystemTime;
use std::{fs, thread};

use self::common::Folder;

const TOKEN: &str = "hf_made_up_secret";
const CONFIG: &str = r#"{"model_type": "llama", "hidden_size": 64, "num_hidden_layers": 2,
    "num_attention_heads": 4, "intermediate_size": 128, "vocab_size": 100}"#;
const CACHED: &str = "cache/assets/ridgewalk/acme--tiny.json";

struct Server {
    url: String,
    heads: Receiver<String>,
}

impl Server {
    /// Gives each answer in turn, as a status with headers and a body. After those it says nothing.
    fn new(answers: &[(&str, &str)]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let whole = |(head, body): &(&str, &str)| {
            let length = body.len();
            format!(
                "HTTP/1.1 {head}\r\nconnection: close\r\ncontent-length: {length}\r\n\r\n{body}"
            )
        };
        let mut answers = answers.iter().map(whole).collect::<Vec<_>>().into_iter();
        let (sender, heads) = mpsc::channel();
        thread::spawn(move || {
            let mut open = Vec::new();
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                sender.send(head.join("\n").to_lowercase()).unwrap();
                let _ = stream.write_all(answers.next().unwrap_or_default().as_bytes());
                open.push(stream);
            }
        });
        Self { url, heads }
    }

    /// The requests since the last call.
    fn requests(&self) -> Vec<String> {
        self.heads.try_iter().collect()
    }

    /// The record, or the message of a refusal. Neither may hold the token.
    fn ask(
        &self,
        folder: &Folder,
        model: &str,
        settings: &[(&str, &str)],
    ) -> Result<String, String> {
        let mut command = folder.command(&format!("predict {model} --device h100 --json"));
        for name in ["ALL_PROXY", "HTTPS_PROXY", "HTTP_PROXY", "HF_HUB_OFFLINE", "HF_HUB_CACHE"] {
            command.env_remove(name).env_remove(name.to_lowercase());
        }
        command.env("HF_HOME", folder.path("cache")).env("HF_ENDPOINT", format!("{}/", self.url));
        let output =
            command.env("HF_TOKEN", TOKEN).envs(settings.iter().copied()).output().unwrap();
        let [record, message] =
            [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        assert!(!record.contains(TOKEN) && !message.contains(TOKEN), "{message}");
        if output.status.success() { Ok(record) } else { Err(message) }
    }
}

#[test]
fn a_config_is_fetched_once_and_an_old_copy_outlasts_the_hub() {
    let (hub, folder) = (Server::new(&[("200 OK", CONFIG), ("503 Busy", "")]), Folder::new());
    for _ in 0..2 {
        let record = hub.ask(&folder, "acme/tiny", &[]).unwrap();
        assert!(record.contains(r#""name": "acme/tiny""#) && record.contains(r#""hidden": 64"#));
    }
    let [request] = &hub.requests()[..] else { panic!("one request") };
    assert!(request.starts_with("get /acme/tiny/resolve/main/config.json "), "{request}");
    assert!(request.contains(&format!("authorization: bearer {TOKEN}")));

    let copy = fs::File::options().write(true).open(folder.path(CACHED)).unwrap();
    copy.set_modified(SystemTime::UNIX_EPOCH).unwrap();
    hub.ask(&folder, "acme/tiny", &[("HF_HUB_OFFLINE", "True")]).unwrap();
    assert_eq!(hub.requests().len(), 0);
    hub.ask(&folder, "acme/tiny", &[]).unwrap();
    assert_eq!(hub.requests().len(), 1);
}

#[test]
fn offline_only_a_downloaded_model_opens() {
    let (hub, folder, offline) = (Server::new(&[]), Folder::new(), [("HF_HUB_OFFLINE", "1")]);
    assert!(hub.ask(&folder, "acme/tiny", &offline).unwrap_err().contains("HF_HUB_OFFLINE is set"));
    for (name, text) in [("refs/main", "0a1b"), ("snapshots/0a1b/config.json", CONFIG)] {
        let path = folder.path("cache/hub/models--acme--tiny").join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    hub.ask(&folder, "acme/tiny", &offline).unwrap();
    assert_eq!(hub.requests().len(), 0);
}

#[test]
fn each_refusal_has_its_own_message_and_caches_nothing() {
    let cases = [
        (("401 No\r\nx-error-code: GatedRepo", TOKEN), "is gated"),
        (("403 No\r\nx-error-code: GatedRepo", ""), "is gated"),
        (("401 No\r\nx-error-message: Invalid username or password.", ""), "not found on"),
        (("404 No\r\nx-error-code: RepoNotFound", ""), "not found on"),
        (("404 No\r\nx-error-code: EntryNotFound", ""), "has no config.json"),
        (
            ("401 No\r\nx-error-message: Invalid credentials in Authorization header", ""),
            "renew it",
        ),
        (("403 No", ""), "forbids access"),
        (("429 No", ""), "HTTP 429"),
        (("200 OK", "<html>Log in to the network</html>"), "no JSON"),
    ];
    let (hub, folder) = (Server::new(&cases.map(|case| case.0)), Folder::new());
    for (_, cause) in cases {
        let message = hub.ask(&folder, "acme/tiny", &[]).unwrap_err();
        assert!(message.contains(cause), "{message}");
    }
    let silence = hub.ask(&folder, "acme/tiny", &[("HF_HUB_DOWNLOAD_TIMEOUT", "1")]);
    assert!(silence.unwrap_err().contains("timed out after 1 s"));
    let two_lines = hub.ask(&folder, "acme/tiny", &[("HF_TOKEN", &format!("{TOKEN}\nx"))]);
    assert!(two_lines.unwrap_err().contains("HF_TOKEN holds"));
    assert_eq!(folder.list("."), [""; 0]);
}

#[test]
fn the_token_follows_a_redirect_only_within_the_hub() {
    let other = Server::new(&[("302 Found\r\nlocation: /again", ""), ("200 OK", CONFIG)]);
    let away = format!("302 Found\r\nlocation: {}/blob", other.url);
    let hub = Server::new(&[("307 Moved\r\nlocation: /api/resolve-cache/x", ""), (&away, "")]);
    hub.ask(&Folder::new(), "acme/tiny", &[]).unwrap();
    let saw_token = |it: &Server| it.requests().iter().map(|head| head.contains(TOKEN)).collect();
    let seen: [Vec<_>; 2] = [&hub, &other].map(saw_token);
    assert_eq!(seen, [[true, true], [false, false]]);
}

#[test]
fn a_proxy_is_used_and_not_shown_the_token() {
    let (hub, proxy) = (Server::new(&[]), Server::new(&[("502 No", ""); 2]));
    for (scheme, method) in [("https:", "connect "), ("http:", "get ")] {
        let endpoint = hub.url.replace("http:", scheme);
        let settings = [("HTTPS_PROXY", &*proxy.url), ("NO_PROXY", ""), ("HF_ENDPOINT", &endpoint)];
        let message = hub.ask(&Folder::new(), "acme/tiny", &settings).unwrap_err();
        assert!(message.contains("cannot reach"), "{message}");
        let [request] = &proxy.requests()[..] else { panic!("one request") };
        assert!(request.starts_with(method) && !request.contains(TOKEN), "{request}");
    }
}

#[test]
fn a_mistyped_path_is_no_request() {
    let (hub, folder) = (Server::new(&[]), Folder::new());
    fs::create_dir(folder.path("weights")).unwrap();
    for path in ["models/lama.json", "./x/y", "weights/typo", "x/y.gguf", "x/y/z", "lama"] {
        assert!(hub.ask(&folder, path, &[]).unwrap_err().contains("no preset, file or folder"));
    }
    assert_eq!(hub.requests().len(), 0);
}
