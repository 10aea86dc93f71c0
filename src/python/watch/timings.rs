//! The time spent on scans and change checks.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// A change check with a lower `check_cost` takes less time than a few calls of `Instant::now`.
pub const TIMING_THRESHOLD: usize = 2000;

#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    Scan,
    Check,
}

pub struct Timings {
    scan_start: Instant,
    pub scan: Duration,
    pub all_checks: AtomicDuration,
    /// The duration of the last change check that was timed.
    pub last_check: AtomicDuration,
}

impl Timings {
    /// Call when the scan that began at `scan_start` has finished.
    pub fn from_scan_start(scan_start: Instant) -> Self {
        Self {
            scan_start,
            scan: scan_start.elapsed(),
            all_checks: AtomicDuration::default(),
            last_check: AtomicDuration::default(),
        }
    }

    pub fn record_check(&self, duration: Duration) {
        self.all_checks.add(duration);
        self.last_check.replace(duration);
    }

    /// Whether change checks took over half of the time since `scan_start`, searches included.
    pub fn is_dominated_by_checks(&self) -> bool {
        let check_time = self.all_checks.get();
        !check_time.is_zero() && 2 * check_time > self.scan_start.elapsed()
    }
}

#[derive(Default)]
pub struct AtomicDuration(AtomicU64);

impl AtomicDuration {
    pub fn get(&self) -> Duration {
        Duration::from_nanos(self.0.load(Relaxed))
    }

    pub fn replace(&self, duration: Duration) -> Duration {
        Duration::from_nanos(self.0.swap(duration.as_nanos() as u64, Relaxed))
    }

    pub fn add(&self, duration: Duration) {
        self.0.fetch_add(duration.as_nanos() as u64, Relaxed);
    }
}
