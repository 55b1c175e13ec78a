//! A connection to an app's own socket. Only answers come on it, so the caller reads them itself.

use std::cell::Cell;
use std::time::Instant;

use rustix::event::PollFlags;

use super::socket::Socket;
use super::{Failure, HELPING, IN_FLIGHT, Message, Patience, Request, Route};

/// It serves one caller at a time, and no further one after a failure: it may hold half a message.
pub(in crate::atspi) struct Line {
    socket: Socket,
    last_serial: Cell<u32>,
}

impl Line {
    pub fn open(address: &str, patience: Patience) -> Result<Self, Failure> {
        Ok(Self { socket: Socket::open(address, patience)?, last_serial: Cell::new(0) })
    }
}

impl Route for Line {
    fn call_all(&self, calls: &[&Request], patience: Patience) -> Result<Vec<Message>, Failure> {
        // No serial number is 0.
        let base = self.last_serial.get() % (u32::MAX / 2) + 1;
        self.last_serial.set(base + calls.len() as u32);
        let mut replies: Vec<Option<Message>> = calls.iter().map(|_| None).collect();
        let (mut out, mut unread) = (Vec::new(), Vec::new());
        let (mut sent, mut answered, mut heard) = (0, 0, Instant::now());
        while answered < calls.len() || !unread.is_empty() {
            if sent <= answered + IN_FLIGHT - HELPING {
                for call in &calls[sent..calls.len().min(answered + IN_FLIGHT)] {
                    call.append_to(&mut out, base + sent as u32);
                    sent += 1;
                }
            }
            self.socket.send(&mut out)?;
            let room = if out.is_empty() { PollFlags::empty() } else { PollFlags::OUT };
            self.socket.wait(PollFlags::IN | room, heard, patience)?;
            self.socket.receive(&mut unread, |message| {
                let index = message.answers().and_then(|serial| serial.checked_sub(base));
                if let Some(slot @ None) = index.and_then(|it| replies[..sent].get_mut(it as usize))
                {
                    (*slot, answered, heard) = (Some(message), answered + 1, Instant::now());
                }
            })?;
        }
        Ok(replies.into_iter().flatten().collect())
    }
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Read, Write};
    use std::os::unix::net::{UnixListener, UnixStream};
    use std::time::Duration;

    use deskrein_core::Cancel;

    use super::*;

    fn call(number: u32) -> Request {
        Request::new((":1.1", "/a"), "a.B", "C", &number).unwrap()
    }

    /// Reads one [`call`], and gives an answer that repeats its number.
    fn echo(socket: &mut impl Read) -> Vec<u8> {
        let mut bytes = Vec::new();
        call(0).append_to(&mut bytes, 0);
        socket.read_exact(&mut bytes).unwrap();
        let word = |at: usize| u32::from_le_bytes(bytes[at..at + 4].try_into().unwrap());
        let asked = zbus::Message::method_call("/a", "C").unwrap();
        let asked = asked.serial(word(8).try_into().unwrap()).build(&()).unwrap();
        let answer = zbus::Message::method_return(&asked.header()).unwrap();
        answer.build(&word(bytes.len() - 4)).unwrap().data().to_vec()
    }

    /// Makes `count` calls to an app that lets us in and then does as `script` says.
    fn ask(
        count: u32,
        silence: Duration,
        script: impl FnOnce(&mut BufReader<UnixStream>, &Cancel) + Send,
    ) -> Result<Vec<u32>, Failure> {
        let (folder, cancel) = (tempfile::tempdir().unwrap(), &Cancel::default());
        let path = folder.path().join("app");
        let listener = UnixListener::bind(&path).unwrap();
        std::thread::scope(|scope| {
            let _app = scope.spawn(move || {
                let (mut socket, mut said) = (BufReader::new(listener.accept().unwrap().0), vec![]);
                socket.read_until(b'\n', &mut said).unwrap();
                socket.get_mut().write_all(b"OK 0123\r\n").unwrap();
                socket.read_until(b'\n', &mut said).unwrap();
                script(&mut socket, cancel);
                let _ = socket.read_to_end(&mut said);
            });
            let patience = Patience { silence: LONG, cancel, hopeless: &|| false };
            let line = Line::open(&format!("unix:path={}", path.display()), patience)?;
            let calls = Vec::from_iter((0..count).map(call));
            let answers =
                line.call_all(&Vec::from_iter(&calls), Patience { silence, ..patience })?;
            Ok(answers.iter().map(|answer| answer.body().deserialize().unwrap()).collect())
        })
    }

    const LONG: Duration = Duration::from_secs(60);

    #[test]
    fn answers_find_their_calls_in_any_order_and_in_any_pieces() {
        let answers = ask(1000, LONG, |socket, _| {
            for piece in 1..=100 {
                let mut some = Vec::from_iter((0..10).map(|_| echo(socket)));
                some.reverse();
                some.insert(1, some[0].clone());
                some.concat().chunks(piece).for_each(|it| socket.get_mut().write_all(it).unwrap());
            }
        });
        assert_eq!(answers.unwrap(), Vec::from_iter(0..1000));
    }

    #[test]
    fn a_long_message_between_two_answers_takes_neither_along() {
        let answers = ask(2, LONG, |socket, _| {
            let long = zbus::Message::signal("/a", "a.B", "C").unwrap().build(&"x".repeat(1 << 20));
            let all = [echo(socket), long.unwrap().data().to_vec(), echo(socket)];
            socket.get_mut().write_all(&all.concat()).unwrap();
        });
        assert_eq!(answers.unwrap(), [0, 1]);
    }

    #[test]
    fn a_call_ends_when_the_app_is_silent_babbles_or_leaves_and_when_it_is_cancelled() {
        assert!(matches!(ask(1, Duration::from_millis(5), |_, _| ()), Err(Failure::Silent)));
        let babble = ask(1, LONG, |socket, _| socket.get_mut().write_all(&[b'l'; 16]).unwrap());
        assert!(matches!(babble, Err(Failure::Closed(why)) if why.contains("no D-Bus")));
        let left = ask(1, LONG, |it, _| it.get_ref().shutdown(std::net::Shutdown::Both).unwrap());
        assert!(matches!(left, Err(Failure::Closed(_))));
        let cancelled = ask(1, LONG, |socket, cancel| {
            echo(socket);
            cancel.cancel();
        });
        assert!(matches!(cancelled, Err(Failure::Cancelled)));
    }

    #[test]
    fn only_a_local_socket_is_connected_to() {
        let patience = Patience { silence: LONG, cancel: &Cancel::default(), hopeless: &|| false };
        for address in ["", "tcp:host=127.0.0.1,port=1", "unixexec:path=/bin/true", "unix:dir=/"] {
            let refusal = Line::open(address, patience).err();
            assert!(matches!(refusal, Some(Failure::Closed(why)) if why.contains("no local")));
        }
    }
}
