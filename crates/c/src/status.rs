//! Return codes and their messages.

use std::any::Any;
use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

use g1gc::{ConfigError, Error};

/// `g1gc_status`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub enum Status {
    Ok = 0,
    OutOfMemory = 1,
    BudgetExceeded = 2,
    TooLarge = 3,
    InvalidArgument = 4,
    InvalidState = 5,
    InvalidOption = 6,
    SystemError = 7,
    LayoutMismatch = 8,
    Corrupt = 9,
    InternalError = 10,
}

/// A status whose message has been recorded.
pub struct Failure(Status);

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

impl Status {
    /// Makes `message` the thread's last error.
    #[cold]
    #[inline(never)]
    pub fn because(self, message: impl Display) -> Failure {
        let message = CString::new(message.to_string().replace('\0', "\\0")).unwrap_or_default();
        // A thread that is exiting may have nowhere left to keep it.
        _ = LAST_ERROR.try_with(|last| last.replace(message));
        Failure(self)
    }
}

impl From<Error> for Failure {
    #[cold]
    fn from(error: Error) -> Failure {
        match error {
            Error::BudgetExceeded => Status::BudgetExceeded.because(error),
            Error::TooLarge => Status::TooLarge.because(error),
            _ => Status::OutOfMemory.because(error),
        }
    }
}

impl From<ConfigError> for Failure {
    fn from(error: ConfigError) -> Failure {
        match error {
            ConfigError::System { .. } => Status::SystemError.because(error),
            _ => Status::InvalidOption.because(error),
        }
    }
}

/// Runs the body of an exported function. No panic gets past this.
#[inline(always)]
pub fn guard(body: impl FnOnce() -> Result<(), Failure>) -> Status {
    match catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|panic| Err(from_panic(panic))) {
        Ok(()) => Status::Ok,
        Err(Failure(status)) => status,
    }
}

#[cold]
fn from_panic(panic: Box<dyn Any + Send>) -> Failure {
    let text = panic.downcast_ref::<String>().map(String::as_str).or_else(|| panic.downcast_ref::<&str>().copied());
    Status::InternalError.because(format_args!("internal error: {}", text.unwrap_or("no message")))
}

#[unsafe(no_mangle)]
extern "C" fn g1gc_last_error() -> *const c_char {
    LAST_ERROR.try_with(|last| last.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_status_and_a_message() {
        assert_eq!(guard(|| panic!("a planted\0fault")), Status::InternalError);
        // SAFETY: the message lasts until this thread's next failure.
        assert_eq!(unsafe { std::ffi::CStr::from_ptr(g1gc_last_error()) }, c"internal error: a planted\\0fault");
    }
}
