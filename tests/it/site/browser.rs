//! Headless Chromium, driven over its DevTools pipe.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{Sandbox, tool};

const PATIENCE: Duration = Duration::from_secs(120);

pub struct Browser {
    child: Child,
    messages: Receiver<Value>,
    calls: u64,
    session: Option<Value>,
    /// Every event so far.
    events: Vec<Value>,
    /// Its profile and its downloads.
    home: Sandbox,
}

impl Browser {
    /// A browser with one tab, if Chromium is installed.
    pub fn start() -> Option<Browser> {
        let (chromium, home) = (tool("chromium")?, Sandbox::new());
        // It takes commands on descriptor 3 and answers on 4.
        let mut child = Command::new("sh")
            .args(["-c", r#"exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1"#, "sh"])
            .arg(chromium)
            .args(["--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--remote-debugging-pipe"])
            .args(["--disable-background-networking", "--disable-component-update", "--window-size=1400,1000"])
            .arg("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
            .arg(format!("--user-data-dir={}/profile", home.path().display()))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (output, (sender, messages)) = (BufReader::new(child.stdout.take().unwrap()), mpsc::channel());
        std::thread::spawn(move || {
            output
                .split(0)
                .map_while(Result::ok)
                .try_for_each(|text| sender.send(serde_json::from_slice(&text).unwrap()))
        });
        let mut browser = Browser { child, messages, calls: 0, session: None, events: Vec::new(), home };
        let downloads = json!({"behavior": "allow", "downloadPath": browser.home.path(), "eventsEnabled": true});
        browser.call("Browser.setDownloadBehavior", downloads);
        browser.call(
            "Browser.grantPermissions",
            json!({"permissions": ["clipboardReadWrite", "clipboardSanitizedWrite"]}),
        );
        let tab = browser.call("Target.createTarget", json!({"url": "about:blank"}));
        let attached = browser.call("Target.attachToTarget", json!({"targetId": tab["targetId"], "flatten": true}));
        browser.session = Some(attached["sessionId"].clone());
        for domain in ["Page", "Runtime", "Log", "Network"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        browser.call("Emulation.setFocusEmulationEnabled", json!({"enabled": true}));
        Some(browser)
    }

    pub fn call(&mut self, method: &str, params: Value) -> Value {
        self.calls += 1;
        let (id, mut command) = (self.calls, json!({"id": self.calls, "method": method, "params": params}));
        if let Some(session) = &self.session {
            command["sessionId"] = session.clone();
        }
        write!(self.child.stdin.as_ref().unwrap(), "{command}\0").unwrap();
        let answer = self.wait(self.events.len(), |message| message["id"] == id);
        assert!(answer["error"].is_null(), "{method}: {answer}");
        answer["result"].clone()
    }

    /// The first message, from the one at `from` on, that passes `test`.
    fn wait(&mut self, from: usize, test: impl Fn(&Value) -> bool) -> Value {
        for at in from.. {
            if at == self.events.len() {
                self.events.push(self.messages.recv_timeout(PATIENCE).expect("Chromium answers"));
            }
            if test(&self.events[at]) {
                return self.events[at].clone();
            }
        }
        unreachable!()
    }

    /// Does something that leads to another page, and waits for that.
    pub fn leaving(&mut self, action: impl FnOnce(&mut Browser)) {
        let from = self.events.len();
        action(self);
        self.wait(from, |event| event["method"] == "Page.loadEventFired");
    }

    pub fn open(&mut self, url: &str) {
        self.leaving(|browser| drop(browser.call("Page.navigate", json!({"url": url}))));
    }

    /// The value of an expression.
    #[track_caller]
    pub fn eval(&mut self, script: &str) -> Value {
        let answer =
            self.call("Runtime.evaluate", json!({"expression": script, "returnByValue": true, "awaitPromise": true}));
        assert!(answer["exceptionDetails"].is_null(), "{script}: {}", answer["result"]["description"]);
        answer["result"]["value"].clone()
    }

    /// The text of each element that is shown and that `selector` matches.
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        let shown = format!("[...document.querySelectorAll({})].filter(it => it.checkVisibility())", json!(selector));
        serde_json::from_value(self.eval(&format!("{shown}.map(it => it.textContent)"))).unwrap()
    }

    /// Moves the mouse to the first element that `selector` matches and whose text or label holds `text`.
    #[track_caller]
    pub fn hover(&mut self, selector: &str, text: &str) -> Value {
        let place = self.eval(&format!(
            "{{ const it = [...document.querySelectorAll({})].find(it => (it.ariaLabel ?? it.textContent).includes({}));
                it.scrollIntoView({{block: 'center', inline: 'center'}});
                const box = it.getBoundingClientRect();
                ({{type: 'mouseMoved', x: box.x + Math.min(20, box.width / 2), y: box.y + box.height / 2}}) }}",
            json!(selector),
            json!(text)
        ));
        self.call("Input.dispatchMouseEvent", place.clone());
        place
    }

    #[track_caller]
    pub fn click(&mut self, selector: &str, text: &str) {
        let place = self.hover(selector, text);
        for kind in ["mousePressed", "mouseReleased"] {
            let event = json!({"type": kind, "x": place["x"], "y": place["y"], "button": "left", "clickCount": 1});
            self.call("Input.dispatchMouseEvent", event);
        }
    }

    #[track_caller]
    pub fn follow(&mut self, selector: &str, text: &str) {
        self.leaving(|browser| browser.click(selector, text));
    }

    pub fn type_into(&mut self, selector: &str, text: &str) {
        self.click(selector, "");
        self.call("Input.insertText", json!({"text": text}));
    }

    /// Presses a key, given by its name and its legacy code.
    pub fn press(&mut self, key: &str, code: u8) {
        let text = if key == "Enter" { "\r" } else { "" };
        for kind in ["keyDown", "keyUp"] {
            self.call(
                "Input.dispatchKeyEvent",
                json!({"type": kind, "key": key, "windowsVirtualKeyCode": code, "text": text}),
            );
        }
    }

    /// Waits for a download, and reads it.
    pub fn downloaded(&mut self) -> String {
        let begun = self.wait(0, |event| event["method"] == "Browser.downloadWillBegin");
        self.wait(0, |event| event["params"]["state"] == "completed");
        std::fs::read_to_string(self.home.path().join(begun["params"]["suggestedFilename"].as_str().unwrap())).unwrap()
    }

    /// Checks that since the last check there was no error, dialog, failed request, or request outside `root`.
    #[track_caller]
    pub fn assert_no_faults(&mut self, root: &str) {
        let is_fault = |event: &&Value| match event["method"].as_str().unwrap_or_default() {
            "Runtime.exceptionThrown" | "Runtime.consoleAPICalled" | "Page.javascriptDialogOpening" => true,
            "Log.entryAdded" => event["params"]["entry"]["level"] != "verbose",
            "Network.requestWillBeSent" => {
                let url = event["params"]["request"]["url"].as_str().unwrap();
                !url.starts_with(root) && !url.starts_with("data:")
            }
            _ => false,
        };
        assert_eq!(self.events.iter().find(is_fault), None);
        self.events.clear();
    }
}

impl Drop for Browser {
    /// It leaves when its pipe closes, with the processes that it started.
    fn drop(&mut self) {
        drop(self.child.stdin.take());
        self.child.wait().ok();
    }
}
