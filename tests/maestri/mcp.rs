//! `mpo-extension mcp`, on the wire.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};

use crate::support::sandbox::{Sandbox, wait_until};
use crate::terminal::terminal;

struct Client {
    server: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Client {
    fn connect(terminal: &Sandbox) -> Self {
        let mut command = terminal.mpo(&["mcp"]);
        let mut server = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let lines = BufReader::new(server.stdout.take().unwrap()).lines();
        let mut client = Self { server, lines };
        let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {},
            "clientInfo": {"name": "test", "version": "1"}});
        assert_eq!(
            client.request("initialize", &hello)["serverInfo"]["name"],
            "maestri"
        );
        client.send(json!({"method": "notifications/initialized"}));
        client
    }

    fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        writeln!(self.server.stdin.as_mut().unwrap(), "{message}").unwrap();
    }

    fn request(&mut self, method: &str, params: &Value) -> Value {
        self.send(json!({"id": method, "method": method, "params": params}));
        let mut responses = self
            .lines
            .by_ref()
            .map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
        responses.find(|response| response["id"] == method).unwrap()["result"].take()
    }

    /// Starts an ask that the agent never answers.
    fn get_stuck(&mut self, terminal: &Sandbox) {
        terminal.write("canvas/hold", "");
        let ask =
            json!({"name": "maestri_ask", "arguments": {"agent": "Reviewer", "prompt": "Hi"}});
        self.send(json!({"id": 1, "method": "tools/call", "params": ask}));
        wait_until("the prompt is typed", || !terminal.prompts().is_empty());
    }

    fn hang_up(mut self) {
        assert!(self.server.wait().unwrap().success());
    }
}

#[test]
fn it_serves_fourteen_tools_inside_maestri_and_none_outside() {
    let mut terminal = terminal();
    for count in [14, 0] {
        let mut client = Client::connect(&terminal);
        assert_eq!(
            client.request("tools/list", &json!({}))["tools"]
                .as_array()
                .unwrap()
                .len(),
            count
        );
        client.hang_up();
        terminal.set("MAESTRI_SOCKET", "");
    }
}

#[test]
fn calls_overlap_and_a_cancel_ends_one() {
    let terminal = terminal();
    let mut client = Client::connect(&terminal);
    client.get_stuck(&terminal);
    let shot =
        json!({"name": "maestri_portal", "arguments": {"action": "screenshot", "portal": "P"}});
    assert_eq!(
        client.request("tools/call", &shot)["content"][1]["mimeType"],
        "image/png"
    );
    client.send(json!({"method": "notifications/cancelled", "params": {"requestId": 1}}));
    wait_until("only the server is left", || {
        terminal.processes().len() == 1
    });
    assert_eq!(
        client.request("tools/call", &json!({"name": "maestri_check"}))["isError"],
        true
    );
    client.hang_up();
}

#[test]
fn the_server_leaves_no_process_however_it_is_ended() {
    for signal in [None, Some(Signal::SIGTERM)] {
        let terminal = terminal();
        let mut client = Client::connect(&terminal);
        client.get_stuck(&terminal);
        // `wait` closes stdin, unless it has been taken.
        let _open = signal.map(|_| client.server.stdin.take());
        kill(Pid::from_raw(client.server.id().cast_signed()), signal).unwrap();
        client.hang_up();
        assert!(terminal.processes().is_empty());
    }
}
