//! Tells a client when the person takes control and when agents may go on, as log messages.
#![allow(deprecated)]

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use deskrein_control::Gate;
use deskrein_core::backend::Subscription;
use parking_lot::Mutex;
use rmcp::model::{LoggingLevel, LoggingMessageNotificationParam};
use rmcp::{Peer, RoleServer};

/// How many notices wait for a client that does not read. Later ones are dropped.
const BACKLOG: usize = 16;

/// One client's notices. They end with the client.
#[derive(Default)]
pub struct Notices {
    subscription: Mutex<Option<Subscription>>,
    muted: Arc<AtomicBool>,
}

impl Notices {
    pub fn send_to(&self, peer: Peer<RoleServer>, gate: &Gate) {
        let (sender, mut queue) = tokio::sync::mpsc::channel(BACKLOG);
        let muted = self.muted.clone();
        *self.subscription.lock() = Some(gate.on_change(move |notice| {
            if !muted.load(Ordering::Relaxed) {
                let _ = sender.try_send(notice);
            }
        }));
        tokio::spawn(async move {
            while let Some(notice) = queue.recv().await {
                let message = LoggingMessageNotificationParam::new(LoggingLevel::Notice, notice);
                let _ = peer.notify_logging_message(message.with_logger("deskrein.control")).await;
            }
        });
    }

    pub fn set_level(&self, least: LoggingLevel) {
        let wanted =
            matches!(least, LoggingLevel::Debug | LoggingLevel::Info | LoggingLevel::Notice);
        self.muted.store(!wanted, Ordering::Relaxed);
    }
}
