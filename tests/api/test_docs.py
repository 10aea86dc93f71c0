"""The examples in the README, the docs and the docstrings."""

import doctest
import inspect
import re
import subprocess
import sys
from pathlib import Path

import pytest

import lastmove
from lastmove import batch
from support.marks import posix_only
from support.paths import PROJECT_DIRECTORY
from support.public_api import collect_public_names
from support.reference_solvers import compute_piles_winner

PAGES = [PROJECT_DIRECTORY / "README.md", *sorted((PROJECT_DIRECTORY / "docs").glob("*.md"))]
pytestmark = pytest.mark.usefixtures("out_of_sample_test_enabled")
DOCTEST_FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def extract_code_blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def find_pages_with_language(language):
    return [
        pytest.param(page, id=page.name) for page in PAGES if extract_code_blocks(page, language)
    ]


def assert_examples_pass(text, title, namespace):
    examples = doctest.DocTestParser().get_doctest(text, namespace, title, title, 0)
    result = doctest.DocTestRunner(optionflags=DOCTEST_FLAGS).run(examples)
    assert (result.failed, result.attempted > 0) == (0, True)


@pytest.mark.parametrize("page", find_pages_with_language("pycon"))
def test_python_examples_in_docs_pass(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert_examples_pass("\n".join(extract_code_blocks(page, "pycon")), page.name, {})


def test_readme_pytest_example_accepts_only_correct_solution():
    [example], namespace = extract_code_blocks(PROJECT_DIRECTORY / "README.md", "python"), {}
    exec(example, namespace)
    namespace["my_solution"] = compute_piles_winner
    namespace["test_my_solution"]()
    namespace["my_solution"] = len
    with pytest.raises(lastmove.CheckError):
        namespace["test_my_solution"]()


@posix_only
@pytest.mark.parametrize("page", find_pages_with_language("console"))
def test_shell_examples_in_docs_match_output(page, tmp_path):
    prelude = f'exec 2>&1; PATH="{Path(sys.executable).parent}:$PATH"'
    for example in re.split(r"^\$ ", "".join(extract_code_blocks(page, "console")), flags=re.M)[1:]:
        command, expected = example.split("\n", 1)
        actual = subprocess.check_output(
            f"{prelude}; {command}; true", shell=True, cwd=tmp_path, text=True
        )
        assert doctest.OutputChecker().check_output(expected, actual, DOCTEST_FLAGS), (
            f"{command}\n{actual}"
        )


def test_every_public_name_has_passing_doctest(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {
        name: getattr(module, name) for module in (lastmove, batch) for name in module.__all__
    }
    for text, name in {
        inspect.getdoc(value): name for name, value in collect_public_names().items()
    }.items():
        assert ">>>" in text, name
        assert_examples_pass(text, name, namespace.copy())


@pytest.mark.parametrize("name", ["check", "prove", "table", "Game", "Problem", "Octal", "Piles"])
def test_docstring_lists_every_parameter_in_order(name):
    value = getattr(lastmove, name)
    documented_parameters = re.findall(r"^    ([a-z_]+): ", inspect.getdoc(value), re.M)
    assert documented_parameters == list(inspect.signature(value).parameters)


def test_relative_links_in_docs_resolve():
    for page in PAGES:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
