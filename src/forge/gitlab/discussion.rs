//! What has been said on a merge request: in threads, in single comments, and by its reviewers.

use jiff::Timestamp;
use serde::Deserialize;

use super::api::Api;
use super::members::{Members, User};
use super::merge_request::MergeRequest;
use crate::forge::error::ForgeError;
use crate::forge::model::{ChangeRequest, Comment, Part, PullRequest, Reviewed, Thread};
use crate::forge::shortfall::Shortfall;

/// How the notes start that GitLab itself writes when a thread's lines change, and for a verdict.
const OUTDATED: &str = "changed this ";
const REQUESTED_CHANGES: &str = "requested changes";

#[derive(Deserialize)]
struct Discussion {
    id: String,
    #[serde(default)]
    notes: Vec<Note>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
#[allow(clippy::struct_excessive_bools, reason = "they are GitLab's fields")]
struct Note {
    id: u64,
    author: User,
    body: String,
    created_at: Timestamp,
    system: bool,
    resolvable: bool,
    resolved: bool,
    confidential: bool,
    internal: bool,
    position: Position,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Position {
    new_path: Option<String>,
    old_path: Option<String>,
    new_line: Option<u64>,
    old_line: Option<u64>,
}

#[derive(Deserialize)]
struct Reviewer {
    user: User,
    #[serde(default)]
    state: String,
}

impl Note {
    /// Whether a person wrote it, for everyone to read.
    fn is_public(&self) -> bool {
        !self.system && !self.confidential && !self.internal
    }

    fn is_record_of(&self, event: &str) -> bool {
        self.system && self.body.starts_with(event)
    }
}

pub struct Reader<'a> {
    pub api: &'a Api<'a>,
    pub members: &'a Members,
    pub request: &'a MergeRequest,
    pub committed_at: Timestamp,
    pub shortfall: &'a mut Shortfall,
}

impl Reader<'_> {
    /// What was read before an error stays in `pull`.
    pub fn read_into(&mut self, pull: &mut PullRequest) -> Result<(), ForgeError> {
        let path = self.request.path();
        let discussions: Vec<Discussion> = self.api.list(
            &format!("{path}/discussions"),
            Part::PullRequest,
            self.shortfall,
        )?;
        for discussion in &discussions {
            let notes = &discussion.notes;
            // A reply to an internal note is internal too.
            if notes
                .first()
                .is_some_and(|note| note.confidential || note.internal)
            {
                continue;
            }
            let public: Vec<&Note> = notes.iter().filter(|note| note.is_public()).collect();
            if public.iter().any(|note| note.resolvable) {
                pull.threads.extend(self.open_thread(discussion, &public)?);
                continue;
            }
            // Each author may cost a request.
            for note in public {
                if note.created_at >= self.committed_at {
                    pull.comments.push(self.comment(note)?);
                }
            }
        }
        let reviewers: Vec<Reviewer> = self.api.list(
            &format!("{path}/reviewers"),
            Part::PullRequest,
            self.shortfall,
        )?;
        for reviewer in reviewers {
            if reviewer.state == "requested_changes" {
                let request = self.change_request(&reviewer.user, &discussions)?;
                pull.change_requests.push(request);
            }
        }
        Ok(())
    }

    fn open_thread(
        &mut self,
        discussion: &Discussion,
        notes: &[&Note],
    ) -> Result<Option<Thread>, ForgeError> {
        let is_open = notes.iter().any(|note| note.resolvable && !note.resolved);
        let Some((first, replies)) = notes.split_first().filter(|_| is_open) else {
            return Ok(None);
        };
        let position = &first.position;
        let opening = self.comment(first)?;
        let replies = replies.iter().map(|note| self.comment(note));
        Ok(Some(Thread {
            id: discussion.id.clone(),
            path: position.new_path.clone().or(position.old_path.clone()),
            line: position.new_line.or(position.old_line),
            is_resolved: false,
            is_outdated: discussion
                .notes
                .iter()
                .any(|note| note.is_record_of(OUTDATED)),
            opening,
            replies: replies.collect::<Result<_, _>>()?,
        }))
    }

    /// A verdict has neither a text nor a commit. Only GitLab's own note of it has a time.
    fn change_request(
        &mut self,
        reviewer: &User,
        discussions: &[Discussion],
    ) -> Result<ChangeRequest, ForgeError> {
        let notes = discussions.iter().flat_map(|discussion| &discussion.notes);
        let record = notes
            .filter(|note| note.author.id == reviewer.id && note.is_record_of(REQUESTED_CHANGES))
            .max_by_key(|note| note.id);
        let Self { request, .. } = self;
        let id = format!(
            "{}/reviewers/{}/{}",
            request.path(),
            reviewer.id,
            record.map_or(0, |note| note.id)
        );
        let created_at = record.map(|note| note.created_at);
        Ok(ChangeRequest {
            reviewed: match created_at {
                Some(time) if time < self.committed_at => Reviewed::Earlier,
                _ => Reviewed::Unstated,
            },
            review: Comment {
                id,
                url: request.web_url.clone(),
                author: self.members.author(
                    self.api,
                    request.project_id,
                    reviewer,
                    self.shortfall,
                )?,
                body: String::new(),
                created_at: created_at.unwrap_or_default(),
            },
        })
    }

    fn comment(&mut self, note: &Note) -> Result<Comment, ForgeError> {
        let project = self.request.project_id;
        Ok(Comment {
            id: format!("note_{}", note.id),
            url: format!("{}#note_{}", self.request.web_url, note.id),
            author: self
                .members
                .author(self.api, project, &note.author, self.shortfall)?,
            body: note.body.clone(),
            created_at: note.created_at,
        })
    }
}
