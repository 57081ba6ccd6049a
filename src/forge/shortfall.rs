//! What is missing from an answer, and why.

use super::error::ForgeError;
use super::model::{Gap, Omission, Part};

#[derive(Debug)]
pub struct Shortfall {
    forge: &'static str,
    pub gaps: Vec<Gap>,
    pub omissions: Vec<Omission>,
}

impl Shortfall {
    pub fn new(forge: &'static str) -> Self {
        Self {
            forge,
            gaps: Vec::new(),
            omissions: Vec::new(),
        }
    }

    /// The first cause for each part is enough.
    pub fn add_gap(&mut self, part: Part, cause: &str) {
        if self.gaps.iter().all(|gap| gap.part != part) {
            let cause = cause.to_owned();
            self.gaps.push(Gap {
                part,
                cause,
                may_pass: false,
            });
        }
    }

    /// For a further request that failed. A refusal leaves no gap, since it would never close.
    pub fn add_outage(&mut self, part: Part, error: &ForgeError) {
        let is_known = |gap: &Gap| gap.part == part && gap.may_pass;
        if error.is_transient() && !self.gaps.iter().any(is_known) {
            self.gaps.push(Gap {
                part,
                cause: error.message(self.forge),
                may_pass: true,
            });
        }
    }

    pub fn add_omission(&mut self, what: &'static str, cause: String) {
        if self.omissions.iter().all(|omission| omission.what != what) {
            self.omissions.push(Omission { what, cause });
        }
    }

    pub fn add_long_list(&mut self, part: Part, limit: usize) {
        self.add_gap(
            part,
            &format!("a list has over {limit} entries, and the rest were not read"),
        );
    }

    /// For a branch that has more than one pull request open.
    pub fn add_older(&mut self, what: &'static str) {
        self.add_omission(what, "Maestro reads only the newest.".to_owned());
    }

    /// `found`, for a caller that has no way to say that a part of it is missing.
    pub fn if_whole<T>(self, found: T) -> Result<T, ForgeError> {
        match self.gaps.into_iter().next() {
            Some(gap) => Err(ForgeError::Malformed(gap.cause)),
            None => Ok(found),
        }
    }

    /// What a request for `part` gave. If it failed, that leaves a gap, and the rest of the answer
    /// still counts. Fails only if no further request is to be made.
    pub fn or_gap<T>(
        &mut self,
        part: Part,
        result: Result<T, ForgeError>,
    ) -> Result<Option<T>, ForgeError> {
        match result {
            Ok(found) => return Ok(Some(found)),
            Err(
                error @ (ForgeError::RateLimited(_)
                | ForgeError::Unauthorized { .. }
                | ForgeError::Cancelled),
            ) => return Err(error),
            Err(error) if error.is_transient() => self.add_outage(part, &error),
            Err(error) => self.add_gap(part, &error.message(self.forge)),
        }
        Ok(None)
    }

    /// The same for something that can be done without: a refusal costs only a note about `what`.
    pub fn or_omission<T>(
        &mut self,
        part: Part,
        what: &'static str,
        result: Result<T, ForgeError>,
    ) -> Result<Option<T>, ForgeError> {
        match result {
            Err(error @ ForgeError::Status(403 | 404, _)) => {
                self.add_omission(what, error.message(self.forge));
                Ok(None)
            }
            other => self.or_gap(part, other),
        }
    }
}
