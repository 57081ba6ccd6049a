//! A small HTTP/1.1 server on loopback, on which the fakes are built.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use serde_json::Value;

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    /// With its query string.
    pub path: String,
    headers: Vec<(String, String)>,
    pub body: Vec<u8>,
    pub received: Instant,
    /// Not so in HTTP/1.0, whose clients read until the connection closes.
    keeps_alive: bool,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        let found = self
            .headers
            .iter()
            .find(|(key, _)| key.eq_ignore_ascii_case(name));
        found.map(|(_, value)| value.as_str())
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or(Value::Null)
    }
}

type Writer = Box<dyn FnOnce(&mut TcpStream) -> io::Result<()>>;

enum Body {
    Whole(Vec<u8>),
    /// Written by hand, and ended by closing the connection.
    Streamed(Writer),
}

pub struct Response {
    status: u16,
    headers: Vec<(String, String)>,
    body: Body,
}

impl Response {
    pub fn new(status: u16, content_type: &str, body: impl Into<Vec<u8>>) -> Self {
        Self {
            status,
            headers: Vec::new(),
            body: Body::Whole(body.into()),
        }
        .header("content-type", content_type)
    }

    pub fn json(status: u16, body: &Value) -> Self {
        Self::new(status, "application/json", body.to_string())
    }

    pub fn streamed(
        content_type: &str,
        write: impl FnOnce(&mut TcpStream) -> io::Result<()> + 'static,
    ) -> Self {
        Self {
            body: Body::Streamed(Box::new(write)),
            ..Self::new(200, content_type, "")
        }
    }

    pub fn header(mut self, name: &str, value: impl Into<String>) -> Self {
        self.headers.push((name.to_owned(), value.into()));
        self
    }

    /// Returns whether the connection can take another request.
    fn send(self, stream: &mut TcpStream) -> io::Result<bool> {
        let mut head = Vec::new();
        write!(head, "HTTP/1.1 {} Status\r\n", self.status)?;
        for (name, value) in &self.headers {
            write!(head, "{name}: {value}\r\n")?;
        }
        match self.body {
            Body::Whole(body) => {
                write!(head, "content-length: {}\r\n\r\n", body.len())?;
                stream.write_all(&[head, body].concat()).map(|()| true)
            }
            Body::Streamed(write) => {
                write!(head, "connection: close\r\n\r\n")?;
                stream.write_all(&head)?;
                write(stream).map(|()| false)
            }
        }
    }
}

/// Serves each connection on a thread, and records every request, until it is dropped.
pub struct Server {
    address: SocketAddr,
    requests: Arc<Mutex<Vec<Request>>>,
    closed: Arc<AtomicBool>,
}

impl Server {
    pub fn start(handler: impl Fn(&Request) -> Response + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self {
            address: listener.local_addr().unwrap(),
            requests: Arc::default(),
            closed: Arc::default(),
        };
        let (requests, closed) = (Arc::clone(&server.requests), Arc::clone(&server.closed));
        let handler = Arc::new(move |request: &Request| {
            requests.lock().unwrap().push(request.clone());
            handler(request)
        });
        std::thread::spawn(move || {
            let open = |_: &TcpStream| !closed.load(Ordering::SeqCst);
            for stream in listener.incoming().flatten().take_while(open) {
                let handler = Arc::clone(&handler);
                std::thread::spawn(move || serve(stream, &*handler).is_ok());
            }
        });
        server
    }

    /// `http://127.0.0.1:PORT`
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.closed.store(true, Ordering::SeqCst);
        let _ = TcpStream::connect(self.address);
    }
}

fn serve(mut stream: TcpStream, handler: &dyn Fn(&Request) -> Response) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut reader = BufReader::new(stream.try_clone()?);
    loop {
        let request = read_request(&mut reader)?;
        if !handler(&request).send(&mut stream)? || !request.keeps_alive {
            return Ok(());
        }
    }
}

fn read_request(reader: &mut BufReader<TcpStream>) -> io::Result<Request> {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        if reader.read_until(b'\n', &mut head)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    let mut headers = [httparse::EMPTY_HEADER; 100];
    let mut parsed = httparse::Request::new(&mut headers);
    parsed.parse(&head).map_err(io::Error::other)?;
    let pair = |header: &httparse::Header| {
        (
            header.name.to_owned(),
            String::from_utf8_lossy(header.value).into_owned(),
        )
    };
    let mut request = Request {
        method: parsed.method.unwrap_or_default().to_owned(),
        path: parsed.path.unwrap_or_default().to_owned(),
        headers: parsed.headers.iter().map(pair).collect(),
        body: Vec::new(),
        received: Instant::now(),
        keeps_alive: parsed.version != Some(0),
    };
    let length = request
        .header("content-length")
        .map_or(0, |length| length.parse().unwrap());
    request.body.resize(length, 0);
    reader.read_exact(&mut request.body)?;
    Ok(request)
}

/// What a server has answered.
pub struct Answer {
    pub status: u16,
    pub cookies: Vec<String>,
    pub body: String,
}

/// Asks a server on loopback, by HTTP/1.0, whose answers come in one piece.
pub fn send(address: &str, line: &str, headers: &[(&str, &str)], body: &str) -> io::Result<Answer> {
    let mut request = Vec::new();
    write!(request, "{line} HTTP/1.0\r\nhost: {address}\r\n")?;
    for (name, value) in headers {
        write!(request, "{name}: {value}\r\n")?;
    }
    write!(request, "content-length: {}\r\n\r\n{body}", body.len())?;
    let mut stream = TcpStream::connect(address)?;
    stream.write_all(&request)?;
    let mut answer = String::new();
    stream.read_to_string(&mut answer)?;
    let (head, body) = answer
        .split_once("\r\n\r\n")
        .ok_or(io::ErrorKind::UnexpectedEof)?;
    let cookies = head
        .lines()
        .filter_map(|line| line.strip_prefix("Set-Cookie: ")?.split(';').next());
    Ok(Answer {
        status: head["HTTP/1.0 ".len()..][..3].parse().unwrap(),
        cookies: cookies.map(str::to_owned).collect(),
        body: body.to_owned(),
    })
}
