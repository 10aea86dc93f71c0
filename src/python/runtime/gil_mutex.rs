//! A mutex that is a `RefCell` in builds with a GIL. Lock it only while attached to the
//! interpreter, and never hold the guard while Python code runs.

use pyo3::{PyVisit, Python};

cfg_select! {
    Py_GIL_DISABLED => {
        type Inner<T> = std::sync::Mutex<T>;
        pub type GilMutexGuard<'a, T> = std::sync::MutexGuard<'a, T>;
    }
    // The GIL already serializes access, and a mutex would slow a search by a tenth.
    _ => {
        type Inner<T> = std::cell::RefCell<T>;
        pub type GilMutexGuard<'a, T> = std::cell::RefMut<'a, T>;
    }
}

pub struct GilMutex<T>(Inner<T>);

// SAFETY: no guard outlives the token that proves that its thread is attached, so the GIL or the
// mutex serializes all access.
unsafe impl<T: Send> Sync for GilMutex<T> {}

impl<T> GilMutex<T> {
    pub const fn new(value: T) -> Self {
        Self(Inner::new(value))
    }

    #[inline(always)]
    pub fn lock<'a>(&'a self, _attached: Python<'a>) -> GilMutexGuard<'a, T> {
        cfg_select! {
            Py_GIL_DISABLED => self.0.lock().unwrap_or_else(std::sync::PoisonError::into_inner),
            _ => self.0.borrow_mut(),
        }
    }

    /// Returns `None` if already locked. For `__traverse__`, which must not block.
    pub fn try_lock<'a>(&'a self, _attached: &'a PyVisit<'_>) -> Option<GilMutexGuard<'a, T>> {
        cfg_select! {
            Py_GIL_DISABLED => self.0.try_lock().ok(),
            _ => self.0.try_borrow_mut().ok(),
        }
    }
}
