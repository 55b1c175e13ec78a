//! Asking the client's model for text in the middle of a call.

#![expect(deprecated, reason = "the protocol is retiring sampling, but clients still offer it")]

use std::time::Duration;

use rmcp::RoleServer;
use rmcp::model::{CreateMessageRequestParams, SamplingMessage};
use rmcp::service::RequestContext;
use tokio::runtime::Handle;

/// Clients give up on a call after about a minute, and the tool still has to answer.
const PATIENCE: Duration = Duration::from_secs(35);

/// The way from a tool's thread back to the client of its call.
pub struct Sampler {
    context: RequestContext<RoleServer>,
    runtime: Handle,
}

impl Sampler {
    /// `None` unless the client offers sampling.
    pub fn of(context: &RequestContext<RoleServer>) -> Option<Self> {
        context.client_capabilities()?.sampling.as_ref()?;
        Some(Self { context: context.clone(), runtime: Handle::current() })
    }

    /// The model's text, unless the client declines, is too slow or cancels the call.
    pub fn ask(&self, instructions: String, message: String, most_tokens: u32) -> Option<String> {
        let messages = vec![SamplingMessage::user_text(message)];
        let request =
            CreateMessageRequestParams::new(messages, most_tokens).with_system_prompt(instructions);
        let answer = self.runtime.block_on(async {
            let asking = tokio::time::timeout(PATIENCE, self.context.peer.create_message(request));
            self.context.ct.run_until_cancelled(asking).await?.ok()?.ok()
        })?;
        let blocks = answer.message.content.into_vec();
        Some(blocks.iter().filter_map(|block| Some(block.as_text()?.text.as_str())).collect())
    }
}
