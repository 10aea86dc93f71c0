//! The exception classes that `lastmove._core` exports.

use pyo3::create_exception;
use pyo3::exceptions::{PyException, PyValueError};

create_exception!(
    lastmove,
    LimitError,
    PyValueError,
    "The request exceeds a stated limit. The message names it.

>>> Divisor(10**9).length()
Traceback (most recent call last):
lastmove.LimitError: ..."
);
create_exception!(
    lastmove,
    IllegalMoveError,
    PyValueError,
    "The move breaks a rule of the game. The message names it.

>>> Divisor(6).play(4)
Traceback (most recent call last):
lastmove.IllegalMoveError: ..."
);

create_exception!(lastmove._core, NoGrundyError, PyValueError, "The position has no Grundy value.");
create_exception!(
    lastmove._core,
    SearchTimeoutError,
    PyException,
    "The search exceeded its deadline."
);
