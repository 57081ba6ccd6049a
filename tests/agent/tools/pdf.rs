//! Read on PDFs.

use serde_json::json;

use super::read::shown;
use super::{Harness, in_bounded_memory};
use crate::support::pdf::{deflate, pdf, pdf_of_streams, printing, stream};

const MEGABYTES: usize = 400;

#[tokio::test]
async fn a_pdf_is_counted_in_pages() {
    let pages: Vec<_> = (1..=52)
        .map(|page| printing(&format!("Words {page}")))
        .collect();
    let file = pdf(&pages);
    assert_eq!(
        shown(&file, Some(2), Some(1)).await,
        "--- Page 2 ---\nWords 2\n[Showing pages 2-2 of 52. Go on with offset 3.]"
    );
    let start = shown(&file, None, None).await;
    assert!(start.ends_with("Words 50\n[Showing pages 1-50 of 52. Go on with offset 51.]"));
}

#[tokio::test]
async fn a_bad_page_costs_no_other() {
    let pages = ["/Loop Do", "BT /Missing 12 Tf (x) Tj ET", "", "/Stamp Do"].map(String::from);
    assert_eq!(
        shown(pdf(&pages), None, None).await,
        "--- Page 1 ---\n[This page cannot be read.]\n--- Page 2 ---\n[This page cannot be read.]\n\
         --- Page 3 ---\n[This page has no text. It may be a scan.]\n--- Page 4 ---\nStamped\n"
    );
    let harness = Harness::new();
    harness.sandbox.write("torn.pdf", "%PDF-1.4\n1 0 obj");
    harness
        .refuses("Read", json!({"file_path": "$W/torn.pdf"}), "damaged")
        .await;
}

#[tokio::test]
async fn a_map_of_30_megabytes_gives_its_labels_and_a_page_of_too_much_text_says_so() {
    in_bounded_memory(MEGABYTES, async {
        let shapes = "q 1 0 0 1 5 5 cm 0 0 m 9 9 l 5 0 l f Q\n".repeat(800_000);
        let pages = [shapes + &printing("Harbour"), printing("x").repeat(200_000)];
        let packed = pages.map(|page| stream("/Filter /FlateDecode", deflate(page.as_bytes(), 1)));
        assert_eq!(
            shown(pdf_of_streams(packed.into()), None, None).await,
            "--- Page 1 ---\nHarbour\n--- Page 2 ---\n[This page holds too much to be read.]\n"
        );
    })
    .await;
}

#[tokio::test]
async fn a_small_file_that_unpacks_to_too_much_is_refused() {
    in_bounded_memory(MEGABYTES, async {
        let once = deflate(&vec![b' '; 1 << 20], 70);
        let twice = deflate(&once, 1);
        let mut lzw = weezl::encode::Encoder::with_tiff_size_switch(weezl::BitOrder::Msb, 8);
        for bomb in [
            stream("/Filter /FlateDecode", &once),
            stream("/Filter [/FlateDecode /FlateDecode]", &twice),
            stream(
                "/Filter [/LZWDecode /FlateDecode]",
                lzw.encode(&once).unwrap(),
            ),
            stream(
                "/Type /ObjStm /N 1 /First 4 /Filter [/FlateDecode /FlateDecode]",
                &twice,
            ),
        ] {
            let harness = Harness::new();
            harness
                .sandbox
                .write("bomb.pdf", pdf_of_streams(vec![bomb]));
            harness
                .refuses(
                    "Read",
                    json!({"file_path": "$W/bomb.pdf"}),
                    "unpacks to too much",
                )
                .await;
        }
    })
    .await;
}
