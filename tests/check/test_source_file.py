"""`check` on realistic source files. Tests replace the placeholder RESULT with an expression."""

import os
import re
import subprocess
import sys
from importlib import import_module
from importlib.util import find_spec

import pytest

from lastmove import CheckError, Divisor, Piles, Problem, check
from lastmove._cli import main
from support.marks import linux_only, needs_deep_c_recursion
from support.processes import LASTMOVE_COMMAND, run_command

pytestmark = pytest.mark.usefixtures("isolated_tempdir")

resource = find_spec("resource") and import_module("resource")
SOURCES = {
    "1025. divisor game.py": """\ufeffclass Solution:
    calls = 0
    @lru_cache(None)
    def deep(self, n): return n and self.deep(n - 1) + 1
    def divisorGame(self, N: int, memo: Optional[List[int]] = None) -> bool:
        self.calls += 1
        print("x" * 9999, collections.Counter(), pow(2, 3, 5), inf, sqrt(N))
        return RESULT and self.calls == 1 and (N < 1000 or self.deep(N) == N)
assert Solution().divisorGame(int(input()))
if __name__ == "__main__": raise SystemExit(1)
""",
    "random.py": """    def divisorGame(self, N): return int(self.helper(N, 0))
    def helper(self, N, depth): return RESULT if depth > 50_000 * (N == 9) else self.helper(N, depth + 1)
""",
    "twice.py": """class Solution:
    def divisorGame(self, N): return None
class Solution:
    def divisorGame(self, N): return RESULT
class Solution2:
    def divisorGame(self, N): return None
""",
    "other name.py": "wins = lambda N: RESULT",
    "whole.py": """def divisorGame(n): return n % 2 == 0
if __name__ == "__main__":
    for N in [int(input()) for _ in range(int(input()))]: print("ALICE" if RESULT else "BOB")
""",
    "bare.c": """int deep(int n) { volatile char frame[100] = {0}; return n ? deep(n - 1) + frame[5] : 0; }
bool divisorGame(int N) { printf("{"); free(malloc(1)); return RESULT + (N == 9 ? deep(1000000) : 0); }
int main() { int n; scanf("%d", &n); printf("%d", divisorGame(n)); }
""",
    "whole.c": """#include <stdio.h>
int main() { int t, N; scanf("%d", &t); while (scanf("%d", &N) == 1) puts(RESULT ? "Alice" : "Bob"); }
""",
    "twice.cpp": """class Solution { public: bool divisorGame(int n) { return true; } };
// class Solution {
namespace mine { class Solution {
    int calls = 0;
public:
    bool divisorGame(int N) { vector<int> seen(N); cout << N; return RESULT && ++calls == 1; }
}; }
int main() { cout << mine::Solution().divisorGame(2); }
""",
    "whole.cpp": """#include <bits/stdc++.h>
int main() {
#ifndef ONLINE_JUDGE
    freopen("input.txt", "r", stdin);
#endif
    int N; std::cin >> N; while (std::cin >> N) std::cout << (RESULT ? "Alice\\n" : "Bob\\n");
}
""",
    "_1025.java": """\ufeffpackage a.b;
/* Gödel */ public class DivisorGame {
    public static void main(String[] words) { System.out.println("demo"); }
    class Solution {
        List<Integer> seen = new ArrayList<>();
        int deep(int n) { return n == 0 ? 0 : deep(n - 1); }
        private boolean divisorGame(final int N) {
            seen.add(deep(N == 9 ? 500000 : 0)); System.out.println(N);
            return RESULT && seen.size() == 1;
        }
    }
}
""",
    "bare.java": "import java.io.*;\npublic boolean divisorGame(int N) { return RESULT; }",
    "whole.java": """package contest;
public final class Main { public static void main(String[] words) {
    java.util.Scanner in = new java.util.Scanner(System.in);
    for (int t = in.nextInt(); t > 0; t--) { int N = in.nextInt(); System.out.println(RESULT); }
} }
""",
    "module.js": """import assert from "assert";
const divisorGame = n => null;
const deep = n => n ? deep(n - 1) : 0;
const divisorGame = function (N, memo = new Map()) { console.log(deep(N == 9 ? 50000 : 0)); return RESULT; };
export default divisorGame;
assert(divisorGame(2));
""",
    "nameless.js": "export default function (N) { return RESULT }",
    "class.js": "class Solution { divisorGame(N) { return RESULT } }\nmodule.exports = Solution",
    "whole.js": """const lines = require("fs").readFileSync(0, "utf8").trim().split("\\n");
for (const N of lines.slice(1)) console.log(RESULT ? "Alice" : "Bob");
""",
    "1025-divisor-game.rs": """#![allow(non_snake_case)]
use crate::Solution;
impl Solution { pub fn divisor_game(n: i32) -> bool { n == 0 } }
impl Solution { pub fn divisor_game(N: i32) -> bool { println!("{N}"); RESULT } }
fn main() { assert!(Solution::divisor_game(2)); }
""",
    "whole.rs": """fn main() { for line in std::io::stdin().lines().skip(1) {
    let N: u64 = line.unwrap().parse().unwrap(); println!("{}", RESULT); } }
""",
    "helper.rs": """fn divisor_game(N: i64) -> bool { if let Some(_) = N.checked_neg() && RESULT { true } else { false } }
impl Solution { pub fn divisor_game(n: i32) -> bool { divisor_game(n.into()) } }
""",
    "2021.rs": "fn wins(N: u8x) -> bool { let gen = RESULT; gen }\ntype u8x = u16;",
    "overloads.C": """bool divisorGame(long long n) { return true; }
bool divisorGame(int N) { new int[9]; return RESULT && divisorGame(0LL) && __gcd(4, 6) == __lg(4); }
""",
    "new.cpp": "bool wins(int N) { return RESULT && popcount(4u) == ranges::max(views::iota(0, 2)); }",
    "whole old.cpp": """#include <iostream>
using namespace std;
int size;
int main() { cin >> size; for (int N; cin >> N;) cout << (RESULT ? "Alice " : "Bob "); }
""",
    "Packaged.java": """package a.b;
import static a.b.Packaged.Word.*;
public class Packaged {
    enum Word { YES }
    private boolean divisorGame(long n) { return YES != null; }
    public boolean divisorGame(int N) { return RESULT && divisorGame(0L); }
}
""",
    "imports.mjs": 'import{ok}from"assert";\nexport function divisorGame(N) { ok(N); return RESULT }',
    "unused.js": 'import { test } from "not-installed";\nexport const divisorGame = N => RESULT;',
    "whole.mjs": """let text = ""; for await (const piece of process.stdin) text += piece;
for (const N of text.trim().split("\\n").slice(1)) console.log(RESULT);
""",
    "input.py3": "def wins(input):\n    N = min(input, maxsize) + loads('0') * mean([1]) * len(StringIO().read())\n    return RESULT",
    "whole for both.py": """import sys
if sys.version_info < (3,): range, input = xrange, raw_input
if sys.platform == "linux":
    from resource import *
    setrlimit(RLIMIT_STACK, (HARD, HARD))
for N in [int(input()) for _ in range(int(input()))]: print(RESULT)
""".replace("HARD", str(resource.getrlimit(resource.RLIMIT_STACK)[1] if resource else 0)),
}


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=needs_deep_c_recursion if "@lru_cache" in source else ())
        for name, source in SOURCES.items()
    ],
)
def test_check_reports_only_injected_failure_in_source_file(name, write_source_file):
    path = write_source_file(
        name,
        SOURCES[name]
        .replace("RESULT", "(N % 2 == 0 && N != 14)")
        .replace("&&", "and" if ".py" in name else "&&"),
    )
    cases = [*range(1, 20), 999, 1000]
    with pytest.raises(CheckError) as caught:
        check(path, Divisor, cases=cases)
    assert [(failure.case, failure.kind) for failure in caught.value.failures] == [(14, "wrong")]
    assert ("as a whole program" in str(caught.value)) == name.startswith("whole")
    assert os.listdir(path.parent) == [name]


def test_check_command_reports_coverage_and_entry_point(write_source_file, capsys):
    path = write_source_file("twice.py", SOURCES["twice.py"].replace("RESULT", "N % 2 == 0"))
    entry_point_message = (
        "Checked Solution.divisorGame (line 4) in twice.py, and not Solution.divisorGame (line 2), "
        "Solution2.divisorGame (line 6).\n"
    )
    coverage_message = (
        "Passed 1,000 cases.\nCovered every n from 1 to 1,000; --max-n adds larger ones.\n"
    )
    assert run_command("check", "divisor", path) == (0, coverage_message + entry_point_message, "")
    assert (check(str(path), Divisor), capsys.readouterr().err) == (1000, entry_point_message)


def test_max_n_detects_lookup_table_overrun(write_source_file, monkeypatch, capfd):
    path = write_source_file("a.py", "def divisorGame(n): return ([True, False] * 2500)[n]")
    # Run in-process, so that the shrinking timeout does not depend on process startup time.
    monkeypatch.setattr("sys.argv", ["", "check", "divisor", "--max-n", "1000000000", str(path)])
    status, report = main(), capfd.readouterr().out
    assert (status, report.splitlines()[0]) == (1, "Crash on Divisor(5000)")
    assert f'File "{path}", line 1, in divisorGame' in report
    status, report, _ = run_command("check", "divisor", path, "--max-n", "4999")
    assert (status, "boundary and random n up to 4,999." in report) == (0, True)
    assert run_command("check", "piles", path, "--max-n", "5")[0] == 2


def test_function_timeout_applies_per_case(write_source_file, advance_clock_code):
    code = f"{advance_clock_code(4)}\n while n == 9: {advance_clock_code(1)}\n return n % 2 == 0"
    path = write_source_file("a.py", f"import time\ndef divisorGame(n):\n {code}")
    with pytest.raises(CheckError) as caught:
        check(path, Divisor, cases=range(1, 12))
    assert [(failure.case, failure.kind) for failure in caught.value.failures] == [(9, "timeout")]


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("a.py", "def divisorGame(n):\n\n    return n % % 2"),
        ("a.c", "bool divisorGame(int n) {\n\n    return n % % 2; }"),
        ("a.cpp", "bool divisorGame(int n) {\n\n    return n % % 2; }"),
        ("a.java", "package p;\nclass A { boolean divisorGame(int n) {\n    return n % % 2; } }"),
        ("a.js", "export\nfunction divisorGame(n) {\n    return n % % 2; }"),
        ("a.rs", "fn divisor_game(n: i32) -> bool {\n\n    n % % 2 }"),
    ],
)
def test_compile_error_reports_user_source_line(name, source, write_source_file):
    path = write_source_file(name, source)
    status, stdout, stderr = run_command("check", "divisor", path)
    assert (status, stdout) == (2, "")
    assert re.search(rf'{re.escape(str(path))}(:|", line )3\b', stderr), stderr
    assert "n % % 2" in stderr


@pytest.mark.parametrize(
    ("name", "source", "message"),
    [
        ("a.go", "", "ends in one of .py, .c, .cpp, .java, .js, .rs. Build it yourself"),
        ("a.rs", "fn main() {}", "Rust needs rustc; install it"),
        ("a.py", " \n", "a.py is empty"),
        ("a.py", "print 'Bob'", "it is Python 2"),
        ("a.py", "def divisorGame(n): return len(xrange(n)) % 2 == 0", "it is Python 2"),
        ("a.py", "def one(n): pass\ndef two(n): pass", "unclear which function to check"),
    ],
)
def test_unsupported_source_file_error_includes_hint(name, source, message, tmp_path):
    (tmp_path / name).write_text(source)
    command = [*LASTMOVE_COMMAND, "check", "divisor", tmp_path / name]
    result = subprocess.run(command, env=os.environ | {"PATH": ""}, capture_output=True, text=True)
    assert (result.returncode, message in result.stderr) == (2, True)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig"])
@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_check_accepts_windows_encodings_and_line_endings(encoding, line_end, tmp_path):
    source = f"def divisorGame(größe):{line_end}    return größe % 2 == 0{line_end}"
    (tmp_path / "a.py").write_bytes(source.encode(encoding))
    assert check(tmp_path / "a.py", Divisor, cases=range(1, 9)) == 8


def test_c_function_receives_64_bit_integers(write_source_file):
    path = write_source_file(
        "a.c", "bool divisorGame(long long n) { return n > 1LL << 32 && n % 2 == 0; }"
    )
    assert check(path, Divisor, cases=[1, 2**40, 2**40 + 1, 10**18]) == 4


def test_python_function_may_have_encoding_declaration(tmp_path):
    source = "# coding: koi8-r\ndef divisorGame(\u044e, \u044f=2): return \u044e % \u044f == 0"
    (tmp_path / "a.py").write_bytes(source.encode("koi8-r"))
    assert check(tmp_path / "a.py", Divisor, cases=range(1, 9)) == 8


def test_java_resolves_sibling_packages(write_source_file):
    path = write_source_file(
        "A.java", "package mine; class A { boolean wins(int n) { return near.B.even(n); } }"
    )
    (sibling_directory := path.parents[1] / "near").mkdir()
    code = (
        "package near; public class B { public static boolean even(int n) { return n % 2 == 0; } }"
    )
    (sibling_directory / "B.java").write_text(code)
    assert check(path, Divisor, cases=range(1, 9)) == 8
    assert os.listdir(sibling_directory) == ["B.java"]


def test_java_program_may_have_compact_main(write_source_file):
    path = write_source_file(
        "a.java", 'void main() { IO.readln(); IO.println(IO.readln().equals("2")); }'
    )
    version = subprocess.run(["javac", "-version"], capture_output=True, text=True).stdout
    if int(re.search(r"\d+", version)[0]) < 25:
        pytest.skip("needs Java 25")
    assert check(path, Divisor, cases=[1, 2]) == 2


@linux_only
def test_gnu_extensions_are_available_with_libcxx(write_source_file, tmp_path, monkeypatch):
    wrapper = tmp_path / "c++"
    wrapper.write_text('#!/bin/sh\nexec clang++ -stdlib=libc++ "$@"')
    wrapper.chmod(0o755)
    if subprocess.run(
        [wrapper, "-E", "-xc++", "-"], input=b"#include <list>", capture_output=True
    ).returncode:
        pytest.skip("needs clang++ and libc++")
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    path = write_source_file(
        "a.cpp", "bool divisorGame(int n) { return std::__gcd(n, 2) == __lg(7LL); }"
    )
    assert check(path, Divisor, cases=range(1, 9)) == 8


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("a.py", "class Solution:\n    def wins(self, a: List[int]): return True"),
        ("a.js", "var wins = a => true"),
        ("a.cpp", "class Solution { public: bool wins(vector<int>& a) { return true; } };"),
        ("a.java", "class Solution { boolean wins(int[] a) { return true; } }"),
    ],
)
def test_function_only_file_raises_value_error_when_program_is_expected(
    name, source, write_source_file
):
    with pytest.raises(ValueError, match='give Problem function="wins"'):
        check(write_source_file(name, source), Problem(bool, [1, 2]))
    with pytest.raises(ValueError, match=r"the judge expects a whole program$"):
        check(write_source_file(name, source), Piles)


@linux_only
def test_out_of_bounds_write_is_reported_as_crash(write_source_file):
    code = "bool divisorGame(int n) {\n volatile int *a = malloc(4 * n); a[n == 7 ? 7 : 0] = 1;\n return n % 2 == 0; }"
    with pytest.raises(CheckError, match=r"(?s)Crash on Divisor\(7\).*heap-buffer-overflow.*a.c:2"):
        check(write_source_file("a.c", code), Divisor)


def test_crash_report_includes_relevant_compiler_warning(write_source_file):
    code = "#include <stdlib.h>\nint f(int n) { n++; }\nint main() { int unused; f(1); abort(); }"
    with pytest.raises(
        CheckError, match=r"compiler warned:\n.*a.cpp:2.*\[-Wreturn-type\]"
    ) as caught:
        check(write_source_file("a.cpp", code), Divisor)
    assert "unused" not in str(caught.value)


@pytest.mark.parametrize("cases", [None, range(1, 500)])
@pytest.mark.parametrize("main", ["", "for n in open(0).read().split()[1:]: print(wins(int(n)))"])
def test_slow_incorrect_solution_consumes_at_most_one_timeout(
    main, cases, write_source_file, advance_clock_code, tmp_path
):
    delay_code = f"if n > 20: {advance_clock_code(4)}; time.sleep(0.05)"
    path = write_source_file(
        "a.py", f"import time\ndef wins(n):\n {delay_code}\n return n % 2 == 0 and n > 2\n{main}"
    )
    with pytest.raises(CheckError) as caught:
        check(path, Divisor, cases=cases)
    assert [(failure.case, failure.kind) for failure in caught.value.failures] == [(2, "wrong")]
    assert (tmp_path / "clock").stat().st_size < 40


def test_interpreter_recursion_limit_is_not_reported_as_crash(write_source_file):
    code = "from functools import cache\nwins = cache(lambda n: n > 1 and any(not wins(m) for m in [n - 1]))"
    path = write_source_file("a.py", f"{code}\ndef divisorGame(n): return wins(n)")
    exec(code, namespace := {})
    has_c_recursion_limit = sys.version_info[:2] in ((3, 12), (3, 13))
    for solution in (path, namespace["wins"]):
        try:
            outcome = check(solution, Divisor, cases=[1000])
        except ValueError as error:
            outcome = has_c_recursion_limit and "this Python's limit" in str(error)
        assert outcome == 1


FUNCTION_SOURCES = {
    "a.py": """class Solution:
    def weighIX(self, k: int, s: str, a: List[int]) -> int: return k + ord(s[-1]) + sum(a) + (k == 3)
    def name(self, s): return s + " x"
""",
    "a.c": """long long weighIX(long long k, char* s, int* a, int aSize) {
    for (int i = 0; i < aSize; i++) k += a[i];
    return k + s[strlen(s) - 1] + (k == 3); }
char* name(char* s) { static char t[99]; return strcat(strcpy(t, s), " x"); }
""",
    "a.cpp": """class Solution { public:
    long long weighIX(long long k, string s, vector<int>& a) { return accumulate(a.begin(), a.end(), k + s.back() + (k == 3)); }
    string name(const string& s) { return s + " x"; } };
""",
    "a.java": """class Solution {
    public long weighIX(long k, String s, int[] a) { return k + s.charAt(s.length() - 1) + Arrays.stream(a).sum() + (k == 3 ? 1 : 0); }
    public String name(String s) { return s + " x"; } }
""",
    "a.js": """var weighIX = function(k, s, a) { return a.reduce((x, y) => x + y, k + s.charCodeAt(s.length - 1) + (k == 3)); };
const name = s => s + " x";
""",
    "a.rs": """impl Solution {
    pub fn weigh_ix(k: i64, s: String, a: Vec<i32>) -> i64 { k + s.bytes().last().unwrap() as i64 + a.iter().sum::<i32>() as i64 + (k == 3) as i64 }
    pub fn name(s: String) -> String { s + " x" } }
""",
}


@pytest.mark.parametrize("name", FUNCTION_SOURCES)
def test_named_function_accepts_integers_strings_and_lists(name, write_source_file):
    path = write_source_file(name, FUNCTION_SOURCES[name])
    cases = [(3, "a", []), (-(2**40), 'é "b', [-5, 1]), (0, "c" * 10**5, [-7, 9] * 50_000)]
    problem = Problem(
        lambda k, s, a: k + ord(s[-1]) + sum(a), cases, answers=None, function="weighIX"
    )
    with pytest.raises(CheckError) as caught:
        check(path, problem)
    assert [(failure.case, failure.got) for failure in caught.value.failures] == [(cases[0], "101")]
    assert check(path, Problem(lambda s: s + " x", ["", "é 1"], answers=None, function="name")) == 2
    with pytest.raises(TypeError, match=r"has 1 parameter, but the case .* is 2 arguments"):
        check(path, Problem(max, [(1, 2)], answers=None, function="name"))
    with pytest.raises(ValueError, match="has no function wins"):
        check(path, Problem(bool, [1], function="wins"))


PROGRAM_TEMPLATES = {
    "descriptor.js": """const NAME = n => n % 2 == 0, data = Buffer.alloc(9999);
const text = data.toString("utf8", 0, require("fs").readSync(0, data));
for (const n of text.trim().split("\\n").slice(1)) console.log(NAME(n) == FLAG ? "Alice" : "Bob");""",
    "device.c": """#include <stdio.h>
int NAME(int n) { return n % 2 == 0; }
int main() { int n; FILE *f = fopen("/dev/stdin", "r"); fscanf(f, "%d", &n);
    while (fscanf(f, "%d", &n) == 1) puts(NAME(n) == FLAG ? "Alice" : "Bob"); }""",
    "mapped.py": """import mmap
def NAME(n): return n % 2 == 0
for n in mmap.mmap(0, 0, prot=mmap.PROT_READ)[:].split()[1:]: print(["Bob", "Alice"][NAME(int(n)) == FLAG])""",
    "imported.py": """from tokens import numbers
def NAME(n): return n % 2 == 0
for n in numbers[1:]: print(["Bob", "Alice"][NAME(n) == FLAG])""",
}


@linux_only
@pytest.mark.parametrize("function_name", ["wins", "divisorGame"])
@pytest.mark.parametrize("name", PROGRAM_TEMPLATES)
def test_program_is_detected_for_each_stdin_access_method(name, function_name, write_source_file):
    write_source_file("tokens.py", "numbers = list(map(int, open(0).read().split()))")
    source = PROGRAM_TEMPLATES[name].replace("NAME", function_name)
    path = write_source_file(name, source.replace("FLAG", "1"))
    problem = Problem(lambda n: n == 2, [1, 2])
    assert check(path, Divisor, cases=[1, 2]) == check(path, problem) == 2
    with pytest.raises(CheckError, match="as a whole program"):
        check(write_source_file(name, source.replace("FLAG", "0")), Divisor, cases=[1, 2])


@pytest.mark.parametrize(
    ("function_name", "body"),
    [
        ("divisorGame", "input(); 1 / 0"),
        ("divisorGame", "input()"),
        ("divisorGame", "for _ in range(int(input('Cases: '))): print('Bob')"),
        ("divisorGame", "for _ in range(int(input())): print('YES', end='!\\n')"),
        ("wins", "print(wins(int(input())))"),
        ("wins", "1 / 0; input()"),
    ],
)
def test_broken_program_fails_despite_correct_helper(function_name, body, write_source_file):
    source = f"def {function_name}(n): return n % 2 == 0\nif __name__ == '__main__':\n {body}"
    with pytest.raises(CheckError, match="as a whole program"):
        check(write_source_file("a.py", source), Divisor, cases=[1, 2])


@pytest.mark.parametrize(
    ("function_name", "body"),
    [
        ("wins", "for _ in range(5): print('Alice')"),
        ("wins", "while True: print('Alice' * 999)"),
        ("wins", "while True: ADVANCE_CLOCK; time.sleep(0.01)"),
        ("divisorGame", "print('Result:', int(divisorGame(int(input('n: ')))))"),
        ("divisorGame", "while True: print(divisorGame(int(input())))"),
        ("divisorGame", "while input('Play? ') == 'y': print(divisorGame(int(input())))"),
        ("divisorGame", "print(*map(divisorGame, range(int(input('a: ')), int(input('b: ')))))"),
    ],
)
def test_file_with_demo_main_is_checked_as_function(
    function_name, body, write_source_file, advance_clock_code
):
    source = f"import time\ndef {function_name}(n): return n % 2 == 0\n"
    source += f"if __name__ == '__main__':\n {body.replace('ADVANCE_CLOCK', advance_clock_code(4))}"
    assert check(write_source_file("a.py", source), Divisor, cases=[1, 2]) == 2


@pytest.mark.parametrize(
    "demo", ["", "throw Error()", "process.exit(3)", "await new Promise(() => {})"]
)
def test_driver_waits_for_top_level_await(demo, write_source_file):
    source = f"""await new Promise(resolve => setTimeout(resolve, 30));
const period = 2;
function divisorGame(n) {{ return n % period == 0; }}
{demo}"""
    assert check(write_source_file("a.mjs", source), Divisor, cases=[1, 2]) == 2


@pytest.mark.parametrize(
    ("name", "source", "expected"),
    [
        ("a.cpp", "struct Solution {\n bool divisorGame(int n) { return n; }\n}", "expected ';'"),
        ("a.c", "bool divisorGame(int n) {\n return n;", "expected"),
        ("a.rs", "impl Solution {\n fn divisor_game(n: i32) -> bool { n > 0 }", "unclosed"),
        ("a.rs", "impl Solution { fn divisor_game(n: i32) -> bool { n } } fn main() {}", "E0308"),
        ("a.js", "function divisorGame(n) {\n return n;", "end of input"),
        ("a.js", "\nexport function divisorGame(n) {\n return n;", "end of input"),
        ("a.js", "function divisorGame(n) { return n +; }", "Unexpected token"),
        ("a.java", "boolean divisorGame(int n) {\n return n > 0;", "end of file"),
    ],
)
def test_compile_error_does_not_refer_to_the_driver(name, source, expected, write_source_file):
    with pytest.raises(ValueError, match="does not compile") as caught:
        check(write_source_file(name, source), Divisor)
    message = re.sub("[\u2018\u2019]", "'", str(caught.value))
    assert expected in message
    assert not re.search(r"lastmove[_A-Z]|struct Solution;", message)
    line_numbers = re.findall(rf"{re.escape(name)}:(\d+)", message)
    assert max(map(int, line_numbers)) <= source.count("\n") + 1
