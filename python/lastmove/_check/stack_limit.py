"""The stack size of a solution's process, and how each platform sets it.

    Linux     the child inherits RLIMIT_STACK from this process    `raise_stack_limit`
    macOS     a linker flag, and a shell that runs `ulimit -s`     `wrap_with_ulimit`
    Windows   a linker flag                                        `get_linker_stack_flags`

Java, Node.js and the Python driver also receive the size on their command line.
"""

import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

if sys.platform == "linux":
    import resource

# The stack size that judges provide, in all languages.
JUDGE_STACK_BYTES = 256 << 20

_ULIMIT_PREFIX = ["/bin/sh", "-c", 'ulimit -S -s "$(ulimit -H -s)"; exec "$@"', "sh"]
# RLIMIT_STACK is shared by all threads of this process.
_rlimit_lock = threading.Lock()


def get_max_stack_bytes() -> int:
    """Return `JUDGE_STACK_BYTES`, capped on Linux by the hard RLIMIT_STACK."""
    max_bytes = JUDGE_STACK_BYTES
    if sys.platform == "linux":
        _, hard_limit = resource.getrlimit(resource.RLIMIT_STACK)
        if hard_limit != resource.RLIM_INFINITY:
            max_bytes = min(hard_limit, max_bytes)
    return max_bytes


@contextmanager
def raise_stack_limit() -> Iterator[None]:
    """On Linux, set the soft RLIMIT_STACK that children spawned in the block inherit.

    A shell wrapper could set it too, but it would run a file that `exec` rejects as a script.
    """
    with ExitStack() as cleanup:
        if sys.platform == "linux":
            cleanup.enter_context(_rlimit_lock)
            soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_STACK)
            cleanup.callback(resource.setrlimit, resource.RLIMIT_STACK, (soft_limit, hard_limit))
            resource.setrlimit(resource.RLIMIT_STACK, (get_max_stack_bytes(), hard_limit))
        yield


def wrap_with_ulimit(command: Sequence[str | Path]) -> list[str | Path]:
    """On macOS and BSD, run `command` in a shell that raises the stack limit to the hard limit."""
    prefix = [] if sys.platform in ("linux", "win32") else _ULIMIT_PREFIX
    return [*prefix, *command]


def get_linker_stack_flags(*, is_msvc: bool) -> list[str]:
    """Return the linker flags that reserve `JUDGE_STACK_BYTES`. Linux needs none."""
    if is_msvc:
        return [f"/STACK:{JUDGE_STACK_BYTES}"]
    if sys.platform == "win32":
        return [f"-Wl,--stack,{JUDGE_STACK_BYTES}"]
    return [f"-Wl,-stack_size,{JUDGE_STACK_BYTES:#x}"] if sys.platform == "darwin" else []


# Node's --stack-size does not allocate a stack, so it must stay below the real size. On Linux it
# is 7/8 of that size. Elsewhere, a user's command has only the system default of 8 MB.
_NODE_COMMAND_KILOBYTES = get_max_stack_bytes() * 7 // 8192 if sys.platform == "linux" else 7000
# The --stack-size that a hint suggests for a user's command.
NODE_HINT_STACK_KILOBYTES = min(_NODE_COMMAND_KILOBYTES, 65536)
# The --stack-size of the JavaScript driver, whose limit on macOS `wrap_with_ulimit` raises.
NODE_DRIVER_STACK_KILOBYTES = 50_000 if sys.platform == "darwin" else _NODE_COMMAND_KILOBYTES
