"""A standalone script that calls the function of a Python solution on each case.

    python_driver.py STACK_BYTES COPY_PATH SOURCE_PATH TARGET

TARGET is the function's dotted name. If it is "-", only compile COPY_PATH. If it is "", only
compile SOURCE_PATH, decoded as Python decodes a script.
"""

import __future__

import ast
import builtins
import importlib
import json
import os
import sys
import tokenize
import traceback
from numbers import Integral
from types import CodeType, ModuleType
from typing import Any

# As on LeetCode, a solution starts with `import module` and `from module import *` for these.
_PRELOADED_MODULES = """sys io json statistics string re datetime typing collections heapq bisect
copy random operator math itertools functools"""
_LEETCODE_RECURSION_LIMIT = 300_000
# The format of the `answers` file in all languages. `str.split` treats the terminator as
# whitespace. The prefix marks an answer that is neither a string nor an integer.
ANSWER_TERMINATOR = "\x1e"
REPR_PREFIX = "\x15"
HAS_C_RECURSION_LIMIT = sys.version_info[:2] in ((3, 12), (3, 13))
C_RECURSION_LIMIT_MESSAGE = (
    "it recursed through C code, such as functools.cache, deeper than Python 3.12 and 3.13 allow "
    "whatever the recursion limit. That is this Python's limit; check it with 3.11 or 3.14"
)


def run_solution(copy_path: str, source_path: str, target: str) -> None:
    try:
        with open(copy_path, encoding="utf-8") if target else tokenize.open(source_path) as file:
            source = file.read()
    except (SyntaxError, UnicodeError):
        sys.exit("Python cannot read it, since it is not in UTF-8. Save it as UTF-8.")
    tree = ast.parse(source, source_path)
    compile(tree, source_path, "exec")
    if target in ("", "-"):
        return
    module = sys.modules["solution"] = ModuleType("solution")
    module.__file__ = source_path
    sys.argv[:] = [source_path]
    sys.path.append(os.path.dirname(source_path))
    sys.setrecursionlimit(_LEETCODE_RECURSION_LIMIT)
    with open("cases") as cases_file, open("answers", "w", errors="replace") as answers_file:
        _execute_statements_ignoring_errors(tree, source_path, vars(module))
        for arguments in json.load(cases_file):
            answer = _resolve_target(vars(module), target)(*arguments)
            print(_encode_answer(answer), end=ANSWER_TERMINATOR, file=answers_file, flush=True)


def _encode_answer(answer: Any) -> str:
    """Encode `answer` so that it is parsed as an in-process solution's answer would be."""
    if type(answer).__module__ == "numpy" and getattr(answer, "ndim", None) == 0:
        answer = answer.item()
    if isinstance(answer, str):
        return answer.replace(ANSWER_TERMINATOR, " ")
    if isinstance(answer, Integral) and not isinstance(answer, bool):
        return str(int(answer))
    return f"{REPR_PREFIX}{answer!r}"


def is_c_recursion_limit_error(error: BaseException) -> bool:
    """Whether `error` is a `RecursionError` raised well below `sys.getrecursionlimit()`."""
    if not isinstance(error, RecursionError) or not HAS_C_RECURSION_LIMIT:
        return False
    current_frame = sys._getframe()  # noqa: SLF001
    frames = [*traceback.walk_stack(current_frame), *traceback.walk_tb(error.__traceback__)]
    return len(frames) < sys.getrecursionlimit() * 0.9


def _execute_statements_ignoring_errors(
    tree: ast.Module, source_path: str, namespace: dict[str, Any]
) -> None:
    modules = {name: importlib.import_module(name) for name in _PRELOADED_MODULES.split()}
    for module in modules.values():
        public_names = getattr(module, "__all__", [name for name in dir(module) if name[0] != "_"])
        namespace |= {
            name: getattr(module, name) for name in public_names if not hasattr(builtins, name)
        }
    namespace |= modules | {"os": os}
    future_flags = 0
    # Execute each statement separately, so that a failing demo call or unused import is not fatal.
    for statement in tree.body:
        code = compile(ast.Module([statement], []), source_path, "exec", future_flags)
        future_flags = code.co_flags & __future__.annotations.compiler_flag
        try:
            exec(code, namespace)
        except (Exception, SystemExit) as error:
            print(f"While loading line {statement.lineno}: {error!r}", file=sys.stderr)


def _resolve_target(namespace: dict[str, Any], target: str) -> Any:
    """Return the function that `target` names. A method is bound to a new instance."""
    *scopes, name = target.split(".")
    if scopes:
        return getattr(eval(".".join(scopes), namespace)(), name)
    if _is_method(namespace[name]):  # The user copied the method without its class.
        methods = {key: value for key, value in namespace.items() if _is_method(value)}
        return getattr(type("Solution", (), methods)(), name)
    return namespace[name]


def _is_method(value: Any) -> bool:
    code = getattr(getattr(value, "__wrapped__", value), "__code__", None)
    return isinstance(code, CodeType) and "self" in code.co_varnames[:1]


def _is_main_stack_too_small(stack_bytes: int) -> bool:
    if sys.platform != "linux":
        return True
    import resource

    soft_limit, _ = resource.getrlimit(resource.RLIMIT_STACK)
    return 0 <= soft_limit < stack_bytes


def _run_solution_in_thread(arguments: list[str], stack_bytes: int) -> None:
    """Call `run_solution` in a new thread, whose stack is not bound by the main thread's limit."""
    import threading

    errors: list[BaseException] = []

    def run_and_capture_error() -> None:
        try:
            run_solution(*arguments)
        except BaseException as error:
            errors.append(error)

    threading.stack_size(stack_bytes - (1 << 20))  # Windows rejects a size of 256 MB or more.
    thread = threading.Thread(target=run_and_capture_error)
    thread.start()
    thread.join()
    if errors:
        raise errors[0]


def main() -> None:
    stack_bytes = int(sys.argv[1])
    arguments = sys.argv[2:]
    try:
        if _is_main_stack_too_small(stack_bytes):
            _run_solution_in_thread(arguments, stack_bytes)
        else:
            run_solution(*arguments)
    except Exception as error:
        if is_c_recursion_limit_error(error):
            sys.exit(C_RECURSION_LIMIT_MESSAGE)
        user_frames = error.__traceback__
        while user_frames and user_frames.tb_frame.f_code.co_filename in (__file__, ast.__file__):
            user_frames = user_frames.tb_next
        traceback.print_exception(error.with_traceback(user_frames), limit=-20)
        sys.exit(1)


if __name__ == "__main__":
    main()
