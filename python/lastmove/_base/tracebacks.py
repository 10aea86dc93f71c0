"""Removal of the package's frames from tracebacks, so that the error message is prominent."""

import copyreg
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator
from functools import wraps
from numbers import Integral
from types import FrameType, GeneratorType, TracebackType
from typing import Any, ParamSpec, TypeVar

from lastmove._base.ipython_hooks import render_without_traceback
from lastmove._base.output.formatting import format_repr

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")
_Error = TypeVar("_Error", bound=type[ValueError])

# Exception types that the package raises deliberately. An internal bug that raises one of them
# also loses its traceback, unless Python runs with `-X dev`.
_EXPECTED_ERRORS = (TypeError, ValueError, LookupError, OSError, ImportError, KeyboardInterrupt)
# Parameters that take a sequence of integers, which users may pass as separate arguments.
_SEQUENCE_PARAMETERS = ("piles", "amounts")


def display_as_value_error(cls: _Error) -> _Error:
    """Class decorator: make a private subclass print and pickle as ValueError."""
    cls.__name__ = cls.__qualname__ = ValueError.__name__
    cls.__module__ = ValueError.__module__
    copyreg.pickle(cls, lambda error: (ValueError, error.args))
    return cls


def hide_internal_frames(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Decorator: keep only user frames in errors from `function`, or from its generator."""

    @wraps(function)
    def wrapper(*arguments: _Arguments.args, **keywords: _Arguments.kwargs) -> Any:
        try:
            result: Any = function(*arguments, **keywords)
        except BaseException as error:
            _add_sequence_hint(error, function, arguments)
            filter_traceback(error)
            raise
        return _hide_generator_frames(result) if type(result) is GeneratorType else result

    return wrapper


def _add_sequence_hint(error: BaseException, function: Any, arguments: tuple[Any, ...]) -> None:
    """Replace Python's arity message if integers were passed instead of one sequence."""
    # An error in binding the arguments has no traceback entry below that of the wrapper.
    if type(error) is not TypeError or not error.__traceback__ or error.__traceback__.tb_next:
        return
    code = function.__code__
    names = code.co_varnames[: code.co_argcount]
    if not names or names[-1] not in _SEQUENCE_PARAMETERS:
        return
    values = arguments[len(names) - 1 :]
    if len(values) > 1 and all(isinstance(value, Integral) for value in values):
        error.args = (
            f"{names[-1]} must be one argument, but {len(values)} were given: "
            f"{format_repr(values)}; pass them as one list or tuple",
        )


def _hide_generator_frames(items: Iterator[Any]) -> Iterator[Any]:
    try:
        yield from items
    except (Exception, KeyboardInterrupt) as error:
        filter_traceback(error)
        raise


def filter_traceback(error: BaseException) -> None:
    """Keep only user frames in the traceback of `error`.

    Rust code, and hot paths that cannot afford `hide_internal_frames`, call this directly.
    """
    if sys.flags.dev_mode:
        return
    user_entries = _collect_user_entries(error.__traceback__)
    is_package_error = type(error).__module__ == "lastmove"
    if not (user_entries or is_package_error or isinstance(error, _EXPECTED_ERRORS)):
        return
    _replace_traceback(error, user_entries)
    if cause := error.__cause__:
        _replace_traceback(cause, _collect_user_entries(cause.__traceback__))
    vars(error).pop("_render_traceback_", None)
    if hasattr(error, "_render_traceback_") or (user_entries and isinstance(error, Exception)):
        return
    # A notebook shows only these lines, so they include the location in user code.
    user_frames = [(entry.tb_frame, entry.tb_lineno) for entry in reversed(user_entries)]
    # Keep this frame out of the locals, where it would form a reference cycle.
    location = _format_user_location([*user_frames, *traceback.walk_stack(sys._getframe())])  # noqa: SLF001
    lines = [*render_without_traceback(error), *location]
    # A bound method of a list pickles without any reference to this package.
    vars(error)["_render_traceback_"] = lines.copy


def _collect_user_entries(entry: TracebackType | None) -> list[TracebackType]:
    """Return the entries of user code, including standard library frames below a user frame."""
    user_entries: list[TracebackType] = []
    while entry:
        package = _get_package_name(entry.tb_frame)
        if package != "lastmove" and (user_entries or package not in sys.stdlib_module_names):
            user_entries.append(entry)
        entry = entry.tb_next
    return user_entries


def _replace_traceback(error: BaseException, entries: list[TracebackType]) -> None:
    head = None
    for entry in reversed(entries):
        head = TracebackType(head, entry.tb_frame, entry.tb_lasti, entry.tb_lineno)
    BaseException.with_traceback(error, head)


def _format_user_location(frames: Iterable[tuple[FrameType, int]]) -> list[str]:
    """Return one line that locates the innermost user function, or no line if there is none."""
    for frame, line_number in frames:
        package = _get_package_name(frame)
        if package != "lastmove" and package not in sys.stdlib_module_names:
            name = frame.f_code.co_name
            return [] if name == "<module>" else [f"in {name}, line {line_number}"]
    return []


def _get_package_name(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]
