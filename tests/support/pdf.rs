//! Writing small PDFs.

use std::io::Write;

use flate2::Compression;
use flate2::write::ZlibEncoder;

pub fn stream(keys: &str, body: impl AsRef<[u8]>) -> Vec<u8> {
    let body = body.as_ref();
    let head = format!("<< {keys} /Length {} >>\nstream\n", body.len());
    [head.as_bytes(), body, b"\nendstream"].concat()
}

pub fn deflate(piece: &[u8], times: usize) -> Vec<u8> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::fast());
    for _ in 0..times {
        encoder.write_all(piece).unwrap();
    }
    encoder.finish().unwrap()
}

pub fn pdf(pages: &[String]) -> Vec<u8> {
    pdf_of_streams(pages.iter().map(|page| stream("", page)).collect())
}

/// A file with a page for each stream.
pub fn pdf_of_streams(pages: Vec<Vec<u8>>) -> Vec<u8> {
    pdf_with_font_keys("", pages)
}

/// The streams are the objects 7, 9, 11 and so on.
pub fn pdf_with_font_keys(keys: &str, pages: Vec<Vec<u8>>) -> Vec<u8> {
    let kids: Vec<_> = (0..pages.len())
        .map(|page| format!("{} 0 R", 6 + 2 * page))
        .collect();
    let tree = format!(
        "<< /Type /Pages /Kids [{}] /Count {} /MediaBox [0 0 612 792] /Resources \
         << /Font << /F 3 0 R >> /XObject << /Loop 4 0 R /Stamp 5 0 R >> >> >>",
        kids.join(" "),
        pages.len()
    );
    let mut objects = vec![
        b"<< /Type /Catalog /Pages 2 0 R >>".to_vec(),
        tree.into(),
        format!("<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica {keys} >>").into(),
        stream("/Subtype /Form", "/Loop Do"),
        stream("/Subtype /Form", printing("Stamped")),
    ];
    for page in pages {
        let contents = objects.len() + 2;
        objects.push(format!("<< /Type /Page /Parent 2 0 R /Contents {contents} 0 R >>").into());
        objects.push(page);
    }
    let size = objects.len() + 1;
    let mut file = b"%PDF-1.4\n".to_vec();
    let mut table = format!("xref\n0 {size}\n0000000000 65535 f \n").into_bytes();
    for (number, object) in (1..).zip(objects) {
        writeln!(table, "{:010} 00000 n ", file.len()).unwrap();
        file.extend(
            [
                format!("{number} 0 obj\n").as_bytes(),
                &object,
                b"\nendobj\n",
            ]
            .concat(),
        );
    }
    writeln!(
        table,
        "trailer\n<< /Size {size} /Root 1 0 R >>\nstartxref\n{}\n%%EOF",
        file.len()
    )
    .unwrap();
    [file, table].concat()
}

pub fn printing(text: &str) -> String {
    format!("BT /F 12 Tf 72 720 Td ({text}) Tj ET")
}
