//! What a call gives back, before it takes the shape of a protocol.

use deskrein_core::{Code, Delivery, Error};

/// An encoded picture.
#[derive(Clone)]
pub struct Image {
    pub bytes: Vec<u8>,
    /// `image/png`, `image/jpeg`, …
    pub mime: &'static str,
}

#[derive(Clone)]
enum Ending {
    Plain,
    Delivered(Delivery),
    Failed(Error),
}

/// Text, pictures, and how the call ended.
#[derive(Clone)]
pub struct Reply {
    pub text: String,
    pub images: Vec<Image>,
    ending: Ending,
    /// Whether the first line is JSON, which programs expect in a block of its own.
    pub json_first: bool,
}

impl Reply {
    /// The bytes of text that a result keeps under by default: about 10,000 tokens. A tool that has
    /// more cuts it and says how to get the rest.
    pub const TEXT_LIMIT: usize = 28_000;

    pub fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), images: Vec::new(), ending: Ending::Plain, json_first: false }
    }

    /// A failed call, whose text is the error's message.
    pub fn failure(mut error: Error) -> Self {
        let text = std::mem::take(&mut error.message);
        Self { text, images: Vec::new(), ending: Ending::Failed(error), json_first: false }
    }

    #[must_use]
    pub fn with_image(mut self, image: Image) -> Self {
        self.images.push(image);
        self
    }

    /// Ends the text with a disposition line.
    #[must_use]
    pub fn delivered(self, delivery: Delivery) -> Self {
        Self { ending: Ending::Delivered(delivery), ..self }
    }

    /// [`Reply::delivered`], unless the reply already says how it ended.
    #[must_use]
    pub fn or_delivered(self, delivery: Delivery) -> Self {
        if matches!(self.ending, Ending::Plain) { self.delivered(delivery) } else { self }
    }

    pub fn is_failure(&self) -> bool {
        self.error_code().is_some()
    }

    pub fn error_code(&self) -> Option<Code> {
        match &self.ending {
            Ending::Failed(error) => Some(error.code),
            _ => None,
        }
    }

    /// How far its input got, if it says.
    pub fn delivery(&self) -> Option<Delivery> {
        match &self.ending {
            Ending::Plain => None,
            Ending::Delivered(delivery) => Some(*delivery),
            Ending::Failed(error) => Some(error.delivery),
        }
    }

    /// The text with its trailer line.
    pub fn render(&self) -> String {
        let trailer = match &self.ending {
            Ending::Plain => return self.text.clone(),
            Ending::Delivered(delivery) => delivery.trailer(),
            Ending::Failed(error) => error.trailer(),
        };
        let gap = if self.text.ends_with('\n') { "" } else { "\n" };
        format!("{}{gap}{trailer}", self.text)
    }
}
