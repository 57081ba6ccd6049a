//! PDFs are read in a second process.

use serde_json::json;

use crate::support::chat::Turn;
use crate::support::pdf::{pdf, pdf_with_font_keys, printing, stream};
use crate::support::sandbox::Sandbox;
use crate::{Job, assert_has};

#[test]
fn a_pdf_that_exhausts_the_parser_is_a_tool_error_and_the_run_goes_on() {
    let sandbox = Sandbox::new().with_repo();
    let map = "1 beginbfrange <00000000> <0FFFFFFF> <00000041> endbfrange";
    let pages = vec![stream("", printing("x")), stream("", map)];
    let files = [
        sandbox.write("font.pdf", pdf_with_font_keys("/ToUnicode 9 0 R", pages)),
        sandbox.write("torn.pdf", "%PDF-1.4\n1 0 obj"),
        sandbox.write("good.pdf", pdf(&[printing("Harbour")])),
    ];
    let reads = files.map(|file| Turn::call("Read", json!({"file_path": file})));
    let job = Job::in_sandbox(sandbox, reads);
    job.exits(0, &["go"]);
    let results = job.api.results();
    assert_has(&results[0], "more than 512 MiB");
    assert_has(&results[1], "damaged");
    assert_has(&results[2], "--- Page 1 ---\nHarbour");
}
