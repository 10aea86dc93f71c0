"""Calls functions of the C library. `ctypes` is imported lazily, since not every Python has it."""

from functools import cache
from typing import Any


def call_libc(function_name: str, *arguments: int | bytes | bytearray) -> int:
    """Passes an int as a long, and a buffer as a pointer."""
    from ctypes import c_char, c_long

    def convert_argument(value: int | bytes | bytearray) -> object:
        if isinstance(value, bytearray):
            return (c_char * len(value)).from_buffer(value)
        return c_long(value) if isinstance(value, int) else value

    function = getattr(_load_libc(), function_name)
    return int(function(*map(convert_argument, arguments)))


def get_errno() -> int:
    """Returns `errno` as this thread's last `call_libc` left it."""
    import ctypes

    return ctypes.get_errno()


@cache
def _load_libc() -> Any:
    from ctypes import CDLL

    return CDLL(None, use_errno=True)
