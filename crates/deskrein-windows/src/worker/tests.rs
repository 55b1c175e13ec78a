//! The pool against scripted workers on real pipes. The black-box tests run the real ones.

use std::io::{PipeWriter, pipe};
use std::sync::atomic::AtomicUsize;

use deskrein_core::{Rect, Role, WindowKind, WindowState};
use parking_lot::Mutex;
use serde_json::Value;

use super::pool::Started;
use super::protocol::Report;
use super::*;
use crate::rules::unnamed_node;

pub fn window(pid: u32) -> Window {
    Window {
        id: WindowId(pid.into()),
        title: "Order".into(),
        app: "shop".into(),
        pid,
        bounds: Rect::default(),
        kind: WindowKind::Normal,
        state: WindowState::Normal,
        owner: None,
        modal: false,
        active: false,
        elsewhere: None,
        barred: None,
    }
}

/// What a worker says to a request; `None` is its death.
type Script = fn(&Request) -> Vec<Option<Report>>;

/// A pool, and how many of its workers are alive.
fn pool(patience: Duration, script: Script) -> (Arc<Pool>, Arc<AtomicUsize>) {
    let alive = Arc::new(AtomicUsize::new(0));
    let count = alive.clone();
    let start = move |_| {
        let ((requests, input), (output, reports)) = (pipe()?, pipe()?);
        let reports = Arc::new(Mutex::new(Some::<PipeWriter>(reports)));
        count.fetch_add(1, Ordering::SeqCst);
        let (count, mouth) = (count.clone(), reports.clone());
        let kill = move || {
            if let Some(_closed) = mouth.lock().take() {
                count.fetch_sub(1, Ordering::SeqCst);
            }
        };
        let die = kill.clone();
        std::thread::spawn(move || {
            for report in protocol::read(requests).flat_map(|request| script(&request)) {
                let Some(report) = report else { return die() };
                reports.lock().as_mut().map(|to| protocol::write(to, &report));
            }
        });
        Ok(Started { input: Box::new(input), output: Box::new(output), kill: Box::new(kill) })
    };
    (Arc::new(Pool::new(Box::new(start), patience)), alive)
}

const LONG: Duration = Duration::from_secs(3600);

fn nothing(request: &Request) -> Vec<Option<Report>> {
    vec![Some(Report::Answer(request.serial, Ok(Value::Null)))]
}

fn read(pool: &Arc<Pool>, pid: u32, cancel: &Cancel) -> Result<Option<Node>> {
    Look::new(pool.clone(), &window(pid), cancel).node(&ElementId("x".into()))
}

fn press(pool: &Arc<Pool>) -> Error {
    let mut look = Look::new(pool.clone(), &window(1), &Cancel::default());
    look.perform(&unnamed_node(Role::Button, ""), &Action::Invoke).unwrap_err()
}

#[test]
fn a_stalled_worker_is_killed_and_its_app_is_named() {
    let (pool, alive) = pool(Duration::from_millis(300), |_| Vec::new());
    let error = press(&pool);
    assert_eq!((error.code, error.delivery), (Code::Timeout, Delivery::NotDelivered));
    assert!(error.message.contains("app=shop"), "{error}");
    assert_eq!(alive.load(Ordering::SeqCst), 0);
}

#[test]
fn a_stall_in_an_app_that_is_well_is_tried_once_more() {
    let stalls_once =
        |request: &Request| if request.serial == 0 { vec![] } else { nothing(request) };
    let (pool, _) = pool(Duration::from_secs(1), stalls_once);
    let mut look = Look::new(pool, &window(1), &Cancel::default());
    look.is_alive = |_| true;
    assert_eq!(look.node(&ElementId("x".into())), Ok(None));
}

#[test]
fn an_action_that_went_out_is_never_sent_again() {
    let (pool, _) = pool(LONG, |request| match request.serial {
        0 => vec![Some(Report::Sending(0)), None],
        _ => panic!("sent twice"),
    });
    assert_eq!(press(&pool).delivery, Delivery::Uncertain);
}

#[test]
fn a_worker_that_died_is_replaced_once() {
    let (once, _) =
        pool(LONG, |request| if request.serial == 0 { vec![None] } else { nothing(request) });
    assert_eq!(read(&once, 1, &Cancel::default()), Ok(None));
    let (always, _) = pool(LONG, |_| vec![None]);
    assert_eq!(read(&always, 1, &Cancel::default()).unwrap_err().code, Code::TreeUnreadable);
}

#[test]
fn a_frozen_app_holds_up_no_other_and_its_call_can_be_cancelled() {
    let (pool, alive) =
        pool(LONG, |request| if request.window.0 == 1 { vec![] } else { nothing(request) });
    let cancel = Cancel::default();
    std::thread::scope(|scope| {
        let stuck = scope.spawn(|| read(&pool, 1, &cancel));
        for pid in 2..30 {
            assert_eq!(read(&pool, pid, &Cancel::default()), Ok(None));
        }
        cancel.cancel();
        assert_eq!(stuck.join().unwrap().unwrap_err().code, Code::Cancelled);
    });
    assert_eq!(alive.load(Ordering::SeqCst), 8);
}
