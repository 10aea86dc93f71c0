//! Periodic polling during long computations: checks signals and the deadline, releases the GIL
//! to other threads, and updates the progress bar.

use std::time::{Duration, Instant};

use pyo3::prelude::*;

use crate::array::{PollFn, ScanError};
use crate::python::callbacks;
use crate::python::errors::SearchTimeoutError;
use crate::python::runtime::finalization::install_finalization_guard;

/// Number of cheap steps between two polls.
pub const STEPS_PER_POLL: usize = 1 << 16;

/// Reacquiring the GIL from a busy thread takes 5 ms, so it is released at most this often.
const GIL_RELEASE_INTERVAL: Duration = Duration::from_millis(25);

/// If `record_fast_call` polls less often than this, it switches to polling after every call.
const MAX_CALL_POLL_INTERVAL: Duration = Duration::from_millis(2);

/// Lower bound of `steps_per_call`: at most 1,024 calls run between two polls.
const MIN_STEPS_PER_CALL: usize = 64;

/// A scan of fewer items than this keeps the GIL.
const MIN_DETACHED_SCAN_ITEMS: usize = 4 * STEPS_PER_POLL;

/// Is due once per `GIL_RELEASE_INTERVAL`. It starts at the first call of `is_due`, so a short
/// computation never reads the clock.
#[derive(Default)]
struct IntervalTimer(Option<Instant>);

impl IntervalTimer {
    fn is_due(&mut self) -> bool {
        let is_due = self.0.get_or_insert_with(Instant::now).elapsed() >= GIL_RELEASE_INTERVAL;
        if is_due {
            self.0 = Some(Instant::now());
        }
        is_due
    }
}

/// Counts the steps of a loop that holds the GIL, and polls once per `STEPS_PER_POLL` of them.
pub struct Poller<'py> {
    py: Python<'py>,
    steps_since_poll: usize,
    /// Number of steps that `record_fast_call` adds.
    steps_per_call: usize,
    /// When `steps_per_call` was last adjusted.
    last_adjustment: Option<Instant>,
    gil_timer: IntervalTimer,
    /// A poll after this instant raises `SearchTimeoutError`. It does not apply to a nested
    /// computation that user code starts, which has its own poller.
    pub deadline: Option<Instant>,
    progress_spec: Option<ProgressSpec>,
    /// Number of completed units of `progress_spec`.
    pub completed_count: u64,
    /// A `progress.Progress`, created when `gil_timer` is first due.
    progress_bar: Option<Bound<'py, PyAny>>,
}

/// Returns the instant `timeout_seconds` from now, or `None` if it is not representable.
#[inline]
pub fn compute_deadline(timeout_seconds: Option<f64>) -> Option<Instant> {
    let timeout = Duration::try_from_secs_f64(timeout_seconds?).ok()?;
    Instant::now().checked_add(timeout)
}

/// The label, unit name and total unit count of a progress bar.
pub type ProgressSpec = (&'static str, &'static str, Option<u64>);

impl<'py> Poller<'py> {
    pub fn new(py: Python<'py>) -> Self {
        install_finalization_guard();
        Self {
            py,
            steps_since_poll: 0,
            // Low enough that a search of one or two states never reads the clock.
            steps_per_call: STEPS_PER_POLL / 8,
            last_adjustment: None,
            gil_timer: IntervalTimer::default(),
            deadline: None,
            progress_spec: None,
            completed_count: 0,
            progress_bar: None,
        }
    }

    /// Runs `computation` with a poller that shows a progress bar, then closes the bar.
    pub fn run_with_progress<T>(
        py: Python<'py>,
        progress_spec: ProgressSpec,
        computation: impl FnOnce(&mut Self) -> PyResult<T>,
    ) -> PyResult<T> {
        let mut poller = Self { progress_spec: Some(progress_spec), ..Self::new(py) };
        let result = computation(&mut poller);
        if let Some(progress_bar) = poller.progress_bar {
            progress_bar.call_method0("close")?;
        }
        result
    }

    /// Records `step_count` cheap steps, and polls if due. May run arbitrary Python code.
    #[inline]
    pub fn record_steps(&mut self, step_count: usize) -> PyResult<()> {
        self.steps_since_poll += step_count;
        if self.steps_since_poll >= STEPS_PER_POLL { self.poll_now() } else { Ok(()) }
    }

    /// Records a call of user code whose duration is unbounded. Always checks signals.
    #[inline]
    pub fn record_slow_call(&mut self) -> PyResult<()> {
        self.py.check_signals()?;
        self.record_steps(STEPS_PER_POLL / 256)
    }

    /// Records a call of user code that is usually fast. Polls more often while calls are slow.
    #[inline]
    pub fn record_fast_call(&mut self) -> PyResult<()> {
        self.steps_since_poll += self.steps_per_call;
        if self.steps_since_poll >= STEPS_PER_POLL { self.adjust_rate_and_poll() } else { Ok(()) }
    }

    #[cold]
    fn adjust_rate_and_poll(&mut self) -> PyResult<()> {
        let now = Instant::now();
        self.steps_per_call = match self.last_adjustment.replace(now) {
            None => self.steps_per_call,
            Some(previous) if now - previous > MAX_CALL_POLL_INTERVAL => STEPS_PER_POLL,
            Some(_) => (self.steps_per_call / 16).max(MIN_STEPS_PER_CALL),
        };
        self.poll_now()
    }

    /// Checks `deadline` and pending signals. At most once per `GIL_RELEASE_INTERVAL`, also
    /// releases the GIL and updates the progress bar.
    #[inline(never)]
    pub fn poll_now(&mut self) -> PyResult<()> {
        self.steps_since_poll = 0;
        if self.deadline.is_some_and(|deadline| Instant::now() > deadline) {
            return Err(SearchTimeoutError::new_err(()));
        }
        if self.gil_timer.is_due() {
            self.py.detach(|| ());
            self.update_progress_bar()?;
        }
        self.py.check_signals()
    }

    fn update_progress_bar(&mut self) -> PyResult<()> {
        if let Some(progress_spec) = self.progress_spec.take() {
            self.progress_bar = Some(callbacks::PROGRESS.call(self.py, progress_spec)?);
        }
        if let Some(progress_bar) = &self.progress_bar {
            progress_bar.call_method1("update", (self.completed_count,))?;
        }
        Ok(())
    }

    /// Runs `scan`, without the GIL if `item_count` is at least `MIN_DETACHED_SCAN_ITEMS`.
    pub fn run_scan<T: Send>(
        &mut self,
        item_count: usize,
        scan: impl FnOnce(PollFn<PyErr>) -> Result<T, ScanError<PyErr>> + Send,
    ) -> Result<T, ScanError<PyErr>> {
        self.record_steps(item_count).map_err(ScanError::Interrupted)?;
        if item_count < MIN_DETACHED_SCAN_ITEMS {
            return scan(&mut || Ok(()));
        }
        let mut timer = IntervalTimer::default();
        let mut poll = move || match timer.is_due() {
            true => Python::try_attach(|py| py.check_signals()).unwrap_or(Ok(())),
            false => Ok(()),
        };
        self.py.detach(|| scan(&mut poll))
    }
}
