//! Which of a conversation's images go into a request.
//!
//! One image that a server refuses would fail every later request of its session, so an image past
//! the server's limits is replaced by a few words.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::Request;
use crate::agent::{Block, Image};

/// How much of an image's Base64 is searched for its dimensions. A JPEG has them after its metadata.
const HEADER_BYTES: usize = 256 << 10;

/// What an API takes. Sizes are those of the Base64.
pub(super) struct ImageLimits {
    pub total_bytes: usize,
    pub count: usize,
    pub bytes: usize,
    /// The longest side, where that is limited.
    pub pixels: Option<usize>,
}

/// Follows one request from its first image to its last. The oldest are left out until the rest fit.
pub(super) struct ImageFilter {
    limits: ImageLimits,
    has_vision: bool,
    /// These two are about the acceptable images that are not written yet.
    remaining_bytes: usize,
    remaining_count: usize,
}

impl ImageFilter {
    pub fn new(request: Request<'_>, limits: ImageLimits) -> Self {
        let acceptable = || all_images(request).filter(|image| limits.accepts(image));
        Self {
            has_vision: request.model.vision,
            remaining_bytes: acceptable().map(|image| image.data.len()).sum(),
            remaining_count: acceptable().count(),
            limits,
        }
    }

    /// Fails with the text to send in place of the image.
    pub fn admit(&mut self, image: &Image) -> Result<(), &'static str> {
        if !self.has_vision {
            return Err("[An image, which this model cannot see.]");
        }
        if !self.limits.accepts(image) {
            return Err("[An image that is too large for this model. Scale it down to see it.]");
        }
        let fits = self.remaining_bytes <= self.limits.total_bytes
            && self.remaining_count <= self.limits.count;
        self.remaining_bytes = self.remaining_bytes.saturating_sub(image.data.len());
        self.remaining_count = self.remaining_count.saturating_sub(1);
        if fits {
            Ok(())
        } else {
            Err("[An earlier image, left out to make room.]")
        }
    }
}

impl ImageLimits {
    fn accepts(&self, image: &Image) -> bool {
        image.data.len() <= self.bytes && self.pixels.is_none_or(|most| longest_side(image) <= most)
    }
}

pub(super) fn all_images(request: Request<'_>) -> impl Iterator<Item = &Image> {
    let messages = request.messages.iter();
    messages.flat_map(|message| images_in(&message.content))
}

/// A message's own images, and those in its results.
pub(super) fn images_in(blocks: &[Block]) -> impl Iterator<Item = &Image> {
    let flat = blocks.iter().flat_map(|block| match block {
        Block::ToolResult { content, .. } => content.as_slice(),
        other => std::slice::from_ref(other),
    });
    flat.filter_map(|block| match block {
        Block::Image { source } => Some(source),
        _ => None,
    })
}

/// In pixels. It is 0 if the image does not say.
pub(super) fn longest_side(image: &Image) -> usize {
    let start = &image.data.as_bytes()[..image.data.len().min(HEADER_BYTES)];
    let header = BASE64_STANDARD.decode(start).unwrap_or_default();
    imagesize::blob_size(&header).map_or(0, |size| size.width.max(size.height))
}

pub(super) fn data_url(image: &Image) -> String {
    format!("data:{};base64,{}", image.media_type, image.data)
}
