"""Builds Rust solutions."""

import re
from collections.abc import Iterator
from pathlib import Path

from lastmove._base.output.formatting import escape_unprintable
from lastmove._check.languages.base import BuildPlan, CallSignature, EntryPoint, is_msvc_target
from lastmove._check.languages.c_family import CFamilyLanguage
from lastmove._check.stack_limit import get_linker_stack_flags
from lastmove._problems.argument_types import ArgumentType

_COMPILE_FLAGS = ["-O", "--cap-lints=allow", "--cfg=ONLINE_JUDGE", "--cfg=online_judge"]
# rustc's errors for `mod`, for `include!` or `#[path]`, and for `include_str!` or `include_bytes!`.
_MISSING_FILE_PATTERN = r"file not found for module `(\w+)`|couldn't (?:find file|read) `([^`]+)`"
_READ_INTEGER = 'lastmove_word().parse().expect("a number must fit its parameter")'
_READ_ITEMS = f"(0..lastmove_word().parse::<usize>().unwrap()).map(|_| {_READ_INTEGER})"
_READ_EXPRESSIONS = {
    ArgumentType.INT: _READ_INTEGER,
    ArgumentType.LONG: _READ_INTEGER,
    ArgumentType.HUGE: _READ_INTEGER,
    ArgumentType.STRING: f"String::from_utf8({_READ_ITEMS}.collect::<Vec<u8>>()).unwrap()",
    ArgumentType.LIST: f"{_READ_ITEMS}.collect::<Vec<_>>()",
}
_DRIVER_TEMPLATE = """
fn main() {
    use std::io::Write;
    let text = std::fs::read_to_string("cases").unwrap();
    let mut tokens = text.split(' ');
    let mut lastmove_word = || tokens.next().unwrap();
    let mut answers = std::fs::File::create("answers").unwrap();
    for _ in 0..lastmove_word().parse::<usize>().unwrap() {
        write!(answers, "{}\\x1e", %s(%s)).unwrap();
    }
}
"""


class Rust(CFamilyLanguage):
    name = "Rust"
    suffixes = (".rs",)
    max_exact_integer = 2**127 - 1
    function_pattern = r"\bfn\s+(?P<name>\w+)\s*\((?P<parameters>[^():]*:[^()]*)\)[^{;]*\{"

    def iter_build_plans(
        self, source: str, signature: CallSignature | None, source_path: Path, build_directory: Path
    ) -> Iterator[BuildPlan]:
        compiler = self.find_executable("rustc")
        stack_flags = get_linker_stack_flags(is_msvc=is_msvc_target(compiler, "-vV"))
        flags = [*_COMPILE_FLAGS, "-o", "solution.exe", "solution.rs"]
        flags += [f"-Clink-arg={flag}" for flag in stack_flags]
        run_command = [build_directory / "solution.exe"]
        variants = self._list_variants(source, signature.entry_point) if signature else [source]
        for variant in variants:
            for edition in (2024, 2021):
                command = [compiler, f"--edition={edition}", *flags]
                if signature is None:
                    yield BuildPlan({"solution.rs": variant}, command, run_command)
                    continue
                check_command = [*command, "--crate-type=lib", "--emit=metadata"]
                checks = [
                    BuildPlan({"solution.rs": library_source}, check_command, [])
                    for library_source in (
                        variant,
                        variant + self._declare_solution_struct(variant),
                    )
                ]
                files = {"solution.rs": self._add_driver(variant, signature)}
                yield BuildPlan(files, command, run_command, syntax_checks=checks)

    def find_unjudgeable_reason(self, log: str, source: str) -> str:
        if match := re.search(_MISSING_FILE_PATTERN, log):
            name = escape_unprintable(match[2] or f"{match[1]}.rs")
            return f"it needs {name}, but only the one file is built, as on a judge; paste that in"
        return ""

    def _add_driver(self, source: str, signature: CallSignature) -> str:
        entry_point = signature.entry_point
        scope = "::".join(entry_point.enclosing_scopes)
        takes_self = entry_point.required_argument_count < len(entry_point.parameters)
        if takes_self:
            callee = f"({scope} {{}}).{entry_point.name}"
        else:
            callee = f"{scope}::{entry_point.name}".removeprefix("::")
        arguments = [_READ_EXPRESSIONS[argument_type] for argument_type in signature.argument_types]
        driver = _DRIVER_TEMPLATE % (callee, ", ".join(arguments))
        source = self.replace_in_code(source, r"\bfn\s+main\b", "fn lastmove_solution_main")
        return source + driver + self._declare_solution_struct(source)

    def _declare_solution_struct(self, source: str) -> str:
        """Return the declaration that LeetCode supplies, or "" if `source` has its own."""
        is_declared = re.search(r"\b(struct|enum)\s+Solution\b", self.mask_non_code(source))
        return "" if is_declared else "\nstruct Solution;"

    def _list_variants(self, source: str, entry_point: EntryPoint) -> list[str]:
        """Return `source`, then without its crate-local imports, then also without duplicates."""
        name = entry_point.name
        local_import_pattern = r"^use\s+(crate|super)::(\w+::)*(Solution|\*)\s*;"
        standalone = self.replace_in_code(source, local_import_pattern)
        deduplicated = self.replace_in_code(
            standalone, rf"\bfn\s+{name}\b", f"fn {name}_{{}}", keep_last=True
        )
        return list(dict.fromkeys([source, standalone, deduplicated]))
