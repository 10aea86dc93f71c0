//! Prevents a crash when the interpreter finalizes while a daemon thread has Rust frames.
//!
//! Before 3.14, CPython terminates such a thread with `pthread_exit` (CPython issue 87135), and
//! glibc then unwinds its stack. Rust destructors would run without the GIL, and crash. The guard
//! parks the thread permanently, as 3.14 does, before its first frame is unwound. Other C libraries
//! do not unwind. Later patch releases of 3.13 have the fix too, but one wheel serves all of 3.13.

cfg_select! {
    all(target_os = "linux", target_env = "gnu", not(Py_3_14)) => {
        /// Installs the guard once per thread. Call it before anything that may run Python code.
        #[inline]
        pub fn install_finalization_guard() {
            use std::cell::Cell;
            use std::ffi::c_void;

            /// Storage for glibc's `struct _pthread_cleanup_buffer`.
            type CleanupBuffer = [usize; 4];
            type CleanupHandler = extern "C" fn(*mut c_void);
            unsafe extern "C" {
                fn _pthread_cleanup_push(
                    buffer: *mut CleanupBuffer,
                    handler: CleanupHandler,
                    argument: *mut c_void,
                );
            }

            extern "C" fn park_if_finalizing(_: *mut c_void) {
                // SAFETY: this only reads a flag, which is cleared when finalization starts.
                while unsafe { pyo3::ffi::Py_IsInitialized() } == 0 {
                    std::thread::sleep(std::time::Duration::MAX);
                }
            }

            // Boxed, because thread-local storage may be on the thread's stack, as on aarch64.
            thread_local!(static CLEANUP_BUFFER: Box<Cell<CleanupBuffer>> = Box::default());
            // `try_with` fails only during thread-local destruction, when no guard is needed.
            let _ = CLEANUP_BUFFER.try_with(|buffer| {
                if buffer.get()[0] == 0 {
                    // SAFETY: the buffer lives as long as the thread. It is not on the stack, so
                    // glibc treats its frame as already unwound, and runs its handler first.
                    unsafe {
                        _pthread_cleanup_push(
                            buffer.as_ptr(),
                            park_if_finalizing,
                            std::ptr::null_mut(),
                        )
                    }
                }
            });
        }
    }
    _ => {
        pub fn install_finalization_guard() {}
    }
}
