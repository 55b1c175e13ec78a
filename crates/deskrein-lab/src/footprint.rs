//! What a Windows process and its descendants hold, for tests that look for leaks.

use windows::Wdk::System::SystemInformation::{NtQuerySystemInformation, SystemProcessInformation};
use windows::Win32::Foundation::STATUS_INFO_LENGTH_MISMATCH;
use windows::Win32::System::WindowsProgramming::SYSTEM_PROCESS_INFORMATION;

/// Sums over a process and all that it started.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Footprint {
    /// Running processes.
    pub processes: u32,
    /// Their threads.
    pub threads: u32,
    /// Their open handles.
    pub handles: u32,
}

struct Process {
    id: usize,
    parent: usize,
    threads: u32,
    handles: u32,
}

impl Footprint {
    /// Counts, now.
    pub fn of(pid: u32) -> Self {
        let mut others = processes();
        others.retain(|process| process.threads > 0);
        let mut family: Vec<_> = others.extract_if(.., |p| p.id == pid as usize).collect();
        let mut sum = Self::default();
        while let Some(process) = family.pop() {
            sum.processes += 1;
            sum.threads += process.threads;
            sum.handles += process.handles;
            family.extend(others.extract_if(.., |other| other.parent == process.id));
        }
        sum
    }

    /// Whether none of the counts is above those of `limit`.
    pub fn is_within(self, limit: Self) -> bool {
        self.processes <= limit.processes
            && self.threads <= limit.threads
            && self.handles <= limit.handles
    }
}

/// Every process. `GetProcessHandleCount` would be simpler, but under Wine it is always 0.
fn processes() -> Vec<Process> {
    let mut buffer = vec![0_u64; 1 << 15];
    loop {
        let (room, size) = (buffer.as_mut_ptr().cast(), size_of_val(&*buffer) as u32);
        // SAFETY: the call is given the buffer's size.
        match unsafe { NtQuerySystemInformation(SystemProcessInformation, room, size, &mut 0) } {
            STATUS_INFO_LENGTH_MISMATCH => buffer.resize(buffer.len() * 2, 0),
            status => break status.ok().expect("the list of processes"),
        }
    }
    let (mut list, mut offset) = (Vec::new(), 0);
    loop {
        // SAFETY: the system wrote an entry at the start, and wherever an entry says the next is.
        let entry: SYSTEM_PROCESS_INFORMATION = unsafe {
            buffer.as_ptr().byte_add(offset).cast::<SYSTEM_PROCESS_INFORMATION>().read_unaligned()
        };
        list.push(Process {
            id: entry.UniqueProcessId.0 as usize,
            parent: entry.Reserved2 as usize,
            threads: entry.NumberOfThreads,
            handles: entry.HandleCount,
        });
        if entry.NextEntryOffset == 0 {
            return list;
        }
        offset += entry.NextEntryOffset as usize;
    }
}
