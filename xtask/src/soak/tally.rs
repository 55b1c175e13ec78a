//! The counts of a run, and whether they show anything.

use std::collections::BTreeMap;
use std::fmt;

use super::footprint::Footprint;
use super::judge::Violation;

/// The outcome of a call that succeeded.
pub const DONE: &str = "done";
/// The outcome of a call that succeeded, but could not say that its input arrived.
pub const UNCERTAIN: &str = "uncertain";
/// The table that holds only calls with no fault and a live target.
pub const UNDISTURBED: &str = "Calls with no fault and a live target";
/// Of those, this many in 100 must be done. The rest may have a window on top of their target.
const LEAST_SHARE: u64 = 70;
/// The share of a row with fewer calls is chance.
const LEAST_CALLS: u64 = 20;

type Row = BTreeMap<String, u64>;

#[derive(Default)]
pub struct Tally {
    /// Counts by table, row and outcome.
    tables: BTreeMap<&'static str, BTreeMap<String, Row>>,
    pub violations: Vec<Violation>,
    pub footprints: Vec<(String, Footprint)>,
}

impl Tally {
    pub fn count(&mut self, table: &'static str, row: &str, outcome: &str) {
        *self.cell(table, row.into(), outcome.into()) += 1;
    }

    fn cell(&mut self, table: &'static str, row: String, outcome: String) -> &mut u64 {
        self.tables.entry(table).or_default().entry(row).or_default().entry(outcome).or_default()
    }

    pub fn add(&mut self, other: Self) {
        for (table, rows) in other.tables {
            for (row, outcomes) in rows {
                for (outcome, count) in outcomes {
                    *self.cell(table, row.clone(), outcome) += count;
                }
            }
        }
        self.violations.extend(other.violations);
        self.footprints.extend(other.footprints);
    }

    /// Why the run fails. A server that refuses or doubts everything breaks no promise, and fails here.
    pub fn failures(&self) -> Vec<String> {
        let mut failures = Vec::new();
        if !self.violations.is_empty() {
            failures.push(format!("{} violations", self.violations.len()));
        }
        let rows = self.tables.get(UNDISTURBED).into_iter().flatten();
        let doubted: u64 = rows.clone().filter_map(|(_, row)| row.get(UNCERTAIN)).sum();
        if doubted > 0 {
            failures.push(format!("{doubted} undisturbed calls were uncertain"));
        }
        let share = |row: &Row| (row.get(DONE).copied().unwrap_or(0), row.values().sum::<u64>());
        let mut shares = Vec::from_iter(rows.map(|(name, row)| (name.as_str(), share(row))));
        let all = shares.iter().fold((0, 0), |sum, (_, row)| (sum.0 + row.0, sum.1 + row.1));
        shares.retain(|(_, (_, calls))| *calls >= LEAST_CALLS);
        for (name, (done, calls)) in shares.into_iter().chain([("any kind", all)]) {
            if done == 0 || done * 100 < calls * LEAST_SHARE {
                failures
                    .push(format!("only {done} of {calls} undisturbed calls of {name} were done"));
            }
        }
        failures
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (table, rows) in &self.tables {
            writeln!(f, "\n{table}")?;
            for (name, row) in rows {
                let mut outcomes = Vec::from_iter(row);
                outcomes.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
                let outcomes =
                    Vec::from_iter(outcomes.iter().map(|(what, n)| format!("{what} {n}")));
                writeln!(
                    f,
                    "  {name:<24}{:>6}  {}",
                    row.values().sum::<u64>(),
                    outcomes.join(", ")
                )?;
            }
        }
        writeln!(f, "\nMedians by quarter of the run")?;
        for (process, footprint) in &self.footprints {
            writeln!(f, "  {process:<12}{footprint}")?;
        }
        let count = |kind| self.violations.iter().filter(|other| **other == kind).count();
        writeln!(f, "\nViolations")?;
        let mut all = Violation::ALL.iter();
        all.try_for_each(|(kind, text)| writeln!(f, "  {:>6}  {text}", count(*kind)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_fails_if_it_did_nothing_doubted_without_cause_or_mostly_refused_one_kind_of_call() {
        let mut tally = Tally::default();
        assert_eq!(tally.failures().len(), 1);
        (0..200).for_each(|_| tally.count(UNDISTURBED, "Click", DONE));
        assert!(tally.failures().is_empty());
        (0..20).for_each(|_| tally.count(UNDISTURBED, "Type", "TIMEOUT"));
        assert_eq!(tally.failures(), ["only 0 of 20 undisturbed calls of Type were done"]);
        tally.violations.push(Violation::LeftDown);
        assert_eq!(tally.failures().len(), 2);
        tally.count(UNDISTURBED, "Click", UNCERTAIN);
        assert!(tally.failures().contains(&"1 undisturbed calls were uncertain".into()));
    }
}
