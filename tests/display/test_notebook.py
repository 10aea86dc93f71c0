"""The tour, completion, tracebacks and HTML export in a real kernel."""

import os
import re

import nbconvert
import nbformat

from lastmove import Divisor
from support.notebook_outputs import join_output_text
from support.notebooks import execute_notebook, run_cells
from support.paths import PROJECT_DIRECTORY
from support.progress import SLOW_CODE_BY_LABEL, SLOW_CODE_PRELUDE

DOCS_DIRECTORY = PROJECT_DIRECTORY / "docs"


def test_tour_runs_and_matches_saved_output():
    tour = nbformat.read(DOCS_DIRECTORY / "tour.ipynb", 4)
    expected = join_output_text(output for cell in tour.cells for output in cell.get("outputs", ()))
    relax_timeouts_code = (
        "from unittest.mock import patch\n"
        "patch('lastmove._proof._PROOF_TIMEOUT_SECONDS', 3600).start()\n"
        "patch('lastmove._tables.synthesis.out_of_sample._TEST_TIMEOUT_SECONDS', 3600).start();"
    )
    tour.cells.insert(0, nbformat.v4.new_code_cell(relax_timeouts_code))
    outputs = execute_notebook(tour)
    actual = join_output_text(outputs)
    if not hasattr(os, "fork"):
        expected, actual = (re.sub("# (Not t|T)ested.*", "", text) for text in (expected, actual))
    assert actual == expected
    assert sum("text/html" in output.get("data", ()) for output in outputs) == 5


def test_readme_svg_matches_generated_graph():
    assert (DOCS_DIRECTORY / "graph.svg").read_text("utf-8") == Divisor(6).graph().svg


def test_notebook_completes_names_and_shows_source_and_signatures():
    code = """
from lastmove import *
from IPython.core.completer import provisionalcompleter
shell, position = get_ipython(), Divisor(12)
with provisionalcompleter():
    for text in ("Divisor(12).", "Piles([1]).", "Game(range)(3)."):
        print("winner" in [item.text for item in shell.Completer.completions(text, len(text))])
print("__slots__" in shell.object_inspect_text("Game", 1))
print("a divisor of n" in shell.object_inspect_text("position.play"))
print(any(prefix in shell.object_inspect_text(name) for name in ("check", "table", "Game", "Piles")
          for prefix in ("collections.abc", "typing.")))
"""
    assert join_output_text(run_cells(code)).split() == ["True"] * 5 + ["False"]


def test_notebook_traceback_of_library_error_starts_with_message():
    cells = {
        "from lastmove import *; check(bool, Divisor)": "CheckError: Wrong answer on Divisor(1)",
        "table(Divisor, [1]).guess()": "LookupError: no convincing formula",
        "Divisor(10**9).length()": "LimitError: n is 1000000000",
        "check('missing.py', Divisor)": "FileNotFoundError: ",
        "check(['./missing'], Divisor)": "FileNotFoundError: ",
    }
    for error, expected_prefix in zip(
        run_cells(*cells, allow_errors=True), cells.values(), strict=True
    ):
        assert error.traceback[0].startswith(expected_prefix)


def test_saved_notebook_converts_to_html_without_warning_and_keeps_displays(monkeypatch):
    monkeypatch.delenv("PYTEST_CURRENT_TEST")
    sources = (
        SLOW_CODE_PRELUDE,
        SLOW_CODE_BY_LABEL["Tabulating"],
        "Divisor(6)",
        "Divisor(6).graph()",
    )
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
    assert "display_data" in [output.output_type for output in execute_notebook(notebook)]
    page, _ = nbconvert.HTMLExporter().from_notebook_node(notebook)  # A warning is an error here.
    for expected in ("Winner of 30 states", "Winning moves", "data:image/svg+xml"):
        assert expected in page
