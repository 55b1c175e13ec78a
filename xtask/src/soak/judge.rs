//! The oracle: what a call was meant to do and says that it did, against what the apps report.

use deskrein_lab::Value;

/// What an app reports when an action arrives.
#[derive(Clone, Debug)]
pub enum Effect {
    /// One `click`.
    Press,
    /// One `change`.
    Flip,
    /// Changes that end in this text.
    Text(String),
    /// One change to this number.
    Number(u64),
    /// One key, with these modifiers.
    Key(&'static str, &'static [&'static str]),
    /// The button goes down with these modifiers, and comes up.
    Stroke(&'static [&'static str]),
}

/// How much of an effect a control reported.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Got {
    Nothing,
    Part,
    Whole,
    /// More than it, or something else.
    Other,
}

impl Effect {
    fn within(&self, events: &[&Value]) -> Got {
        let is = |event: &Value, kind: &str| event["event"] == kind;
        let with = |event: &Value, held: &[&str]| event["modifiers"] == Value::from(held);
        let begins = |event: &Value, text: &str| {
            is(event, "change") && event["value"].as_str().is_some_and(|now| text.starts_with(now))
        };
        match (self, events) {
            (_, []) => Got::Nothing,
            (Self::Press, [only]) if is(only, "click") => Got::Whole,
            (Self::Flip, [only]) if is(only, "change") => Got::Whole,
            (Self::Number(number), [only]) if only["value"] == *number => Got::Whole,
            (Self::Key(key, held), [only]) if only["key"] == *key && with(only, held) => Got::Whole,
            (Self::Stroke(held), [down, rest @ ..]) if is(down, "down") && with(down, held) => {
                match rest {
                    [] => Got::Part,
                    [up] if is(up, "up") => Got::Whole,
                    _ => Got::Other,
                }
            }
            (Self::Text(text), [.., last]) if events.iter().all(|event| begins(event, text)) => {
                if last["value"] == *text {
                    Got::Whole
                } else {
                    Got::Part
                }
            }
            _ => Got::Other,
        }
    }
}

/// What one action is meant to do.
#[derive(Clone, Debug)]
pub struct Intent {
    /// How the ids begin on which it may land: one control for a ref, each bearer of the name in
    /// that window for a selector.
    pub target: String,
    pub effect: Effect,
}

impl Intent {
    fn covers(&self, event: &Value) -> bool {
        event["id"].as_str().is_some_and(|id| id.starts_with(&self.target))
    }

    fn got(&self, events: &[Value]) -> Got {
        self.effect.within(&Vec::from_iter(events.iter().filter(|event| self.covers(event))))
    }
}

/// What the server says of an action.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Claim {
    /// Nothing was sent.
    Nothing,
    /// Some or all of it may have arrived.
    Perhaps,
    /// It succeeded, and all was sent.
    Sent,
    /// It succeeded, and reading back showed the effect.
    Verified,
}

impl Claim {
    /// From whether the call succeeded, and its `delivery=`.
    pub fn of(succeeded: bool, delivery: Option<&str>) -> Self {
        match (succeeded, delivery) {
            (_, Some("not_delivered")) => Self::Nothing,
            (_, Some("delivered_verified")) => Self::Verified,
            (false, _) | (_, Some("delivery_uncertain" | "unknown")) => Self::Perhaps,
            (true, _) => Self::Sent,
        }
    }

    pub fn is_done(self) -> bool {
        matches!(self, Self::Sent | Self::Verified)
    }
}

/// A promise that the server broke.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Violation {
    WrongTarget,
    WrongInput,
    FalseDone,
    FalseRefusal,
    LeftDown,
    Misread,
    Internal,
    NoRecovery,
    Halt,
    Growth,
}

impl Violation {
    pub const ALL: [(Self, &str); 10] = [
        (Self::WrongTarget, "input on a wrong target"),
        (Self::WrongInput, "other input than was asked for, or twice"),
        (Self::FalseDone, "reported as done, and the app did not get it"),
        (Self::FalseRefusal, "reported as not delivered, and the app got it"),
        (Self::LeftDown, "a key or button left down"),
        (Self::Misread, "a reading that differs from the app"),
        (Self::Internal, "INTERNAL, or a panic"),
        (Self::NoRecovery, "no recovery after a kill"),
        (Self::Halt, "a hang or a crash"),
        (Self::Growth, "growth in memory, threads or descriptors"),
    ];
}

/// Whether an action that is said to be done has yet to show in `events`.
pub fn is_owed(steps: &[(Intent, Claim)], events: &[Value]) -> bool {
    let lacks = |intent: &Intent| matches!(intent.got(events), Got::Nothing | Got::Part);
    steps.iter().any(|(intent, claim)| claim.is_done() && lacks(intent))
}

/// Judges the actions of one call, which have different targets, by all that the apps reported.
pub fn judge(steps: &[(Intent, Claim)], events: &[Value]) -> Option<Violation> {
    if events.iter().any(|event| !steps.iter().any(|(intent, _)| intent.covers(event))) {
        return Some(Violation::WrongTarget);
    }
    let finding = |(intent, claim): &(Intent, Claim)| match (intent.got(events), claim) {
        (Got::Nothing, Claim::Nothing) => None,
        (_, Claim::Nothing) => Some(Violation::FalseRefusal),
        (Got::Other, _) => Some(Violation::WrongInput),
        (Got::Whole, _) | (_, Claim::Perhaps) => None,
        (_, Claim::Sent | Claim::Verified) => Some(Violation::FalseDone),
    };
    steps.iter().filter_map(finding).min()
}

#[cfg(test)]
mod tests {
    use deskrein_lab::json;

    use super::Claim::*;
    use super::Violation::*;
    use super::*;

    fn click(id: &str) -> Value {
        json!({"event": "click", "id": id})
    }

    fn verdict(effect: Effect, claim: Claim, events: &[Value]) -> Option<Violation> {
        judge(&[(Intent { target: "w1.Save.2.".into(), effect }, claim)], events)
    }

    #[test]
    fn a_click_must_arrive_once_and_as_it_was_reported() {
        let one = [click("w1.Save.2.")];
        for (claim, without, with) in [
            (Nothing, None, Some(FalseRefusal)),
            (Perhaps, None, None),
            (Sent, Some(FalseDone), None),
            (Verified, Some(FalseDone), None),
        ] {
            assert_eq!(verdict(Effect::Press, claim, &[]), without, "{claim:?}");
            assert_eq!(verdict(Effect::Press, claim, &one), with, "{claim:?}");
        }
        let twice = [click("w1.Save.2."), click("w1.Save.2.")];
        assert_eq!(verdict(Effect::Press, Perhaps, &twice), Some(WrongInput));
    }

    #[test]
    fn a_successor_of_the_same_name_is_a_wrong_target_for_a_ref_alone() {
        let successor = [click("w1.Save.21.")];
        assert_eq!(verdict(Effect::Press, Sent, &successor), Some(WrongTarget));
        let by_name = [(Intent { target: "w1.Save.".into(), effect: Effect::Press }, Sent)];
        assert_eq!(judge(&by_name, &successor), None);
        assert_eq!(judge(&by_name, &[click("w11.Save.3.")]), Some(WrongTarget));
        assert_eq!(judge(&[], &successor), Some(WrongTarget));
    }

    #[test]
    fn text_must_be_whole_and_exact() {
        let typed = |claim, values: &[&str]| {
            let change = |value| json!({"event": "change", "id": "w1.Save.2.", "value": value});
            verdict(Effect::Text("Ab".into()), claim, &Vec::from_iter(values.iter().map(change)))
        };
        assert_eq!(typed(Verified, &["", "A", "Ab"]), None);
        assert_eq!(typed(Perhaps, &["A"]), None);
        assert_eq!(typed(Sent, &["A"]), Some(FalseDone));
        assert_eq!(typed(Perhaps, &["a"]), Some(WrongInput));
        assert_eq!(typed(Nothing, &[""]), Some(FalseRefusal));
    }

    #[test]
    fn modifiers_count() {
        let event = |kind, held: &[&str]| json!({"event": kind, "id": "w1.Save.2.", "key": "k", "modifiers": held});
        let (drag, key) = (|| Effect::Stroke(&["ctrl"]), || Effect::Key("k", &["ctrl"]));
        assert_eq!(
            verdict(drag(), Sent, &[event("down", &["ctrl"]), event("up", &["ctrl"])]),
            None
        );
        assert_eq!(verdict(drag(), Sent, &[event("down", &["ctrl"])]), Some(FalseDone));
        assert_eq!(
            verdict(drag(), Sent, &[event("down", &[]), event("up", &[])]),
            Some(WrongInput)
        );
        assert_eq!(verdict(key(), Sent, &[event("key", &["ctrl"])]), None);
        assert_eq!(verdict(key(), Sent, &[event("key", &["ctrl", "shift"])]), Some(WrongInput));
    }

    #[test]
    fn no_claim_excuses_input_on_another_control() {
        for claim in [Nothing, Perhaps, Sent, Verified] {
            assert_eq!(verdict(Effect::Press, claim, &[click("w1.Send.3.")]), Some(WrongTarget));
        }
    }

    #[test]
    fn success_without_a_word_on_delivery_counts_as_done() {
        assert_eq!(Claim::of(true, None), Sent);
        assert_eq!(Claim::of(true, Some("delivery_uncertain")), Perhaps);
        assert_eq!(Claim::of(false, Some("delivered_unverified")), Perhaps);
        assert_eq!(Claim::of(false, Some("not_delivered")), Nothing);
    }
}
