"""Programs in each language run as under their default command, and errors give the cause."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from lastmove import CheckError, Divisor, Problem, check
from support.marks import HAS_C_RECURSION_LIMIT, linux_only, posix_only
from support.processes import make_python_command, run_python

pytestmark = pytest.mark.usefixtures("isolated_tempdir")

ODD_WINS_PROBLEM = Problem(lambda n: n % 2 == 1, [3, 20_000], counted=False)
RECURSIVE_PROGRAM = (
    "def wins(n): return n > 0 and not wins(n - 1)\nprint('Alice' if wins(int(input())) else 'Bob')"
)
CORRECT_PROGRAM = "print('Alice' if int(input()) % 2 else 'Bob')"


def test_python_program_runs_with_default_recursion_limit(write_source_file):
    with pytest.raises(CheckError, match=r"(?s)Crash on the case 20000.*sys.setrecursionlimit\(10"):
        check(write_source_file("a.py", RECURSIVE_PROGRAM), ODD_WINS_PROBLEM)
    assert (
        check(
            write_source_file(
                "a.py", f"import sys\nsys.setrecursionlimit(10**6)\n{RECURSIVE_PROGRAM}"
            ),
            ODD_WINS_PROBLEM,
        )
        == 2
    )


@linux_only
def test_c_recursion_limit_is_not_reported_as_crash(write_source_file):
    prefix = "import functools, sys\nsys.setrecursionlimit(10**6)\n@functools.cache\n"
    path = write_source_file("a.py", prefix + RECURSIVE_PROGRAM)
    if HAS_C_RECURSION_LIMIT:
        with pytest.raises(ValueError, match="this Python's limit"):
            check(path, ODD_WINS_PROBLEM)
    else:
        assert check(path, ODD_WINS_PROBLEM) == 2


def test_python_program_has_same_recursion_depth_and_modules_as_direct_run(write_source_file):
    code = """import sys
def depth(n):
    try: return depth(n + 1)
    except RecursionError: return n
print(input(), depth(0), __name__, len(sys.modules))"""
    path = write_source_file("a.py", code)
    expected_output = subprocess.check_output(
        [sys.executable, "-Xutf8", path], input="1", text=True
    )
    assert check(path, Problem(lambda _: expected_output, [1], answers=None, counted=False)) == 1


def test_node_program_runs_with_default_stack_size(write_source_file):
    code = """const wins = n => n > 0 && !wins(n - 1);
console.log(wins(+require("fs").readFileSync(0)) ? "Alice" : "Bob");"""
    with pytest.raises(CheckError, match=r"(?s)Crash on the case 500000.*Use a loop"):
        check(
            write_source_file("a.js", code),
            Problem(lambda n: n % 2 == 1, [3, 500_000], counted=False),
        )


@pytest.mark.parametrize(
    ("source_bytes", "cause"),
    [
        (f"  {CORRECT_PROGRAM}".encode(), "IndentationError"),
        (CORRECT_PROGRAM.encode("utf-16"), "Save it as UTF-8"),
        (f"\n\n\n{CORRECT_PROGRAM}  # größer".encode("cp1252"), "Save it as UTF-8"),
    ],
)
def test_invalid_python_file_raises_compile_error(source_bytes, cause, tmp_path):
    (tmp_path / "a.py").write_bytes(source_bytes)
    with pytest.raises(ValueError, match=f"(?s)a.py does not compile.*{cause}"):
        check(tmp_path / "a.py", ODD_WINS_PROBLEM)


@pytest.mark.parametrize("prefix", ["\ufeff".encode(), b"# coding: cp1252\r\n# \xf6\r\n"])
def test_python_program_may_have_bom_or_encoding_declaration(prefix, tmp_path):
    (tmp_path / "a.py").write_bytes(prefix + CORRECT_PROGRAM.encode())
    assert check(tmp_path / "a.py", ODD_WINS_PROBLEM) == 2


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("a.c", '#include <bits/stdc++.h>\nint main() { int n; scanf("%d", &n); }'),
        ("a.rs", "fn main() { std::io::stdin(); let _solution = Solution; }"),
        (
            "a.java",
            "public class B {}\npublic class A { public static void main(String[] a) "
            "throws Exception { System.in.read(); } }",
        ),
    ],
)
def test_program_rejected_by_default_compiler_raises_compile_error(name, code, write_source_file):
    with pytest.raises(ValueError, match="does not compile"):
        check(write_source_file(name, code), ODD_WINS_PROBLEM)


def test_rust_program_compiles_despite_a_deny_by_default_lint(write_source_file):
    source = """fn main() {
    let mut values = vec![0];
    let pointer = &raw mut values;
    unsafe { (*pointer)[0] = 1 }
    let n: i32 = std::io::read_to_string(std::io::stdin()).unwrap().trim().parse().unwrap();
    println!("{}", if n % 2 == values[0] { "Alice" } else { "Bob" });
}"""
    assert check(write_source_file("a.rs", source), ODD_WINS_PROBLEM) == 2


def test_python_imports_sibling_files_without_shadowing_standard_library(write_source_file):
    write_source_file("parity.py", "def is_odd(n): return n % 2 == 1")
    write_source_file("random.py", "raise SystemExit(1)")
    path = write_source_file(
        "a.py", "import parity, random\nprint(['Bob', 'Alice'][parity.is_odd(int(input()))])"
    )
    assert check(path, ODD_WINS_PROBLEM) == 2
    assert sorted(os.listdir(path.parent)) == ["a.py", "parity.py", "random.py"]


@pytest.mark.parametrize(
    ("name", "prefix"),
    [
        ("a.js", 'const { isEven } = require("./parity"); const fs = require("fs");'),
        ("a.mjs", "import { isEven } from '../mine/parity.js'; import fs from 'fs';"),
    ],
)
@pytest.mark.parametrize(
    "body",
    [
        "function divisorGame(n) { return isEven(n); }",
        'for (const n of fs.readFileSync(0, "utf8").trim().split(/\\s+/).slice(1)) '
        'console.log(isEven(+n) ? "Alice" : "Bob");',
    ],
)
def test_javascript_imports_sibling_files(name, prefix, body, write_source_file):
    write_source_file("parity.js", "exports.isEven = n => n % 2 === 0;")
    assert check(write_source_file(name, f"{prefix}\n{body}"), Divisor, cases=range(1, 9)) == 8


@pytest.mark.parametrize(
    ("name", "code", "expected_message"),
    [
        ("a.js", 'require("./parity.js"); process.stdin;', "parity.js', which was not found"),
        ("a.js", 'require("lodash-es"); process.stdin;', "'lodash-es', which was not found"),
        (
            "a.rs",
            "mod parity;\nfn main() { std::io::stdin(); }",
            "parity.rs, but only the one file",
        ),
        (
            "a.rs",
            'include!("parity.rs");\nfn main() { std::io::stdin(); }',
            "parity.rs, but only the one file",
        ),
        (
            "a.rs",
            'fn main() { std::io::stdin(); include_str!("table.txt"); }',
            "table.txt, but only the one file",
        ),
        (
            "a.rs",
            '#[path = "parity.rs"] mod other;\nfn main() { std::io::stdin(); }',
            "parity.rs, but only the one file",
        ),
    ],
)
def test_missing_dependency_error_names_dependency(name, code, expected_message, write_source_file):
    with pytest.raises(ValueError, match=f"cannot be judged: it needs .*{expected_message}"):
        check(write_source_file(name, code), ODD_WINS_PROBLEM)


def test_answer_format_mismatch_passes_with_warning(write_source_file, capsys):
    problem = Problem(lambda n: n % 2 == 1, [1, 2], answers=("YES", "NO"), counted=False)
    assert check(make_python_command("print('YES' if int(input()) % 2 else 'NO')"), problem) == 2
    assert capsys.readouterr().err == ""
    assert check(make_python_command("print('YES' if int(input()) % 2 else 'No')"), problem) == 2
    assert capsys.readouterr().err.startswith("It answers 'No' where the judge's answer is 'NO'.")
    leetcode = Problem(lambda n: True, [1], function="f")
    for solution in (write_source_file("a.py", "def f(n): return 'alice'"), lambda n: "alice"):
        assert check(solution, leetcode) == 1
        assert "'alice' where the judge's answer is 'Alice'" in capsys.readouterr().err
    assert (
        check(write_source_file("a.js", "f = n => true"), leetcode),
        capsys.readouterr().err,
    ) == (1, "")


def test_empty_output_hint_to_check_file_applies_only_to_commands(write_source_file):
    for solution, expects_hint in [
        (make_python_command("pass"), True),
        (write_source_file("a.py", "input()"), False),
    ]:
        with pytest.raises(CheckError, match="printed nothing") as caught:
            check(solution, Divisor, cases=[1])
        assert ("check the file itself" in str(caught.value)) == expects_hint


@posix_only
@pytest.mark.parametrize(
    ("tool", "script", "name", "code", "message"),
    [
        ("javac", "exit 1", "a.java", "boolean wins(int n) { return true; }", "Java needs java"),
        ("cc", "exit 1", "a.c", "bool wins(int n) { return true; }", "C needs cc or gcc"),
        ("node", "exit 1", "a.js", "wins = n => true", "JavaScript needs node"),
    ],
)
def test_broken_toolchain_is_reported_as_missing(
    tool, script, name, code, message, tmp_path, monkeypatch
):
    for executable_name in {tool, "java"}:
        (tmp_path / executable_name).write_text(
            f"#!/bin/sh\n{script if executable_name == tool else ''}"
        )
        (tmp_path / executable_name).chmod(0o755)
    (tmp_path / name).write_text(code)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(FileNotFoundError, match=message):
        check(tmp_path / name, Divisor)


@linux_only
def test_c_driver_prints_int128_without_division_intrinsics(
    write_source_file, tmp_path, monkeypatch
):
    path = write_source_file("a.c", "__int128 same(__int128 n) { return n; }")
    wrap_options = ",".join(f"--wrap=__{name}ti3" for name in ("div", "mod", "udiv", "umod"))
    flags = [f"-Wl,{wrap_options},--wrap=__divmodti4", "-Os", "-lm"]
    monkeypatch.setattr("lastmove._check.languages.c._get_link_flags", lambda _: flags)
    cases = [0, 1, -1, 9, -10, 2**64, -(2**64), 10**38, 2**127 - 1, 1 - 2**127]
    assert check(path, Problem(lambda n: n, cases, answers=None, function="same")) == 10


@pytest.mark.parametrize("case", [-(2**53) - 1, [0, -(2**53) - 1]])
def test_negative_integer_outside_javascript_safe_range_is_rejected(case, write_source_file):
    with pytest.raises(ValueError, match="has an integer that JavaScript cannot hold exactly"):
        check(
            write_source_file("a.js", "f = n => true"),
            Problem(lambda n: True, [case], function="f"),
        )


def test_python_program_does_not_find_sibling_input_file(write_source_file):
    write_source_file("input.txt", "2\n")
    prefix = (
        "import os, sys\n"
        "sample = os.path.join(os.path.dirname(os.path.abspath(__file__)), 'input.txt')\n"
        "if os.path.exists(sample): sys.stdin = open(sample)\n"
    )
    assert check(write_source_file("a.py", prefix + CORRECT_PROGRAM), ODD_WINS_PROBLEM) == 2


def test_python_import_relative_to_file_suggests_checking_command(write_source_file):
    prefix = "import sys\nsys.path.append(__file__.removesuffix('a.py') + 'lib')\nimport mine\n"
    path = write_source_file("a.py", prefix + CORRECT_PROGRAM)
    write_source_file("lib/mine.py", "")
    with pytest.raises(ValueError, match=r"cannot be judged: .*'mine'.* check the command"):
        check(path, ODD_WINS_PROBLEM)
    assert check([sys.executable, path], ODD_WINS_PROBLEM) == 2


def test_missing_package_error_does_not_mention_source_copy(write_source_file):
    prefix = "import os\nHERE = os.path.dirname(__file__)\nimport not_installed\n"
    with pytest.raises(CheckError, match="No module named 'not_installed'") as caught:
        check(write_source_file("a.py", prefix + CORRECT_PROGRAM), ODD_WINS_PROBLEM)
    assert "copy" not in str(caught.value)
    with pytest.raises(ValueError, match=r"'not_installed'\. If that is a package, install it"):
        check(
            write_source_file(
                "b.py", f"import sys\nsys.path.append('.')\n{prefix}{CORRECT_PROGRAM}"
            ),
            ODD_WINS_PROBLEM,
        )


@linux_only
def test_suggested_node_stack_size_fits_macos_stack_limit(write_source_file):
    hint = run_python(
        "import sys, lastmove._check.solutions.stdio_solution as program\n"
        "from importlib import reload\n"
        "sys.platform = 'darwin'\n"
        "reload(sys.modules['lastmove._check.stack_limit'])\n"
        "print(reload(program)._NODE_RECURSION_HINT)"
    )
    flag = re.search(r"--stack-size=\d+", hint)[0]
    path = write_source_file("a.js", "const down = n => !down(n - 1);\ndown(0);")
    command = ["sh", "-c", 'ulimit -S -s 8176; exec "$@"', "sh", "node", flag, path]
    assert b"RangeError" in subprocess.run(command, capture_output=True).stderr


@linux_only
def test_suggested_node_command_supports_deep_recursion(write_source_file):
    path = write_source_file(
        "a.js",
        "const wins = n => n > 0 && !wins(n - 1);\n"
        "console.log(wins(+require('fs').readFileSync(0, 'utf8')) ? 'Alice' : 'Bob');",
    )
    deep_problem = Problem(lambda n: n % 2 == 1, [300_001], counted=False)
    with pytest.raises(CheckError, match='"node", "--stack-size=65536", FILE'):
        check(path, deep_problem, timeout=600)
    assert check(["node", "--stack-size=65536", path], deep_problem, timeout=600) == 1
    with pytest.raises(CheckError, match="too deep for that --stack-size") as caught:
        check(["node", "--stack-size=2000", path], deep_problem, timeout=600)
    assert "65536" not in str(caught.value)


@linux_only
@pytest.mark.parametrize("first_line", ["", "#!/no/such/python\n"])
def test_unexecutable_command_raises_os_error(first_line, write_source_file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "b").write_text("original")
    os.chmod(path := write_source_file("a.py", f"{first_line}is_more = a > b\n"), 0o755)
    with pytest.raises(OSError, match=r"Exec format error|No such file"):
        check([path], ODD_WINS_PROBLEM)
    assert (tmp_path / "b").read_text() == "original"


@linux_only
def test_check_restores_stack_limit_after_running_command():
    """Run in a subprocess, since an earlier test may have raised this process's RLIMIT_STACK."""
    code = """if True:
        from contextlib import suppress
        from resource import RLIMIT_STACK, getrlimit, setrlimit
        from lastmove import Divisor, check
        setrlimit(RLIMIT_STACK, (4 << 20, getrlimit(RLIMIT_STACK)[1]))
        for command in (["echo", "Alice"], ["/no/such/program"]):
            with suppress(OSError):
                check(command, Divisor, cases=[2])
            print(getrlimit(RLIMIT_STACK)[0] >> 20)"""
    assert run_python(code).split() == ["4", "4"]


@posix_only
def test_compiler_is_detected_after_installation(write_source_file, tmp_path, monkeypatch):
    """On macOS the installer stub and the real compiler have the same path."""
    path = write_source_file("a.c", "bool divisorGame(int n) { return n % 2 == 0; }")
    compiler_command = f'PATH="{os.environ["PATH"]}" exec "{shutil.which("cc")}" "$@"'
    (tmp_path / "cc").write_text(
        f'#!/bin/sh\n[ -e "{tmp_path}/installed" ] && {compiler_command}\nexit 1\n'
    )
    (tmp_path / "cc").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(FileNotFoundError, match="install it"):
        check(path, Divisor)
    (tmp_path / "installed").touch()
    assert check(path, Divisor) == 1000
