//! Messages as the D-Bus specification lays them out: 16 fixed bytes, header fields, and a body.

use std::ops::Range;

use serde::Serialize;
use zbus::names::BusName;
use zbus::zvariant::serialized::{Context, Data};
use zbus::zvariant::{self, DynamicDeserialize, DynamicType, Endian, ObjectPath};

const FIXED: usize = 16;
const SERIAL: Range<usize> = 8..12;
/// The specification's limit.
const LONGEST: usize = 1 << 27;

const PATH: u8 = 1;
const INTERFACE: u8 = 2;
const MEMBER: u8 = 3;
const ERROR_NAME: u8 = 4;
const REPLY_SERIAL: u8 = 5;
const DESTINATION: u8 = 6;
const SENDER: u8 = 7;
const SIGNATURE: u8 = 8;

/// A method call that lacks only its serial number.
pub(in crate::atspi) struct Request {
    bytes: Vec<u8>,
    destination: Range<usize>,
}

impl Request {
    /// `None` if an app gave us a name or a path that D-Bus does not allow. A bus would hang up on it.
    pub fn new(
        (destination, path): (&str, &str),
        interface: &str,
        member: &str,
        body: &(impl Serialize + DynamicType),
    ) -> Option<Self> {
        BusName::try_from(destination).ok().zip(ObjectPath::try_from(path).ok())?;
        let signature = body.signature().to_string_no_parens();
        let body = zvariant::to_bytes(Context::new_dbus(Endian::Little, 0), body).ok()?;
        let length = |count: usize| (count as u32).to_le_bytes();
        let mut bytes = Vec::with_capacity(192 + body.len());
        bytes.extend([[b'l', 1, 0, 1], length(body.len()), [0; 4], [0; 4]].as_flattened());
        let mut field = |code: u8, kind: u8, text: &str| {
            bytes.resize(bytes.len().next_multiple_of(8), 0);
            bytes.extend([code, 1, kind, 0]);
            bytes.extend(&length(text.len())[..if kind == b'g' { 1 } else { 4 }]);
            let start = bytes.len();
            bytes.extend(text.as_bytes());
            bytes.push(0);
            start..start + text.len()
        };
        field(PATH, b'o', path);
        field(INTERFACE, b's', interface);
        field(MEMBER, b's', member);
        let destination = field(DESTINATION, b's', destination);
        if !signature.is_empty() {
            field(SIGNATURE, b'g', &signature);
        }
        let fields = length(bytes.len() - FIXED);
        bytes[SERIAL.end..FIXED].copy_from_slice(&fields);
        bytes.resize(bytes.len().next_multiple_of(8), 0);
        bytes.extend(body.bytes());
        (bytes.len() <= LONGEST).then_some(Self { bytes, destination })
    }

    pub fn is_for(&self, name: &str) -> bool {
        self.bytes[self.destination.clone()] == *name.as_bytes()
    }

    pub(super) fn append_to(&self, out: &mut Vec<u8>, serial: u32) {
        let start = out.len();
        out.extend(&self.bytes);
        out[start..][SERIAL].copy_from_slice(&serial.to_le_bytes());
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::atspi) enum Kind {
    Return,
    Error,
    Signal,
    /// A call to us, which is left unanswered.
    Other,
}

/// A message that has arrived.
pub(in crate::atspi) struct Message {
    bytes: Vec<u8>,
    /// Where the value of each header field lies, by its code. Empty for one that is not there.
    fields: [Range<u32>; SIGNATURE as usize + 1],
    body: usize,
}

/// The arguments of a [`Message`].
pub(in crate::atspi) struct Body<'a>(Data<'a, 'static>, &'a str);

impl Body<'_> {
    pub fn deserialize<'d, T: DynamicDeserialize<'d>>(&'d self) -> Option<T> {
        self.0.deserialize_for_dynamic_signature(self.1).ok().map(|(value, _)| value)
    }
}

/// Bytes that are no message. Nothing after them can be read either.
#[derive(Debug)]
pub(super) struct Garbled;

fn endian(message: &[u8]) -> Endian {
    if message[0] == b'B' { Endian::Big } else { Endian::Little }
}

fn number(message: &[u8], at: usize) -> Option<u32> {
    Some(endian(message).read_u32(message.get(at..at + 4)?))
}

impl Message {
    /// Where the body starts and ends in the message that `bytes` begin with, once they tell.
    pub(super) fn extent(bytes: &[u8]) -> Result<Option<Range<usize>>, Garbled> {
        let Some([b'l' | b'B', _, _, 1, ..]) = bytes.get(..FIXED) else {
            return if bytes.len() < FIXED { Ok(None) } else { Err(Garbled) };
        };
        let size = |at| number(bytes, at).map(|it| it as usize).filter(|it| *it <= LONGEST);
        let (body_size, header_size) = size(4).zip(size(SERIAL.end)).ok_or(Garbled)?;
        let body = (FIXED + header_size).next_multiple_of(8);
        Ok(Some(body..body + body_size))
    }

    /// The message that `bytes` hold, and nothing else.
    pub(super) fn new(bytes: Vec<u8>) -> Result<Self, Garbled> {
        let body = Self::extent(&bytes)?.filter(|body| body.end == bytes.len()).ok_or(Garbled)?;
        let header_size = number(&bytes, SERIAL.end).ok_or(Garbled)? as usize;
        let fields = Self::fields_of(&bytes[..FIXED + header_size]).ok_or(Garbled)?;
        Ok(Self { bytes, fields, body: body.start })
    }

    /// Every field that the specification has is a number, a text or a signature.
    fn fields_of(header: &[u8]) -> Option<[Range<u32>; SIGNATURE as usize + 1]> {
        let (mut fields, mut at) = (<[Range<u32>; _]>::default(), FIXED);
        while at < header.len() {
            let &[code, 1, kind, 0] = header.get(at..at + 4)? else { return None };
            let (start, length, end_mark) = match kind {
                b'u' => (at + 4, 4, 0),
                b's' | b'o' => (at + 8, number(header, at + 4)? as usize, 1),
                b'g' => (at + 5, usize::from(*header.get(at + 4)?), 1),
                _ => return None,
            };
            let end = start.checked_add(length).filter(|end| *end <= header.len())?;
            if let Some(field) = fields.get_mut(usize::from(code)) {
                *field = start as u32..end as u32;
            }
            at = (end + end_mark).next_multiple_of(8);
        }
        Some(fields)
    }

    fn field(&self, code: u8) -> &[u8] {
        let Range { start, end } = self.fields[usize::from(code)];
        &self.bytes[start as usize..end as usize]
    }

    fn text(&self, code: u8) -> &str {
        str::from_utf8(self.field(code)).unwrap_or_default()
    }

    pub fn kind(&self) -> Kind {
        match self.bytes[1] {
            2 => Kind::Return,
            3 => Kind::Error,
            4 => Kind::Signal,
            _ => Kind::Other,
        }
    }

    /// The serial number of the call that this answers.
    pub(super) fn answers(&self) -> Option<u32> {
        let field = self.field(REPLY_SERIAL);
        let is_answer = field.len() == 4 && matches!(self.kind(), Kind::Return | Kind::Error);
        is_answer.then(|| endian(&self.bytes).read_u32(field))
    }

    /// The sender's name and the path of its object.
    pub fn source(&self) -> (&str, &str) {
        (self.text(SENDER), self.text(PATH))
    }

    pub fn member(&self) -> &str {
        self.text(MEMBER)
    }

    pub fn error_name(&self) -> &str {
        self.text(ERROR_NAME)
    }

    pub fn body(&self) -> Body<'_> {
        let context = Context::new_dbus(endian(&self.bytes), 0);
        Body(Data::new(&self.bytes[self.body..], context), self.text(SIGNATURE))
    }
}

/// zbus is the judge of both directions.
#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const NAME: &str = ":1\\.[0-9]{1,9}";
    const OBJECT: &str = "(/[a-z0-9_]{1,9}){1,4}";
    const WORD: &str = "[A-Z][a-z]{0,12}";
    const TEXT: &str = "[^\0]{0,20}";

    fn read(bytes: &[u8]) -> Message {
        Message::new(bytes.to_vec()).unwrap()
    }

    #[test]
    fn a_name_or_path_that_is_not_allowed_makes_no_call() {
        for object in [("", "/a"), (":1.2", ""), (":1.2", "/a b"), (":1 2", "/a"), (":1.2", "/a/")]
        {
            assert!(Request::new(object, "a.B", "C", &()).is_none(), "{object:?}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_call_is_the_one_that_zbus_makes(
            name in NAME, path in OBJECT, member in WORD, body in (TEXT, any::<i32>()),
            serial in 1..u32::MAX,
        ) {
            let theirs = zbus::Message::method_call(&*path, &*member).unwrap()
                .endian(Endian::Little).serial(serial.try_into().unwrap())
                .destination(&*name).unwrap().interface("a.B").unwrap();
            let calls = [
                (Request::new((&name, &path), "a.B", &member, &body), theirs.clone().build(&body)),
                (Request::new((&name, &path), "a.B", &member, &()), theirs.build(&())),
            ];
            for (ours, theirs) in calls {
                let (ours, theirs, mut bytes) = (ours.unwrap(), theirs.unwrap(), Vec::new());
                ours.append_to(&mut bytes, serial);
                prop_assert_eq!(&bytes, theirs.data().bytes());
                prop_assert!(ours.is_for(&name) && !ours.is_for(":1"));
            }
        }

        #[test]
        fn signals_and_answers_are_read_in_both_byte_orders(
            name in NAME, path in OBJECT, member in WORD, body in (TEXT, any::<i32>()),
            endian in prop::sample::select(&[Endian::Big, Endian::Little][..]),
        ) {
            let signal = zbus::Message::signal(&*path, "a.B", &*member).unwrap()
                .endian(endian).sender(&*name).unwrap().build(&body).unwrap();
            let heard = read(signal.data());
            prop_assert_eq!((heard.kind(), heard.answers()), (Kind::Signal, None));
            prop_assert_eq!((heard.source(), heard.member()), ((&*name, &*path), &*member));
            prop_assert_eq!(heard.body().deserialize(), Some(body));
            prop_assert_eq!(heard.body().deserialize::<u32>(), None);
            for cut in 0..signal.data().len() {
                let end = Message::extent(&signal.data()[..cut]).unwrap().map(|body| body.end);
                prop_assert_eq!(end, (cut >= FIXED).then_some(signal.data().len()));
            }

            let refusal = zbus::Message::error(&signal.header(), "a.No").unwrap().build(&()).unwrap();
            let (heard, serial) = (read(refusal.data()), signal.primary_header().serial_num().get());
            prop_assert_eq!((heard.answers(), heard.error_name()), (Some(serial), "a.No"));
        }

        #[test]
        fn a_damaged_message_is_refused_or_stays_within_its_bytes(
            damage in prop::collection::vec((0..96usize, any::<u8>()), 1..4),
        ) {
            let signal = zbus::Message::signal("/a", "a.B", "C").unwrap().sender(":1.2").unwrap();
            let mut bytes = signal.build(&("focused", 1)).unwrap().data().to_vec();
            let length = bytes.len();
            damage.into_iter().for_each(|(at, byte)| bytes[at % length] = byte);
            if let Ok(heard) = Message::new(bytes) {
                let _ = (heard.answers(), heard.body().deserialize::<zvariant::Structure>());
                let texts = [heard.source().0, heard.source().1, heard.member(), heard.error_name()];
                prop_assert!(texts.iter().all(|it| it.len() < length));
            }
        }
    }
}
