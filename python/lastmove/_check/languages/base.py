"""The interface that each supported language implements."""

import codecs
import math
import os
import shutil
import subprocess
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from lastmove._problems.argument_types import Arguments, ArgumentType

_COMMAND_TIMEOUT_SECONDS = 60


@dataclass(frozen=True)
class EntryPoint:
    """A function in a source file that has at least one parameter."""

    name: str
    enclosing_scopes: tuple[str, ...]
    """The names of the enclosing classes, namespaces and modules, outermost first."""
    line_number: int
    required_argument_count: int
    parameters: tuple[str, ...] = ()

    def can_accept(self, argument_types: Sequence[ArgumentType]) -> bool:
        # In C, a list takes two parameters: a pointer and a length.
        min_count = self.required_argument_count - argument_types.count(ArgumentType.LIST)
        return min_count <= len(argument_types) <= len(self.parameters)

    def __str__(self) -> str:
        return f"{'.'.join([*self.enclosing_scopes, self.name])} (line {self.line_number})"


@dataclass(frozen=True)
class CallSignature:
    entry_point: EntryPoint
    argument_types: tuple[ArgumentType, ...]


@dataclass(frozen=True)
class BuildPlan:
    """The files to write to the build directory, and the commands to run in it."""

    files: Mapping[str, str | bytes]
    """The content of each file, by name. The first file is the copy of the user's source."""
    compile_command: Sequence[str | Path]
    run_command: Sequence[str | Path]
    environment: Mapping[str, str] = field(default_factory=dict)
    syntax_checks: Sequence["BuildPlan"] = ()
    """Plans for the same source without the driver. If all fail, their error is reported."""


class Language(ABC):
    name: str
    suffixes: tuple[str, ...]
    version_flag = "--version"
    max_exact_integer: float = math.inf
    """The largest absolute value that a driver can pass to a function exactly."""

    @abstractmethod
    def find_entry_points(self, source: str) -> list[EntryPoint]: ...

    @abstractmethod
    def iter_build_plans(
        self, source: str, signature: CallSignature | None, source_path: Path, build_directory: Path
    ) -> Iterator[BuildPlan]:
        """Yield plans, best first, with a driver for `signature` or, if it is None, with no driver.

        A plan must preserve the line numbers of `source`. A driver reads the file `cases`. After
        each call, it appends the answer and `ANSWER_TERMINATOR` to the file `answers`. It writes a
        null answer as `REPR_PREFIX` and "None".
        """

    def has_main(self, source: str) -> bool:
        """Whether `source` could be a standalone program."""
        return True

    def can_represent(self, arguments: Arguments) -> bool:
        """Whether no integer in `arguments` exceeds `max_exact_integer` in absolute value."""
        for argument in arguments:
            integers = [argument] if isinstance(argument, int) else argument
            if isinstance(integers, str) or not integers:
                continue
            if max(max(integers), -min(integers)) > self.max_exact_integer:
                return False
        return True

    def detect_encoding(self, data: bytes) -> str:
        # Other encodings differ from UTF-8 only in comments and string literals.
        is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        return "utf-16" if is_utf16 else "utf-8-sig"

    def serialize_cases(self, cases: list[Arguments]) -> str:
        """Return the content of the `cases` file: the case count, and then each argument.

        All tokens are integers. A list is its length and its items. A string is the list of its
        UTF-8 bytes.
        """
        integers = [len(cases)]
        for arguments in cases:
            for argument in arguments:
                value = argument.encode() if isinstance(argument, str) else argument
                integers += [value] if isinstance(value, int) else [len(value), *value]
        return " ".join(map(str, integers))

    def find_unjudgeable_reason(self, log: str, source: str) -> str:
        """Return why `source` cannot be judged, or "", from the `log` of a failed build or run."""
        return ""

    def extract_warnings(self, log: str) -> list[str]:
        """Return the lines of a compiler's `log` that may explain a crash."""
        return []

    def find_executable(self, *names: str) -> str:
        """Return the path of the first of `names` that accepts `version_flag`.

        Being on PATH is not enough: macOS has stubs that only print installation instructions.
        """
        for path in map(os.path.abspath, filter(None, map(shutil.which, names))):
            if try_command(path, self.version_flag) is not None:
                return path
        raise FileNotFoundError(
            f"{self.name} needs {' or '.join(names)}; install it, and put it on PATH"
        )


def try_command(*command: str) -> bytes | None:
    """Run `command` with empty stdin, and return its stdout, or None if it fails.

    A failure is not cached, since the user may install the tool later.
    """
    with suppress(subprocess.CalledProcessError):
        return _run_cached(command)
    return None


@cache
def _run_cached(command: tuple[str, ...]) -> bytes:
    result = subprocess.run(
        command, input=b"", capture_output=True, timeout=_COMMAND_TIMEOUT_SECONDS, check=True
    )
    return result.stdout


def is_msvc_target(compiler: str, print_target_flag: str) -> bool:
    return sys.platform == "win32" and b"msvc" in (try_command(compiler, print_target_flag) or b"")
