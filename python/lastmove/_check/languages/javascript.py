"""Builds JavaScript solutions for Node.js."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from lastmove._base.output.formatting import escape_unprintable
from lastmove._check.languages.base import BuildPlan, CallSignature, EntryPoint
from lastmove._check.languages.c_family import CFamilyLanguage
from lastmove._check.stack_limit import NODE_DRIVER_STACK_KILOBYTES
from lastmove._problems.argument_types import Arguments

_ANONYMOUS_EXPORT_PATTERN = (
    r"(export\s+default|module\.exports\s*=)\s*(?=function\s*\(|\(?\w+\)?\s*=>)"
)
_IMPORT_OR_EXPORT_PATTERN = (
    r"^\s*import\b\s*(\{[^}]*\}|[^;\n{])*|\bexport\s*\{[^}]*\}|\bexport\s+(default\s+)?"
)
_RELATIVE_IMPORT_PATTERN = (
    r"""\b(?P<keyword>require|from|import)(?P<separator>[\s(]*)["'](?P<path>\.\.?/[^"'\n]*)["']"""
)
# `_DRIVER_TEMPLATE` is appended to the source, so it runs after any top-level await. These handlers
# start the driver if the user's top-level code throws, exits, or awaits for more than 2 s.
_DRIVER_PRELUDE = (
    'process.on("uncaughtException", error => { console.error("While loading:", error); '
    'lastmoveDrive(); }).on("exit", lastmoveDrive); '
    "globalThis.setTimeout(lastmoveDrive, 2000).unref(); "
)
_DRIVER_TEMPLATE = """
;import("fs").then(lastmoveDrive);
function lastmoveDrive() {
    process.off("exit", lastmoveDrive);
    const lastmoveFs = process.getBuiltinModule("fs");
    try {
        for (const lastmoveCase of JSON.parse(lastmoveFs.readFileSync("cases", "utf8"))) {
            const lastmoveAnswer = %s(...lastmoveCase);
            lastmoveFs.appendFileSync("answers", (lastmoveAnswer ?? "\\x15None") + "\\x1e");
        }
    } catch (error) {
        console.error(error);
        process.exit(1);
    }
    process.exit(0);
}
"""


class JavaScript(CFamilyLanguage):
    name = "JavaScript"
    suffixes = (".js", ".mjs", ".cjs")
    function_pattern = (
        r"\b(?!function\b)(?P<name>\w+)\s*(=\s*(function\s*\w*\s*)?)?"
        r"(?P<parameters>\(\s*\w+\s*(,([^()]|\(\))*)?\)|(?<==)\s*\w+|(?<== )\w+)\s*(=>|\{)"
    )
    requires_main = False
    max_exact_integer = 2**53
    comment_or_string_pattern = (
        r"""//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`(?:\\.|[^`\\])*`"""
    )

    def find_entry_points(self, source: str) -> list[EntryPoint]:
        entry_points = super().find_entry_points(self._assign_anonymous_export(source))
        # JavaScript lets a caller omit arguments.
        return [replace(entry_point, required_argument_count=1) for entry_point in entry_points]

    def serialize_cases(self, cases: list[Arguments]) -> str:
        return json.dumps(cases)

    def iter_build_plans(
        self, source: str, signature: CallSignature | None, source_path: Path, build_directory: Path
    ) -> Iterator[BuildPlan]:
        node = self.find_executable("node", "nodejs")
        suffixes = [".mjs"] if source_path.suffix.lower() == ".mjs" else [".cjs", ".mjs"]
        flags = []
        checks = []
        if signature:
            # LeetCode gives a function a large stack. For standalone programs, judges differ.
            flags = [f"--stack-size={NODE_DRIVER_STACK_KILOBYTES}"]
            checks = list(self.iter_build_plans(source, None, source_path, build_directory))
        if re.search(r"^\s*(import|export)\b", self.mask_non_code(source), re.M):
            # Report the .mjs error, since the .cjs error is only about `import` or `export`.
            checks.reverse()
        source = _resolve_relative_imports(source, source_path.parent)
        variants = self._iter_variants(source, signature.entry_point) if signature else [source]
        for variant in variants:
            for suffix in suffixes:
                filename = f"solution{suffix}"
                files = {filename: variant, "cases": "[]"}
                run_command = [node, *flags, str(build_directory / filename)]
                if signature and suffix == ".mjs":
                    # --check does not resolve a module's imports, so run the driver on no cases.
                    compile_command = run_command
                else:
                    compile_command = [node, "--check", filename]
                yield BuildPlan(files, compile_command, run_command, syntax_checks=checks)

    def find_unjudgeable_reason(self, log: str, source: str) -> str:
        if match := re.search(r"Cannot find (?:module|package) ('.*?')", log):
            return f"it needs {escape_unprintable(match[1])}, which was not found"
        if match := re.search(r"^ReferenceError: (readline|print|write) is not defined", log, re.M):
            return (
                f"it uses {match[1]}() of the V8 shell, and only Node.js is run; read "
                'require("fs").readFileSync(0, "utf8"), and write with console.log'
            )
        return ""

    def _assign_anonymous_export(self, source: str) -> str:
        """Assign an anonymous exported function to a variable, so that the driver can call it."""
        return self.replace_in_code(source, _ANONYMOUS_EXPORT_PATTERN, "var exported = ")

    def _iter_variants(self, source: str, entry_point: EntryPoint) -> Iterator[str]:
        """Yield `source` with the driver, and then also without imports, exports or duplicates."""
        source = self.replace_in_code(self._assign_anonymous_export(source), r"\A#!.*")
        driver = _DRIVER_TEMPLATE % self._format_callee(source, entry_point)
        yield _DRIVER_PRELUDE + source + driver
        source = self.replace_in_code(source, _IMPORT_OR_EXPORT_PATTERN)
        source = self.replace_in_code(source, rf"\b(const|let)(?=\s+{entry_point.name}\b)", "var")
        yield _DRIVER_PRELUDE + self.rename_duplicates(source, entry_point) + driver

    def _format_callee(self, source: str, entry_point: EntryPoint) -> str:
        code = self.mask_non_code(source)
        name = entry_point.name
        if entry_point.enclosing_scopes:
            class_name = entry_point.enclosing_scopes[-1]
            is_static = re.search(rf"\bstatic\s+{name}\b", code)
            return f"{class_name}.{name}" if is_static else f"new {class_name}().{name}"
        assignment = re.search(rf"([\w.]+?)(\.prototype)?\.{name}\s*=[^=]*(=>|function)", code)
        if not assignment:
            return name
        receiver, prototype = assignment.group(1, 2)
        return f"new {receiver}().{name}" if prototype else f"{receiver}.{name}"


def _resolve_relative_imports(source: str, source_directory: Path) -> str:
    """Make relative imports absolute, so that a copy of `source` finds its sibling files."""

    def resolve_import(match: re.Match[str]) -> str:
        path = source_directory / match["path"]
        specifier = str(path) if match["keyword"] == "require" else path.as_uri()
        return match["keyword"] + match["separator"] + json.dumps(specifier)

    return re.sub(_RELATIVE_IMPORT_PATTERN, resolve_import, source)
