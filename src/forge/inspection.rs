//! The doctor's rows for a forge that is asked one REST resource at a time.

use super::error::ForgeError;
use super::model::{Loss, Reading};
use super::rest::Rest;

pub struct Inspection<'a> {
    forge: &'static str,
    rest: &'a Rest<'a>,
    pub readings: Vec<Reading>,
}

impl<'a> Inspection<'a> {
    pub fn new(forge: &'static str, rest: &'a Rest<'a>) -> Self {
        Self {
            forge,
            rest,
            readings: Vec::new(),
        }
    }

    pub fn add(&mut self, field: &'static str, found: Result<String, ForgeError>, loss: Loss) {
        self.readings
            .push(Reading::new(self.forge, field, found, loss));
    }

    pub fn get(&mut self, field: &'static str, path: &str, loss: Loss) {
        self.add(field, self.rest.describe(path), loss);
    }

    /// For an answer that further requests build on.
    pub fn keep<T>(
        &mut self,
        field: &'static str,
        found: Result<T, ForgeError>,
        loss: Loss,
    ) -> Option<T> {
        let detail = found.as_ref().map(|_| "read".to_owned());
        self.add(field, detail.map_err(Clone::clone), loss);
        found.ok()
    }

    pub fn log(&mut self, field: &'static str, log: Result<String, ForgeError>, loss: Loss) {
        self.add(
            field,
            log.map(|log| format!("read: bytes {}", log.len())),
            loss,
        );
    }

    pub fn skip(&mut self, field: &'static str, why: &str) {
        self.readings.push(Reading {
            field,
            detail: format!("not tried: {why}"),
            loss: None,
        });
    }
}
