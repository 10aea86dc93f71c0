"""Reads a source file, and decides whether to run it as a program or call one of its functions."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from lastmove._base.output.formatting import escape_unprintable, format_repr, truncate_middle
from lastmove._check.languages import LANGUAGES
from lastmove._check.languages.base import EntryPoint, Language
from lastmove._check.solutions.builder import Builder, BuildError
from lastmove._check.solutions.driver_solution import DriverSolution
from lastmove._check.solutions.output_checker import find_output_failures
from lastmove._check.solutions.process import ProcessResult, ProcessRunner, TerminationReason
from lastmove._check.solutions.stdio_solution import StdioSolution
from lastmove._check.solutions.subprocess_solution import SubprocessSolution
from lastmove._core import LimitError
from lastmove._problems.argument_types import convert_to_arguments, infer_argument_types
from lastmove._problems.spec import JudgeSpec, normalize_function_name

_MAX_SOURCE_BYTES = 4 << 20


class SourceFile:
    def __init__(
        self, path: Path, spec: JudgeSpec, timeout: float, on_poll: Callable[[], None]
    ) -> None:
        self._path = path
        self._spec = spec
        self._timeout = timeout
        self._on_poll = on_poll
        self._language = _detect_language(path)
        self._source = _read_source(path, self._language)
        self.entry_point_description = f"{path.name} as a whole program"
        self.is_ambiguous = False
        """Whether `build` may have chosen another entry point than the user intended."""

    def build(self, build_directory: Path) -> SubprocessSolution:
        spec = self._spec
        builder = Builder(
            self._path, self._source, self._language, build_directory, self._timeout, self._on_poll
        )
        functions = self._language.find_entry_points(self._source)
        functions = [function for function in functions if function.name != "main"]
        if spec.can_accept_any_function():
            functions = [
                function for function in functions if function.required_argument_count <= 1
            ]
            return self._infer_solution(builder, functions)
        expected_name = normalize_function_name(spec.function_name)
        named_functions = [
            function
            for function in functions
            if normalize_function_name(function.name) == expected_name
        ]
        if named_functions:
            return self._select_function(builder, named_functions)
        if not (functions or expected_name):
            return StdioSolution(builder.build_runner(None), spec)
        if program := self._detect_program(builder, has_named_function=False):
            return program
        if expected_name:
            if spec.function_name in self._source:
                # A syntax error may be why the function was not found. If so, raise `BuildError`.
                builder.build_runner(None)
            raise self._make_error(f"has no function {spec.function_name}, and reads no input")
        function_hint = spec.help_text.function_hint.format(name=functions[0].name)
        hint = f"the judge expects a whole program{function_hint}"
        raise self._make_error(f"defines functions and answers no input, but {hint}")

    def _infer_solution(self, builder: Builder, functions: list[EntryPoint]) -> SubprocessSolution:
        """Choose between the program and `functions`, if the spec accepts both, with any name."""
        if not functions:
            return StdioSolution(builder.build_runner(None), self._spec)
        expected_name = self._spec.function_name
        named_functions = [
            function
            for function in functions
            if normalize_function_name(expected_name) in normalize_function_name(function.name)
        ]
        if program := self._detect_program(builder, has_named_function=bool(named_functions)):
            self.is_ambiguous = bool(named_functions)
            return program
        if named_functions:
            return self._select_function(builder, named_functions)
        if len({function.name for function in functions}) > 1:
            raise self._make_error(
                "reads no input, and it is unclear which function to check; "
                f"call it {expected_name}"
            )
        self.is_ambiguous = True
        return self._select_function(builder, functions)

    def _select_function(self, builder: Builder, functions: list[EntryPoint]) -> DriverSolution:
        """Prefer the exact name, then a method of `Solution`, then the last definition."""
        expected_name = normalize_function_name(self._spec.function_name)

        def rank_function(function: EntryPoint) -> tuple[bool, bool, int]:
            has_expected_name = normalize_function_name(function.name) == expected_name
            is_solution_method = "Solution" in function.enclosing_scopes[-1:]
            return has_expected_name, is_solution_method, function.line_number

        # Filter by arity first, since a helper function may overload the name.
        sample_case = self._spec.make_sample_batch()[0]
        argument_types = infer_argument_types([convert_to_arguments(sample_case.solution_input)])
        compatible = [function for function in functions if function.can_accept(argument_types)]
        candidates = compatible or functions
        selected = max(candidates, key=rank_function)
        self.entry_point_description = f"{selected} in {self._path.name}"
        if rejected := [str(function) for function in candidates if function is not selected]:
            self.entry_point_description += f", and not {truncate_middle(', '.join(rejected), 200)}"
            self.is_ambiguous = True
        return DriverSolution(builder, selected, self._spec)

    def _detect_program(
        self, builder: Builder, *, has_named_function: bool
    ) -> StdioSolution | None:
        """Run the file on a sample input. Return None if its `main` is absent or only a demo."""
        if not self._language.has_main(self._source):
            return None
        try:
            runner = builder.build_runner(None)
        except BuildError:
            if not has_named_function:
                raise
            self.is_ambiguous = True
            return None
        spec = self._spec
        program = StdioSolution(runner, spec)
        runner = replace(runner, on_failure=None)
        sample_batch = spec.make_sample_batch()
        sample_input = spec.format_input(sample_batch, spec.get_check_input_format()).encode()

        def has_all_answers(result: ProcessResult) -> bool:
            failures = find_output_failures(result, sample_batch, spec)
            return not any(failure.error_message for failure in failures)

        result, has_read_stdin = runner.probe_stdin(sample_input)
        has_crashed = result.returncode != 0
        self.is_ambiguous = has_read_stdin or has_crashed
        if has_read_stdin:
            is_timeout = result.termination_reason is TerminationReason.TIMED_OUT
            may_be_demo = has_named_function and not is_timeout and not has_all_answers(result)
            return None if may_be_demo and self._is_interactive_demo(runner, result) else program
        if not spec.can_accept_any_function() and (has_crashed or has_all_answers(result)):
            return program
        if result.termination_reason is not TerminationReason.EXITED or has_all_answers(result):
            return None
        if has_crashed and not has_named_function:
            return program  # It may have crashed before its first read.
        # Retry with a regular file, since a program that memory-maps stdin cannot read a pipe.
        return program if has_all_answers(runner.run_with_input(sample_input)) else None

    def _is_interactive_demo(self, runner: ProcessRunner, sample_result: ProcessResult) -> bool:
        """Whether running on the input "0" shows that the first number is not a case count."""
        result = runner.run_with_input(b"0\n")
        if sample_result.returncode == 0 and sample_result.stdout.strip():
            needs_more_input = result.returncode != 0
            prints_only_prompts = result.stdout == sample_result.stdout
            if needs_more_input or prints_only_prompts:
                return True
        tokens = re.findall(r"\w+", result.stdout.decode(errors="replace"))
        parse_answer = self._spec.answers.parse_judge_return_value
        return any(parse_answer(token, "Alice") in ("Alice", "Bob") for token in tokens)

    def _make_error(self, reason: str) -> ValueError:
        return ValueError(f"{escape_unprintable(self._path.name)} {reason}")


def _detect_language(path: Path) -> Language:
    for suffix in (path.suffix, path.suffix.lower()):
        for language in LANGUAGES:
            if suffix in language.suffixes:
                return language
    suffixes = ", ".join(language.suffixes[0] for language in LANGUAGES)
    raise ValueError(
        f"solution is {format_repr(str(path))}, but a source file ends in one of {suffixes}. "
        'Build it yourself, and give a command as a list, such as ["./a.out"], or in the shell '
        "after --"
    )


def _read_source(path: Path, language: Language) -> str:
    with path.open("rb") as file:
        data = file.read(_MAX_SOURCE_BYTES + 1)
    if len(data) > _MAX_SOURCE_BYTES:
        raise LimitError(f"{path} has more than {_MAX_SOURCE_BYTES >> 20} MB, the limit for source")
    source = re.sub(r"\r\n?", "\n", data.decode(language.detect_encoding(data), "replace"))
    if not source.strip():
        raise ValueError(f"{escape_unprintable(str(path))} is empty; save the solution in it first")
    return source
