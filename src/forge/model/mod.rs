//! What a forge knows, in terms that fit every forge. These types are plain data, and do no I/O.
//!
//! A "pull request" is whatever the forge calls a proposed change. Every `String` here may be a
//! stranger's text.

mod ci;
mod pull_request;
mod status;
mod terms;
mod waiting;

pub use ci::{Annotation, Base, CheckState, Ci, CiCheck, Failure, JobLog, Locator, Silence};
pub use pull_request::{
    Author, ChangeRequest, ClosedPullRequest, Comment, Mergeability, PullRequest, Thread,
};
pub use status::{ChangeStatus, Gap, Issue, Part, ProjectBranch, Query, TestMerge};
pub use terms::Terms;
pub use waiting::{Pending, Quota, Usage};
