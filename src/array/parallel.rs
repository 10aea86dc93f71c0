//! A parallel loop over the chunks of a scan. It uses no thread pool, so it is safe across `fork`.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};
use std::thread;

use super::view::OutOfRangeItem;

/// Below this input size, spawning a thread takes more time than it saves.
const MIN_BYTES_PER_THREAD: usize = 2 << 20;
/// About this many threads saturate a desktop's memory bandwidth.
const MAX_THREADS: usize = 8;

/// Called on the calling thread between chunks. An error interrupts the scan.
pub type PollFn<'a, E> = &'a mut dyn FnMut() -> Result<(), E>;

#[derive(Debug, PartialEq)]
pub enum ScanError<E> {
    /// The out-of-range item with the lowest index.
    OutOfRange(OutOfRangeItem),
    /// The `PollFn` returned this error.
    Interrupted(E),
}

struct WorkQueue<Chunks> {
    /// `None` after an error, so that no further chunk starts.
    chunks: Option<Chunks>,
    first_error: Option<OutOfRangeItem>,
}

/// Calls `process_chunk` on each of `chunks`. Their total `size_bytes` determines the thread count.
pub fn for_each_parallel<Chunk, E>(
    chunks: impl Iterator<Item = Chunk> + Send,
    size_bytes: usize,
    poll: PollFn<E>,
    process_chunk: impl Fn(Chunk) -> Result<(), OutOfRangeItem> + Sync,
) -> Result<(), ScanError<E>> {
    let queue = Mutex::new(WorkQueue { chunks: Some(chunks), first_error: None });
    let lock_queue = || queue.lock().unwrap_or_else(PoisonError::into_inner);
    let process_next_chunk = || {
        let Some(chunk) = lock_queue().chunks.as_mut().and_then(Iterator::next) else {
            return false;
        };
        if let Err(item) = process_chunk(chunk) {
            // Chunks start in order and always finish, so the minimum over the reported items is
            // the first out-of-range item of the array.
            let mut queue = lock_queue();
            queue.chunks = None;
            queue.first_error = Some(item.min(queue.first_error.unwrap_or(item)));
        }
        true
    };
    thread::scope(|scope| {
        for _ in 1..choose_thread_count(size_bytes) {
            // If spawning fails, the calling thread processes the chunks.
            let _ = thread::Builder::new().spawn_scoped(scope, || while process_next_chunk() {});
        }
        while process_next_chunk() {
            poll().inspect_err(|_| lock_queue().chunks = None).map_err(ScanError::Interrupted)?;
        }
        Ok(())
    })?;
    lock_queue().first_error.map_or(Ok(()), |item| Err(ScanError::OutOfRange(item)))
}

fn choose_thread_count(size_bytes: usize) -> usize {
    // Not a `OnceLock`: a `fork` during its initialization would leave it locked in the child.
    static CORE_COUNT: AtomicUsize = AtomicUsize::new(0);
    let max_thread_count = (size_bytes / MIN_BYTES_PER_THREAD).min(MAX_THREADS);
    if max_thread_count > 1 && CORE_COUNT.load(Relaxed) == 0 {
        CORE_COUNT.store(thread::available_parallelism().map_or(1, usize::from), Relaxed);
    }
    max_thread_count.min(CORE_COUNT.load(Relaxed))
}
