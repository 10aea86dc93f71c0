"""Builds Python solutions for the interpreter that runs lastmove."""

import ast
import io
import json
import os
import re
import textwrap
import tokenize
import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from lastmove._base.process.tree import get_python_executable
from lastmove._check.languages import python_driver
from lastmove._check.languages.base import (
    BuildPlan,
    CallSignature,
    EntryPoint,
    Language,
    try_command,
)
from lastmove._check.stack_limit import JUDGE_STACK_BYTES
from lastmove._problems.argument_types import Arguments

# Matched in the log and not in the source, since code for both Python 2 and 3 may use these names.
_PYTHON_2_ERROR_PATTERN = (
    r"^(NameError: name '(raw_input|xrange|unichr|basestring)' is not defined"
    r"|SyntaxError: Missing parentheses in call to 'print')"
)
_SYS_PATH_PATTERN = r"sys\.path|from sys import.*path|addsitedir"


class Python(Language):
    name = "Python"
    suffixes = (".py", ".py3")

    def detect_encoding(self, data: bytes) -> str:
        with suppress(SyntaxError):
            return tokenize.detect_encoding(io.BytesIO(data).readline)[0]
        return super().detect_encoding(data)

    def find_entry_points(self, source: str) -> list[EntryPoint]:
        return list(_iter_entry_points(_parse_or_empty(source).body, ()))

    def has_main(self, source: str) -> bool:
        return any(
            isinstance(node, ast.Call)
            for statement in _parse_or_empty(source).body
            if not isinstance(statement, ast.FunctionDef | ast.ClassDef)
            for node in ast.walk(statement)
        )

    def serialize_cases(self, cases: list[Arguments]) -> str:
        return json.dumps(cases)

    def iter_build_plans(
        self, source: str, signature: CallSignature | None, source_path: Path, build_directory: Path
    ) -> Iterator[BuildPlan]:
        python = [get_python_executable(), "-B", "-P", "-Xutf8"]
        driver = [*python, python_driver.__file__, str(JUDGE_STACK_BYTES)]
        copy_path = str(build_directory / "solution.py")
        if signature is None:
            # Run a copy, since on a judge there is no input.txt in the directory of `__file__`.
            yield BuildPlan(
                {"solution.py": source_path.read_bytes()},
                compile_command=[*driver, "", str(source_path), ""],
                run_command=[*python, copy_path],
                environment={"PYTHONPATH": _build_python_path(source_path)},
            )
            return
        entry_point = signature.entry_point
        target = ".".join([*entry_point.enclosing_scopes, entry_point.name])
        yield BuildPlan(
            {"solution.py": textwrap.dedent(source)},
            compile_command=[*driver, copy_path, str(source_path), "-"],
            run_command=[*driver, copy_path, str(source_path), target],
        )

    def find_unjudgeable_reason(self, log: str, source: str) -> str:
        if match := re.search(_PYTHON_2_ERROR_PATTERN, log, re.M):
            return f"it is Python 2, and only Python 3 is run ({match[0]})"
        may_import_via_file = "__file__" in source and re.search(_SYS_PATH_PATTERN, source)
        if may_import_via_file and (match := re.search("^ModuleNotFoundError.*", log, re.M)):
            return (
                f"{match[0]}. If that is a package, install it. If the program finds it through "
                '`__file__`, check the command ["python", FILE], since here a copy runs elsewhere'
            )
        may_recurse_in_c = "setrecursionlimit" in source and re.search(r"\b(lru_)?cache\b", source)
        has_reached_c_limit = (
            python_driver.HAS_C_RECURSION_LIMIT and may_recurse_in_c and "RecursionError" in log
        )
        message = python_driver.C_RECURSION_LIMIT_MESSAGE
        return message if has_reached_c_limit or message in log else ""


def _build_python_path(source_path: Path) -> str:
    """Return the default `sys.path`, followed by the directory of `source_path`.

    A judge has no sibling files, so a `random.py` there must not shadow the standard module.
    """
    code = "import os, sys; sys.stdout.buffer.write(os.fsencode(os.pathsep.join(sys.path)))"
    default_path = os.fsdecode(try_command(get_python_executable(), "-P", "-c", code) or b"")
    return os.pathsep.join([default_path, str(source_path.parent)])


def _parse_or_empty(source: str) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(textwrap.dedent(source))
    except (SyntaxError, ValueError, RecursionError):
        return ast.Module([], [])  # The build reports the error.


def _iter_entry_points(body: list[ast.stmt], scopes: tuple[str, ...]) -> Iterator[EntryPoint]:
    for node in body:
        match node:
            case ast.ClassDef():
                yield from _iter_entry_points(node.body, (*scopes, node.name))
            case (
                ast.FunctionDef(name=name, args=args)
                | ast.Assign(targets=[ast.Name(id=name)], value=ast.Lambda(args=args))
            ):
                parameters = [parameter.arg for parameter in args.posonlyargs + args.args]
                is_method = bool(scopes) and not _is_static(node, parameters)
                if is_method or parameters[:1] in (["self"], ["cls"]):
                    del parameters[0]
                if parameters and not name.startswith("__"):
                    required_count = len(parameters) - len(args.defaults)
                    yield EntryPoint(name, scopes, node.lineno, required_count, tuple(parameters))


def _is_static(node: ast.stmt, parameters: list[str]) -> bool:
    decorators = map(ast.unparse, getattr(node, "decorator_list", ()))
    return len(parameters) <= 1 or "staticmethod" in decorators
