//! The questions that await the person, shown one at a time.

use std::time::{Duration, Instant};

use deskrein_core::backend::Prompt;

use super::arbiter::Peer;
use crate::wire::{About, Question};

/// How long a question waits. Most clients give up on a call after a minute.
const PATIENCE: Duration = Duration::from_secs(55);

pub(super) struct Asked {
    id: u64,
    pub peer: Peer,
    pub ticket: Option<u64>,
    pub question: Question,
    until: Instant,
}

#[derive(Default)]
pub(super) struct Questions {
    open: Vec<Asked>,
    count: u64,
}

impl Questions {
    /// Adds `question`, unless the same is being asked.
    pub fn add(&mut self, peer: Peer, ticket: Option<u64>, question: Question, now: Instant) {
        if ticket.is_some() || self.open.iter().all(|asked| asked.question.about != question.about)
        {
            self.count += 1;
            self.open.push(Asked { id: self.count, peer, ticket, question, until: now + PATIENCE });
        }
    }

    pub fn is_open(&self) -> bool {
        !self.open.is_empty()
    }

    pub fn prompt(&self) -> Option<Prompt> {
        let Asked { id, question: Question { title, detail, .. }, .. } = self.open.first()?;
        Some(Prompt { id: *id, title: title.clone(), detail: detail.clone() })
    }

    pub fn take(&mut self, id: u64) -> Option<Asked> {
        self.open.extract_if(.., |asked| asked.id == id).next()
    }

    pub fn drop_where(&mut self, which: impl Fn(Peer, &About) -> bool) {
        self.open.retain(|asked| !which(asked.peer, &asked.question.about));
    }

    pub fn expired(&self, now: Instant) -> Option<u64> {
        self.open.first().filter(|asked| now >= asked.until).map(|asked| asked.id)
    }

    pub fn next_time(&self) -> Option<Instant> {
        self.open.first().map(|asked| asked.until)
    }
}
