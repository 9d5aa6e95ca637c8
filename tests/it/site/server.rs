//! `serve`.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};

use super::history::{commit, record, report, row, words};
use crate::support::Sandbox;

pub struct Server {
    child: Child,
    pub url: String,
}

impl Server {
    pub fn start(sandbox: &Sandbox) -> Server {
        let mut child =
            sandbox.command(&["serve", "--port", "0", "--format", "json"]).stdout(Stdio::piped()).spawn().unwrap();
        let line = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Server {
            child,
            url: serde_json::from_str::<serde_json::Value>(&line).unwrap()["url"].as_str().unwrap().to_owned(),
        }
    }

    /// The status and the body of the answer to a request.
    fn ask(&self, request: &str, host: &str) -> (u16, String) {
        let mut stream = TcpStream::connect(self.url.trim_start_matches("http://").trim_end_matches('/')).unwrap();
        write!(stream, "{request} HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n\r\n").unwrap();
        let mut answer = String::new();
        stream.read_to_string(&mut answer).unwrap();
        (answer[9..12].parse().unwrap(), answer.split_once("\r\n\r\n").unwrap().1.to_owned())
    }

    fn get(&self, path: &str) -> (u16, String) {
        self.ask(&format!("GET /{path}"), "localhost:1")
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

#[test]
fn it_serves_the_reports_pages_and_follows_the_database() {
    let sandbox = Sandbox::new();
    record(&sandbox, &[commit(1, "One", vec![row("a", 100)]), commit(2, "Two", vec![row("a", 200)])]);
    let server = Server::start(&sandbox);
    assert!(server.url.starts_with("http://127.0.0.1:"));
    for (path, text) in report(&sandbox, &[]) {
        let (status, body) = server.get(&path);
        // Only the server's list of runs has the form that compares them.
        assert!(status == 200 && (text.split_once('\n').unwrap().1 == body) != path.starts_with("list/runs"), "{path}");
    }
    record(&sandbox, &[commit(3, "Three", vec![row("a", 50)])]);
    assert!(server.get("").1.contains("Three"));
    assert!(words(&server.get("compare/3-1.html").1).contains("cycles 50 → 100"));
}

#[test]
fn it_changes_nothing_and_refuses_what_is_not_a_page() {
    let sandbox = Sandbox::new();
    record(&sandbox, &[commit(1, "One", vec![row("a", 100)])]);
    let database = || std::fs::read(sandbox.path().join("wavegauge.db")).unwrap();
    let (before, server) = (database(), Server::start(&sandbox));
    let paths =
        ["wavegauge.db", "run/2.html", "list/runs-0.html", "list/kernels-2.html", "kernel/x.html", "compare/1-7.html"];
    for path in paths.into_iter().chain(["compare?base=1&head=nothing", "compare"]) {
        assert_eq!(server.get(path).0, 404, "{path}");
    }
    assert_eq!(server.ask("POST /", "localhost").0, 405);
    assert_eq!(server.ask("GET /", "other.example").0, 403);
    assert_eq!(database(), before);
    let port = server.url.trim_end_matches('/').rsplit(':').next().unwrap();
    assert!(sandbox.refused(&["serve", "--port", port]).contains("--port"));
}
