"""Builds a source file with the first of its language's build plans that succeeds."""

import re
import signal
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from lastmove._base.output.formatting import escape_unprintable, truncate_middle
from lastmove._base.tracebacks import display_as_value_error
from lastmove._check.languages.base import BuildPlan, CallSignature, Language
from lastmove._check.solutions.process import ProcessResult, ProcessRunner, TerminationReason
from lastmove._check.stack_limit import JUDGE_STACK_BYTES, get_max_stack_bytes, wrap_with_ulimit

_BUILD_TIMEOUT_SECONDS = 120
_MAX_LOG_LINES = 40
_MAX_WARNINGS = 5
_STACK_ERROR_PATTERN = "stack.overflow|call stack size|not allowed to raise|exceeds maximum limit"
_ENVIRONMENT = {
    "ONLINE_JUDGE": "1",
    "NO_COLOR": "1",
    "ASAN_OPTIONS": "detect_leaks=0:alloc_dealloc_mismatch=0:malloc_context_size=0",
}


@display_as_value_error
class BuildError(ValueError):
    """Compilation failed. The message holds the compiler's log, with unprintable text escaped."""


@dataclass(frozen=True)
class Builder:
    source_path: Path
    source: str
    language: Language
    build_directory: Path
    timeout: float
    """The seconds allowed for each run of the built program."""
    on_poll: Callable[[], None]

    def build_runner(self, signature: CallSignature | None) -> ProcessRunner:
        """Build the source with a driver for `signature`, or as a program if that is None."""
        directory = Path(tempfile.mkdtemp(dir=self.build_directory))
        plans = self.language.iter_build_plans(
            self.source, signature, self.source_path.absolute(), directory
        )
        failed_builds = []
        for plan in plans:
            compiler, log = self._compile_plan(plan, directory)
            if compiler:
                warnings = self.language.extract_warnings(log)[:_MAX_WARNINGS]
                return replace(
                    compiler,
                    command=wrap_with_ulimit(plan.run_command),
                    timeout=self.timeout,
                    on_failure=partial(self._diagnose_failure, warnings=warnings),
                    inherits_stack_limit=True,
                )
            failed_builds.append((log, plan.syntax_checks))
        # Report the plan with the fewest errors, since it came closest to compiling.
        log, syntax_checks = min(
            failed_builds,
            key=lambda failed_build: _count_errors(failed_build[0]),
            default=("It has no main.", ()),
        )
        self._raise_if_unjudgeable(log)
        results = [self._compile_plan(plan, directory) for plan in syntax_checks]
        if not any(compiler for compiler, _ in results):
            log = min((check_log for _, check_log in results), key=_count_errors, default=log)
        raise self._make_build_error(log)

    def make_unjudgeable_error(self, reason: str) -> ValueError:
        return ValueError(f"{escape_unprintable(str(self.source_path))} cannot be judged: {reason}")

    def _compile_plan(self, plan: BuildPlan, directory: Path) -> tuple[ProcessRunner | None, str]:
        """Return the compiler's runner, or None if compilation failed, and the log."""
        for name, content in plan.files.items():
            data = content.encode(errors="replace") if isinstance(content, str) else content
            (directory / name).parent.mkdir(exist_ok=True)
            (directory / name).write_bytes(data)
        compiler = ProcessRunner(
            plan.compile_command,
            _BUILD_TIMEOUT_SECONDS,
            self.on_poll,
            working_directory=directory,
            extra_environment={**_ENVIRONMENT, **plan.environment},
            original_paths=dict.fromkeys(list(plan.files)[:1], str(self.source_path)),
        )
        result = compiler.run_with_input()
        log = result.stdout.decode(errors="replace") + result.stderr
        if result.termination_reason is not TerminationReason.EXITED:
            raise self._make_build_error(f"{log}\nThe compiler did not finish.".lstrip())
        return compiler if result.returncode == 0 else None, log

    def _diagnose_failure(self, result: ProcessResult, warnings: list[str]) -> ProcessResult:
        """Add the compiler's `warnings` to `result`, or raise if the solution is not at fault."""
        self._raise_if_unjudgeable(result.stderr)
        is_segfault = result.returncode == -signal.SIGSEGV
        may_be_overflow = is_segfault or re.search(_STACK_ERROR_PATTERN, result.stderr)
        if may_be_overflow and (stack_bytes := get_max_stack_bytes()) < JUDGE_STACK_BYTES:
            raise self.make_unjudgeable_error(
                "it may have run out of stack, since this system's hard limit is "
                f"{stack_bytes >> 20} MB and a judge gives {JUDGE_STACK_BYTES >> 20} MB; "
                "raise ulimit -Hs"
            )
        # AddressSanitizer's shadow memory dump would push its error message out of the report.
        stderr = result.stderr.partition("Shadow bytes around")[0]
        return replace(result, stderr=stderr, compiler_warnings="\n".join(warnings))

    def _raise_if_unjudgeable(self, log: str) -> None:
        if reason := self.language.find_unjudgeable_reason(log, self.source):
            raise self.make_unjudgeable_error(reason)

    def _make_build_error(self, log: str) -> BuildError:
        heading = f"{escape_unprintable(str(self.source_path))} does not compile:"
        lines = log.expandtabs().splitlines()[:_MAX_LOG_LINES]
        escaped_lines = [escape_unprintable(truncate_middle(line, 300)) for line in lines]
        return BuildError("\n".join([heading, *escaped_lines]))


def _count_errors(log: str) -> int:
    return log.lower().count("error")
