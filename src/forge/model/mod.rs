//! What a forge knows, in terms that fit every forge. These types are plain data, and do no I/O.
//!
//! A "pull request" is whatever the forge calls a proposed change. Every `String` here may be a
//! stranger's text.

mod checkout;
mod ci;
mod pull_request;
mod reading;
mod status;
mod terms;
mod waiting;

pub use checkout::{Checkout, File};
pub use ci::{Annotation, Base, CheckState, Ci, CiCheck, Failure, JobLog, Locator, Silence};
pub use pull_request::{
    Author, ChangeRequest, ClosedPullRequest, Comment, Dequeued, Mergeability, PullRequest,
    Reviewed, Thread,
};
pub use reading::{Loss, Reading};
pub use status::{ChangeStatus, Gap, Issue, Omission, Part, ProjectBranch, Query, TestMerge};
pub use terms::Terms;
pub use waiting::{Awaited, Pending, Probe, Quota, Usage};
