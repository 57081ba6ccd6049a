//! What the tests of every area share: a throwaway machine, and the fakes that run on loopback.

#![allow(dead_code)] // Each test crate uses its own part.

pub mod advice;
pub mod build;
pub mod chat;
pub mod contract;
pub mod gitea;
pub mod github;
pub mod gitlab;
pub mod headless;
pub mod hook;
pub mod http;
pub mod maestri;
pub mod model;
pub mod pdf;
pub mod process;
pub mod release;
pub mod report;
pub mod sandbox;
pub mod story;
pub mod tasks;
pub mod transcript;
