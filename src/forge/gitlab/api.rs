//! GitLab's lists, which come in pages, and its logs.

use std::fmt::Display;

use serde::de::DeserializeOwned;

use super::trace::ERROR_MARK;
use crate::forge::error::ForgeError;
use crate::forge::json;
use crate::forge::model::Part;
use crate::forge::rest::{Rest, with_parameters};
use crate::forge::shortfall::Shortfall;
use crate::forge::transport::header;

const PAGE_SIZE: usize = 100;
const MAX_PAGES: usize = 20;

pub struct Api<'a> {
    pub rest: Rest<'a>,
}

impl<'a> Api<'a> {
    pub fn new(rest: Rest<'a>) -> Self {
        Self { rest }
    }

    pub fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, ForgeError> {
        self.rest.get(path)
    }

    /// A job's log, up to the runner's verdict.
    pub fn trace(&self, project: impl Display, job: u64) -> Result<String, ForgeError> {
        let path = format!("projects/{project}/jobs/{job}/trace");
        self.rest.log(&path, ERROR_MARK)
    }

    /// Fails only if the first page does. What a later one leaves out is a gap in `part`.
    pub fn list<T: DeserializeOwned>(
        &self,
        path: &str,
        part: Part,
        shortfall: &mut Shortfall,
    ) -> Result<Vec<T>, ForgeError> {
        let (mut items, mut has_more) = self.page(path, 1)?;
        for number in 2..=MAX_PAGES {
            if !has_more {
                break;
            }
            let Some(next) = shortfall.or_gap(part, self.page(path, number))? else {
                return Ok(items);
            };
            items.extend(next.0);
            has_more = next.1;
        }
        if has_more {
            shortfall.add_long_list(part, MAX_PAGES * PAGE_SIZE);
        }
        Ok(items)
    }

    /// Also returns whether another follows.
    pub fn page<T: DeserializeOwned>(
        &self,
        path: &str,
        number: usize,
    ) -> Result<(Vec<T>, bool), ForgeError> {
        let path = with_parameters(path, &format!("per_page={PAGE_SIZE}&page={number}"));
        let (page, headers) = self.rest.get_with_headers(&path)?;
        let items: Vec<T> = json::convert(page)?;
        // A page may be short and yet not the last, since what the token may not see is taken out.
        let has_more = match header(&headers, "x-next-page") {
            Some(next) => !next.is_empty(),
            None => items.len() == PAGE_SIZE,
        };
        Ok((items, has_more))
    }
}
