"""Builds C solutions. `Cpp` reuses the build plans and the driver template."""

import re
import sys
import tempfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import ClassVar

from lastmove._check.languages.base import (
    BuildPlan,
    CallSignature,
    EntryPoint,
    is_msvc_target,
    try_command,
)
from lastmove._check.languages.c_family import CFamilyLanguage
from lastmove._check.stack_limit import get_linker_stack_flags
from lastmove._problems.argument_types import ArgumentType

_PRELUDE_HEADERS = "assert ctype float limits math stdbool stddef stdint stdio stdlib string time"
_CRASH_WARNING_PATTERN = "return-type|(maybe-)?uninitialized|array-bounds|format|div-by-zero"
# An argument's declared type selects the C++ overload.
_INTEGER_TYPES = {
    ArgumentType.INT: "int",
    ArgumentType.LONG: "long long",
    ArgumentType.HUGE: "__int128",
}
_DRIVER_HELPERS = """
#pragma GCC diagnostic error "-Wincompatible-pointer-types"
#pragma GCC diagnostic error "-Wint-conversion"
static void lastmove_text(const char *text) { fputs(text, lastmove_answers); }
static void lastmove_bool(bool lastmove_flag) { lastmove_text(lastmove_flag ? "true" : "false"); }
static void lastmove_real(long double x) { fprintf(lastmove_answers, "%.21g", (double) x); }
static void lastmove_unsigned(unsigned long long n) { fprintf(lastmove_answers, "%llu", n); }
#define lastmove_write(x) _Generic((x), char *: lastmove_text, const char *: lastmove_text, \\
    bool: lastmove_bool, float: lastmove_real, double: lastmove_real, long double: lastmove_real, \\
    unsigned long long: lastmove_unsigned, default: lastmove_number)(x)
#define lastmove_array(type, name, padding) int name##_size = lastmove_read(); \\
    type *name = malloc((name##_size + padding) * sizeof(type)); \\
    for (int lastmove_index = 0; lastmove_index < name##_size + padding; ++lastmove_index) \\
        name[lastmove_index] = lastmove_index < name##_size ? lastmove_read() : 0;
"""
_DRIVER_TEMPLATE = """
#undef main
#undef int
static FILE *lastmove_cases, *lastmove_answers;
#ifdef __SIZEOF_INT128__
typedef __int128 lastmove_integer;
#else
typedef long long lastmove_integer;
#endif
static lastmove_integer lastmove_read() {
    char lastmove_token[48] = "";
    fscanf(lastmove_cases, "%%47s", lastmove_token);
    int lastmove_sign = *lastmove_token == '-' ? -1 : 1;
    lastmove_integer lastmove_n = 0;
    for (char *lastmove_ptr = lastmove_token + (lastmove_sign < 0); *lastmove_ptr; ++lastmove_ptr)
        lastmove_n = 10 * lastmove_n + lastmove_sign * (*lastmove_ptr - '0');
    return lastmove_n;
}
// Converts to decimal bit by bit, since not every toolchain can link a 128-bit division.
static void lastmove_number(lastmove_integer lastmove_n) {
    char lastmove_digits[41] = "0000000000000000000000000000000000000000";
    int lastmove_is_negative = lastmove_n < 0;
    if (lastmove_is_negative) {
        fputc('-', lastmove_answers);
        lastmove_n = ~lastmove_n;  // abs(n) - 1, since abs(n) may overflow.
    }
    for (int lastmove_bit = 8 * sizeof lastmove_n - 2; lastmove_bit >= 0; --lastmove_bit) {
        int lastmove_carry = (int) (lastmove_n >> lastmove_bit & 1);
        if (!lastmove_bit) lastmove_carry += lastmove_is_negative;
        for (int lastmove_index = 39; lastmove_index >= 0; --lastmove_index) {
            lastmove_carry += 2 * (lastmove_digits[lastmove_index] - '0');
            lastmove_digits[lastmove_index] = '0' + lastmove_carry %% 10;
            lastmove_carry /= 10;
        }
    }
    size_t lastmove_zeros = strspn(lastmove_digits, "0");
    fputs(lastmove_digits + (lastmove_zeros < 40 ? lastmove_zeros : 39), lastmove_answers);
}
%s
int main() {
    lastmove_cases = fopen("cases", "r");
    lastmove_answers = fopen("answers", "w");
    for (long long lastmove_count = lastmove_read(); lastmove_count; --lastmove_count) {
        %s
        lastmove_write(%s(%s));
        fputs("\\036", lastmove_answers);
        fflush(lastmove_answers);
    }
    return 0;
}
"""


class C(CFamilyLanguage):
    name = "C"
    suffixes: tuple[str, ...] = (".c",)
    function_pattern = (
        r"\b(?P<name>\w+)\s*\((?P<parameters>[^(),;]*[\w>][\s&*]+\w[^();]*)\)[\w\s>-]*\{"
    )
    max_exact_integer = 2**127 - 1
    _compilers = ("cc", "gcc", "clang")
    _driver_helpers = _DRIVER_HELPERS
    _prelude = "".join(f"#include <{header}.h>\n" for header in _PRELUDE_HEADERS.split())
    _fallback_headers: ClassVar[dict[str, str]] = {}
    """Header content by path. `-idirafter` searches these after the system include directories."""

    def iter_build_plans(
        self, source: str, signature: CallSignature | None, source_path: Path, build_directory: Path
    ) -> Iterator[BuildPlan]:
        compiler = self.find_executable(*self._compilers)
        include_flags = ["-iquote", str(source_path.parent), "-idirafter", "."]
        flags = ["-O2", "-Wall", "-DONLINE_JUDGE", *include_flags]
        driver_by_variant = {source: ""}
        if signature:
            flags += ["-include", "prelude.h", *_detect_sanitizer_flags(compiler)]
            variants = [source, self.rename_duplicates(source, signature.entry_point)]
            driver_by_variant = {
                variant: self._generate_driver(variant, signature) for variant in variants
            }
        filename = f"solution{self.suffixes[0]}"
        link_flags = ["-o", "solution.exe", *_get_link_flags(compiler)]
        driver_prelude = f"{self._prelude}#define main lastmove_solution_main\n"
        run_command = [build_directory / "solution.exe"]
        for standard in self._list_standards(compiler):
            command = [compiler, f"-std={standard}", *flags, filename]
            for variant, driver in driver_by_variant.items():
                files = {filename: variant, **self._fallback_headers, "prelude.h": self._prelude}
                checks = [BuildPlan(files, [*command, "-fsyntax-only"], [])] if signature else []
                files = files | {filename: variant + driver, "prelude.h": driver_prelude}
                yield BuildPlan(files, [*command, *link_flags], run_command, syntax_checks=checks)

    def extract_warnings(self, log: str) -> list[str]:
        # `main` may omit its return statement, so drop the warning that renaming it causes.
        log = re.sub(r"lastmove_solution_main.*\n.*return-type.*", "", log)
        pattern = rf"\[-W({_CRASH_WARNING_PATTERN})"
        return [line for line in log.splitlines() if re.search(pattern, line)]

    def _list_standards(self, compiler: str) -> list[str]:
        return ["gnu11"]

    def _generate_driver(self, source: str, signature: CallSignature) -> str:
        declarations: list[str] = []
        arguments: list[str] = []
        for index, argument_type in enumerate(signature.argument_types):
            variable = f"lastmove_{index}"
            if argument_type in _INTEGER_TYPES:
                type_name = _INTEGER_TYPES[argument_type]
                declarations.append(f"{type_name} {variable} = lastmove_read();")
                arguments.append(variable)
            else:
                remaining_parameters = signature.entry_point.parameters[len(arguments) :]
                parameter = remaining_parameters[0] if remaining_parameters else ""
                declaration, sequence_arguments = self._declare_sequence(
                    variable, argument_type, parameter
                )
                declarations.append(declaration)
                arguments += sequence_arguments
        return _DRIVER_TEMPLATE % (
            self._driver_helpers,
            " ".join(declarations),
            self._format_callee(source, signature.entry_point),
            ", ".join(arguments),
        )

    def _declare_sequence(
        self, variable: str, argument_type: ArgumentType, parameter: str
    ) -> tuple[str, list[str]]:
        """Return code that reads a string or list into `variable`, and the arguments to pass."""
        if argument_type is ArgumentType.STRING:
            return f"lastmove_array(char, {variable}, 1)", [variable]
        match = re.match(r"\s*(?:const\s)?([\w\s]+?)\s*(\*|\w+\s*\[)", parameter)
        item_type = match[1] if match else "int"
        return f"lastmove_array({item_type}, {variable}, 0)", [variable, f"{variable}_size"]

    def _format_callee(self, source: str, entry_point: EntryPoint) -> str:
        return entry_point.name


def _get_link_flags(compiler: str) -> list[str]:
    stack_flags = get_linker_stack_flags(is_msvc=is_msvc_target(compiler, "-dumpmachine"))
    flags = [flag if flag.startswith("-") else f"-Wl,{flag}" for flag in stack_flags]
    # Without -static, a MinGW program loads any DLL with a matching name from PATH, such as Git's.
    return [*flags, "-static" if sys.platform == "win32" else "-lm"]


@cache
def _detect_sanitizer_flags(compiler: str) -> list[str]:
    """Return the flags for AddressSanitizer, which LeetCode uses, or [] if it fails here."""
    flags = ["-g", "-fsanitize=address"]
    if sys.platform == "linux":
        flags.append("-no-pie")  # Older runtimes fail at random under newer kernels without it.
    with tempfile.TemporaryDirectory(prefix="lastmove-") as directory:
        source_path = Path(directory, "empty.c")
        source_path.write_text("#include <stdlib.h>\nint main() { _Exit(0); }\n")
        executable = str(source_path.with_suffix(".exe"))
        command = [compiler, *flags, str(source_path), "-o", executable, *_get_link_flags(compiler)]
        if try_command(*command) is None or try_command(executable) is None:
            return []
        return flags
