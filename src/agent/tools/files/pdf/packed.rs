//! How large a PDF's streams are when unpacked, learnt without unpacking more than the limit.

use std::io::Read;
use std::sync::LazyLock;

use flate2::read::{DeflateDecoder, ZlibDecoder};
use memchr::memmem;
use pdf_extract::{Dictionary, Document, Object, Stream};
use regex::bytes::Regex;

use crate::Cancel;

pub const MAX_STREAM_BYTES: usize = 64 << 20;
const MAX_TOTAL_BYTES: usize = 512 << 20;
/// The packed tables and objects, which take some thirty times as much memory once parsed.
const MAX_STRUCTURE_BYTES: usize = 24 << 20;
/// How far before a stream its dictionary is looked for.
const MAX_DICTIONARY_BYTES: usize = 4096;

const TOO_LARGE: &str = "the PDF unpacks to too much: its limits are 24 MiB of objects, \
    64 MiB for a stream and 512 MiB in all. Try pdftotext on it, with Bash";

/// Checks the streams that the parser unpacks as it loads `file`.
pub fn check_structure(file: &[u8]) -> Result<(), &'static str> {
    static FILTER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("(?:Flate|LZW|ASCII85)Decode").expect("it is valid"));
    let (mut room, mut previous) = (MAX_STRUCTURE_BYTES, 0);
    for at in memmem::find_iter(file, b"stream") {
        let dictionary = &file[previous.max(at.saturating_sub(MAX_DICTIONARY_BYTES))..at];
        previous = at;
        let names = |kind: &[u8]| memmem::find(dictionary, kind).is_some();
        if file[..at].ends_with(b"end") || !(names(b"/ObjStm") || names(b"/XRef")) {
            continue;
        }
        let filters: Vec<_> = FILTER
            .find_iter(dictionary)
            .map(|name| name.as_bytes())
            .collect();
        // Each filter stops at the end of its own data.
        let data = file[at + b"stream".len()..].trim_ascii_start();
        room -= unpacked_size(data, &filters, room).ok_or(TOO_LARGE)?;
    }
    Ok(())
}

/// Checks the streams that the extractor may unpack: pages, forms, fonts and their maps.
pub fn check_streams(document: &Document, cancel: &Cancel) -> Result<(), &'static str> {
    let mut room = MAX_TOTAL_BYTES;
    for stream in document
        .objects
        .values()
        .filter_map(|object| object.as_stream().ok())
    {
        if cancel.is_cancelled() {
            return Err("interrupted");
        }
        let filters = stream.filters().unwrap_or_default();
        let limit = room.min(MAX_STREAM_BYTES);
        room -= unpacked_size(&stream.content, &filters, limit).ok_or(TOO_LARGE)?;
    }
    Ok(())
}

/// `None` if that is more than `limit` after any filter. It is 0 for data that is not packed.
fn unpacked_size(packed: &[u8], filters: &[&[u8]], limit: usize) -> Option<usize> {
    let mut data: Option<Vec<u8>> = None;
    for filter in filters {
        let input = data.as_deref().unwrap_or(packed);
        let output = match *filter {
            b"FlateDecode" => inflate(input, limit),
            b"LZWDecode" => expand_lzw(input, limit),
            b"ASCII85Decode" => decode_ascii85(input),
            _ => break,
        };
        if output.len() > limit {
            return None;
        }
        data = Some(output);
    }
    Some(data.map_or(0, |data| data.len()))
}

/// What comes before an error counts, and so does data with a wrong header: the parser takes both.
fn inflate(input: &[u8], limit: usize) -> Vec<u8> {
    let (mut output, most) = (Vec::new(), limit as u64 + 1);
    let _ = ZlibDecoder::new(input).take(most).read_to_end(&mut output);
    if output.is_empty() {
        let headless = input.get(2..).unwrap_or_default();
        let _ = DeflateDecoder::new(headless)
            .take(most)
            .read_to_end(&mut output);
    }
    output
}

fn expand_lzw(input: &[u8], limit: usize) -> Vec<u8> {
    let mut decoder = weezl::decode::Decoder::with_tiff_size_switch(weezl::BitOrder::Msb, 8);
    // Memory that is never written to costs nothing.
    let mut output = vec![0; limit + 1];
    let written = decoder
        .into_stream(&mut output[..])
        .decode_all(input)
        .bytes_written;
    output.truncate(written);
    output
}

/// It grows fourfold at most, so the parser's own decoder is safe.
fn decode_ascii85(input: &[u8]) -> Vec<u8> {
    let end = memmem::find(input, b"~>").map_or(input.len(), |at| at + 2);
    let mut dictionary = Dictionary::new();
    dictionary.set("Filter", Object::Name(b"ASCII85Decode".to_vec()));
    let stream = Stream::new(dictionary, input[..end].to_vec());
    stream.decompressed_content().unwrap_or_default()
}
