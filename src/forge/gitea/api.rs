//! The server's lists, which come in pages.

use serde::de::DeserializeOwned;

use crate::forge::error::ForgeError;
use crate::forge::json;
use crate::forge::model::Part;
use crate::forge::rest::{Rest, with_parameters};
use crate::forge::server::Server;
use crate::forge::shortfall::Shortfall;
use crate::forge::transport::header;

/// A server may be set to give fewer.
const PAGE_SIZE: usize = 50;
const MAX_PAGES: usize = 40;

pub struct Api<'a> {
    pub rest: Rest<'a>,
    pub server: Server,
}

/// One page of a list, which some answers wrap in an object.
pub trait Page: DeserializeOwned {
    type Item;

    fn into_items(self) -> Vec<Self::Item>;
}

impl<T: DeserializeOwned> Page for Vec<T> {
    type Item = T;

    fn into_items(self) -> Self {
        self
    }
}

impl<'a> Api<'a> {
    pub fn new(rest: Rest<'a>, server: Server) -> Self {
        Self { rest, server }
    }

    pub fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, ForgeError> {
        self.rest.get(path)
    }

    /// Reads pages up to the one on which an item `is_last` that is wanted. Fails only if the first
    /// page does. What a later one leaves out is a gap in `part`.
    pub fn list_until<P: Page>(
        &self,
        path: &str,
        is_last: impl Fn(&P::Item) -> bool,
        part: Part,
        shortfall: &mut Shortfall,
    ) -> Result<Vec<P::Item>, ForgeError> {
        let mut items = Vec::new();
        for number in 1..=MAX_PAGES {
            let page = match self.page::<P>(path, number) {
                Err(error) if number == 1 => return Err(error),
                page => shortfall.or_gap(part, page)?,
            };
            let (page, total) = page.unwrap_or_default();
            // The total also counts what the token may not see.
            let is_over = page.is_empty() || page.iter().any(&is_last);
            items.extend(page);
            if is_over || total.is_some_and(|total| items.len() >= total) {
                return Ok(items);
            }
        }
        shortfall.add_long_list(part, items.len());
        Ok(items)
    }

    pub fn list<P: Page>(
        &self,
        path: &str,
        part: Part,
        shortfall: &mut Shortfall,
    ) -> Result<Vec<P::Item>, ForgeError> {
        self.list_until::<P>(path, |_| false, part, shortfall)
    }

    /// Also returns the length of the whole list. The `total_count` in a body is of one page.
    pub fn page<P: Page>(
        &self,
        path: &str,
        number: usize,
    ) -> Result<(Vec<P::Item>, Option<usize>), ForgeError> {
        let path = with_parameters(path, &format!("limit={PAGE_SIZE}&page={number}"));
        let (page, headers) = self.rest.get_with_headers(&path)?;
        let total = header(&headers, "x-total-count").and_then(|total| total.parse().ok());
        Ok((json::convert::<P>(page)?.into_items(), total))
    }
}
