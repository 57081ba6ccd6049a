//! Every URL here leads to a server that the test has started. The ranges of addresses are tested
//! as a pure function, beside their code.

use std::io::Write;
use std::net::Ipv4Addr;
use std::sync::{Arc, Mutex};

use maestro::agent::Agent;
use serde_json::{Value, json};

use super::{Harness, in_bounded_memory};
use crate::support::http::{Response, Server};

/// How much memory a hostile page may cost. Without the guards, some take tens of gigabytes.
const MEGABYTES: usize = 400;

fn serving(content_type: &'static str, body: impl Into<Vec<u8>>) -> Server {
    let body = body.into();
    Server::start(move |_| Response::new(200, content_type, body.clone()))
}

/// Leads every name to loopback, so that the system's resolver is never asked.
fn on_loopback(agent: Agent) -> Agent {
    agent.dns_resolver(|_| async { Ok(vec![Ipv4Addr::LOCALHOST.into()]) })
}

fn harness() -> Harness {
    Harness::with(|agent| on_loopback(agent).allow_private_network(true))
}

fn at(server: &Server, host: &str) -> Value {
    json!({"url": server.url().replace("127.0.0.1", host)})
}

async fn body(content_type: &'static str, bytes: impl Into<Vec<u8>>) -> String {
    let server = serving(content_type, bytes);
    let text = harness()
        .text("WebFetch", json!({"url": server.url()}))
        .await;
    text.split_once("\n\n").unwrap().1.to_owned()
}

#[tokio::test]
async fn text_comes_under_three_head_lines() {
    let server = serving("text/plain; charset=utf-8", "<b>é</b>");
    let url = format!("{}/a?b=c", server.url());
    assert_eq!(
        harness()
            .text("WebFetch", json!({"url": url, "prompt": "Sum it up"}))
            .await,
        format!("URL: {url}\nContent-Type: text/plain; charset=utf-8\nLength: 9 bytes\n\n<b>é</b>")
    );
    let request = &server.requests()[0];
    assert_eq!((&*request.method, &*request.path), ("GET", "/a?b=c"));
}

#[tokio::test]
async fn html_becomes_markdown_of_its_main_part() {
    let noise = "<script>s()</script><style>p{}</style>";
    for (html, markdown) in [
        (
            format!("<article>no</article><main><h1>T</h1>{noise}<a href=/x>x</a></main>"),
            "# T\n\n[x](/x)",
        ),
        (
            format!("<nav>no</nav><article>{noise}<b>yes</b></article>"),
            "**yes**",
        ),
        (format!("<title>no</title>{noise}<p>caf&eacute;"), "café"),
    ] {
        assert_eq!(body("text/html", html).await, markdown);
    }
}

#[tokio::test]
async fn the_charset_is_obeyed() {
    assert_eq!(
        body("text/plain; Charset=\"ISO-8859-1\"", b"caf\xe9").await,
        "café"
    );
    assert_eq!(
        body("text/html", b"<meta charset=gbk><p>\xd6\xd0").await,
        "中"
    );
    assert_eq!(body("application/problem+json", "\u{feff}{}").await, "{}");
}

#[tokio::test]
async fn deep_nesting_is_refused_and_sloppy_html_is_not() {
    in_bounded_memory(MEGABYTES, async {
        assert_eq!(
            body("text/html", "<div>".repeat(500) + "deep").await,
            "deep"
        );
        assert_eq!(
            body("text/html", "<p>a<br>".repeat(11_000))
                .await
                .matches('a')
                .count(),
            11_000
        );
        for depth in [600, 200_000] {
            let server = serving("text/html", "<div>".repeat(depth));
            harness()
                .refuses("WebFetch", json!({"url": server.url()}), "512 deep")
                .await;
        }
    })
    .await;
}

#[tokio::test]
async fn a_small_page_that_would_grow_without_bound_is_refused() {
    in_bounded_memory(MEGABYTES, async {
        let numbered = |pattern: &str, count: usize| -> String {
            let one = |n: usize| pattern.replace('#', &n.to_string());
            (0..count).map(one).collect()
        };
        let paragraphs = "<p>x".repeat(100_000);
        let long_link = format!("<p><a href={}>", "h".repeat(400_000));
        for (html, cause) in [
            ("<div/>".repeat(170_000), "512 deep"),
            ("<div><!-- </div> -->".repeat(50_000), "512 deep"),
            (
                format!("<p>{}{paragraphs}", numbered("<b id=#>", 400)),
                "unclosed",
            ),
            (long_link + &paragraphs, "unclosed"),
            (numbered("<body a#>", 70_000), "unclosed"),
            (
                format!("<p{}>", numbered(" a#", 140_000)),
                "2000 attributes",
            ),
            (
                format!("<!-- <a ' --></p{}>", numbered("/a#", 140_000)),
                "2000 attributes",
            ),
            (
                format!("<p {}>", numbered("a#='>'", 80_000)),
                "2000 attributes",
            ),
            (
                "<blockquote>".repeat(500) + &"<p>x".repeat(10_000),
                "too long",
            ),
            ("<code>".repeat(500) + &"`".repeat(100_000), "too long"),
        ] {
            let server = serving("text/html", html);
            let input = json!({"url": server.url()});
            harness().refuses("WebFetch", input, cause).await;
        }
    })
    .await;
}

#[tokio::test]
async fn a_table_keeps_every_cell_and_is_not_padded() {
    for (html, markdown) in [
        (
            "<caption>Sizes</caption><thead><tr><td><th>a|b<tr><th>c</thead>\
             <tr><th>row<td><p>one<p><b>two</b><td>more",
            "Sizes\n\n|  | a\\|b |  |\n|---|---|---|\n| c |\n| row | one **two** | more |",
        ),
        ("<tr><td><h1>Layout</h1><td><p>text", "# Layout\n\ntext"),
    ] {
        assert_eq!(body("text/html", format!("<table>{html}")).await, markdown);
    }
}

#[tokio::test]
async fn markdown_is_no_longer_than_a_body_may_be() {
    in_bounded_memory(MEGABYTES, async {
        let markdown = body(
            "text/html",
            "<blockquote>".repeat(30) + &"<p>a".repeat(10_000),
        )
        .await;
        assert_eq!(
            markdown.strip_suffix("\n[page cut]").map(str::len),
            Some(1 << 20)
        );
    })
    .await;
}

#[tokio::test]
async fn an_endless_body_is_read_to_one_mebibyte() {
    in_bounded_memory(MEGABYTES, async {
        let server = Server::start(|_| {
            Response::streamed("text/plain", |stream| {
                loop {
                    stream.write_all(&[b'x'; 4096])?;
                }
            })
        });
        let text = harness()
            .text("WebFetch", json!({"url": server.url()}))
            .await;
        let (head, body) = text.split_once("\n\n").unwrap();
        assert!(
            head.ends_with("Length: 1048576 bytes (cut: the rest was not read)"),
            "{head}"
        );
        assert_eq!(body.len(), 1 << 20);
    })
    .await;
}

#[tokio::test]
async fn other_types_and_statuses_are_errors() {
    let picture = serving("image/png", "x");
    harness()
        .refuses("WebFetch", json!({"url": picture.url()}), "image/png")
        .await;
    let missing = Server::start(|_| Response::new(404, "text/html", "é".repeat(5000)));
    let message = harness()
        .refuses("WebFetch", json!({"url": missing.url()}), "404")
        .await;
    assert_eq!(
        message.split_once("Found: ").unwrap().1.chars().count(),
        500
    );
}

#[tokio::test]
async fn follows_five_redirects_and_no_more() {
    let server = Server::start(|request| match request.path[1..].parse::<u8>().unwrap() {
        0 => Response::new(200, "text/plain", "here"),
        left => Response::new(302, "text/plain", "").header("location", format!("/{}", left - 1)),
    });
    let text = harness()
        .text("WebFetch", json!({"url": format!("{}/5", server.url())}))
        .await;
    assert!(text.starts_with(&format!("URL: {}/0\n", server.url())) && text.ends_with("here"));
    harness()
        .refuses(
            "WebFetch",
            json!({"url": format!("{}/6", server.url())}),
            "5 redirects",
        )
        .await;
}

#[tokio::test]
async fn by_default_this_machine_is_out_of_reach_however_it_is_spelled() {
    let (server, harness) = (serving("text/plain", "private"), Harness::with(on_loopback));
    for host in [
        "127.0.0.1",
        "2130706433",
        "0x7f.1",
        "[::ffff:127.0.0.1]",
        "localhost",
        "a.localhost",
        "pages.test",
    ] {
        harness
            .refuses("WebFetch", at(&server, host), "not on the public internet")
            .await;
    }
    assert_eq!(server.requests().len(), 0);
}

#[tokio::test]
async fn every_hop_is_judged() {
    let target = serving("text/plain", "reached");
    for (url, cause) in [
        (target.url().replace("http:", "ftp:"), "only http and https"),
        (target.url().replace("//", "//me:pw@"), "password"),
    ] {
        harness()
            .refuses("WebFetch", json!({"url": url}), cause)
            .await;
        let first =
            Server::start(move |_| Response::new(301, "text/plain", "").header("location", &url));
        harness()
            .refuses("WebFetch", json!({"url": first.url()}), cause)
            .await;
    }
    assert_eq!(target.requests().len(), 0);
}

#[tokio::test]
async fn a_name_is_resolved_once_and_that_address_is_used() {
    let (server, asked) = (
        serving("text/plain", "reached"),
        Arc::new(Mutex::new(Vec::new())),
    );
    let names = Arc::clone(&asked);
    let harness = Harness::with(|agent| {
        agent.allow_private_network(true).dns_resolver(move |name| {
            names.lock().unwrap().push(name);
            async { Ok(vec![Ipv4Addr::LOCALHOST.into()]) }
        })
    });
    assert!(
        harness
            .text("WebFetch", at(&server, "pages.test"))
            .await
            .ends_with("reached")
    );
    assert_eq!(*asked.lock().unwrap(), ["pages.test"]);
    assert!(
        server.requests()[0]
            .header("host")
            .unwrap()
            .starts_with("pages.test:")
    );
    let failing =
        Harness::with(|agent| agent.dns_resolver(|_| async { Err("no such name".into()) }));
    failing
        .refuses(
            "WebFetch",
            at(&server, "pages.test"),
            "cannot look up pages.test: no such name",
        )
        .await;
}

#[test]
fn the_proxy_variables_are_not_obeyed() {
    let proxy = serving("text/plain", "proxied");
    let test = "tools::web::a_name_is_resolved_once_and_that_address_is_used";
    super::passes_alone(test, "http_proxy", &proxy.url());
    assert_eq!(proxy.requests().len(), 0);
}

#[tokio::test]
async fn a_url_must_be_whole() {
    harness()
        .refuses("WebFetch", json!({"url": "/page"}), "give a whole URL")
        .await;
}

#[tokio::test]
async fn many_words_in_a_value_a_script_or_a_comment_are_no_attributes() {
    let words = "M 1 2 ".repeat(5000);
    let html = format!("<script>a<b {words}</script><!-- {words} --><p data-path=\"{words}\">text");
    assert_eq!(body("text/html", html).await, "text");
}
