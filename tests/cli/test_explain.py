"""`lastmove explain`."""

import pytest

from support.processes import run_command


def test_explain_uses_zero_based_pile_indices():
    status, stdout, _ = run_command("explain", "piles", "0", "1", "0", "1")
    assert (status, stdout[:11]) == (0, "Alice wins.")
    assert "1. Alice: take a stone each from piles 1 and 3, leaving [0, 0, 0, 0]" in stdout


def test_explain_supports_n_above_length_table_limit():
    assert (
        "1. Alice: take 1, leaving 999999999999\n"
        in run_command("explain", "divisor", str(10**12))[1]
    )


@pytest.mark.parametrize("arguments", [["[2,1,1]"], ["[2,", "1,", "1]"], ["[2, 1, 1]"]])
def test_explain_accepts_piles_in_list_syntax(arguments):
    assert run_command("explain", "piles", *arguments) == run_command(
        "explain", "piles", "2", "1", "1"
    )


def test_explain_shows_six_moves_consistent_with_its_strategy():
    text = " ".join(run_command("explain", "divisor", "24")[1].split())
    assert "Any other odd divisor wins too, and may be faster." in text
    assert text.endswith("5. Alice: take 5, leaving 5 6. Bob: take 1, leaving 4 ...")
