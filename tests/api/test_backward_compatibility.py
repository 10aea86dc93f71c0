"""The signatures of every release stay compatible, and its pickles still load."""

import inspect
import pickle
import pickletools
from pkgutil import resolve_name

import pytest

from lastmove import (
    CheckError,
    Divisor,
    Failure,
    Graph,
    Octal,
    Piles,
    Problem,
    Subtraction,
    Sum,
    Table,
    UnprovedError,
    check,
)
from support.paths import TESTS_DIRECTORY

RELEASED_DIRECTORY = TESTS_DIRECTORY / "released"
SIGNATURES = sorted(
    {
        line
        for path in RELEASED_DIRECTORY.glob("*-signatures.txt")
        for line in path.read_text().splitlines()
    }
)


def load_release_pickle(version, should_repickle):
    objects = pickle.loads((RELEASED_DIRECTORY / f"{version}-protocol-5.pickle").read_bytes())
    if should_repickle:
        data = pickle.dumps(objects)
        assert b"lastmove." not in data
        objects = pickle.loads(data)
    return objects


def get_unannotated_signature(function):
    signature = inspect.signature(function)
    parameters = [
        parameter.replace(annotation=parameter.empty) for parameter in signature.parameters.values()
    ]
    return signature.replace(parameters=parameters, return_annotation=signature.empty)


@pytest.mark.parametrize("released_signature", SIGNATURES)
def test_released_signature_stays_compatible(released_signature):
    name, bracket, rest = released_signature.partition("(")
    value = resolve_name(f"lastmove.{name}")
    if bracket:
        old_parameters = list(
            get_unannotated_signature(eval(f"lambda {rest[:-1]}: None")).parameters.values()
        )
        new_parameters = list(get_unannotated_signature(value).parameters.values())
        # A required argument may gain a default.
        required = {
            parameter.name for parameter in old_parameters if parameter.default == parameter.empty
        }
        new_parameters = [
            parameter.replace(default=parameter.empty) if parameter.name in required else parameter
            for parameter in new_parameters
        ]
        assert [
            parameter for parameter in new_parameters if parameter in old_parameters
        ] == old_parameters
        added = [parameter for parameter in new_parameters if parameter not in old_parameters]
        assert all(
            parameter.kind == parameter.KEYWORD_ONLY and parameter.default != parameter.empty
            for parameter in added
        )


@pytest.mark.parametrize("protocol", [0, 2, 5])
@pytest.mark.parametrize("should_repickle", [False, True])
def test_release_0_1_pickles_load_intact(protocol, should_repickle):
    objects = pickle.loads((RELEASED_DIRECTORY / f"0.1.0-protocol-{protocol}.pickle").read_bytes())
    if should_repickle:
        data = pickle.dumps(objects, protocol)
        assert not any("lastmove." in str(argument) for _, argument, _ in pickletools.genops(data))
        objects = pickle.loads(data)
    graph, error = objects.pop("Graph"), objects.pop("CheckError")
    assert objects == {
        "Divisor": Divisor(24),
        "Divisor, Bob": Divisor(2**64 - 1, turn="Bob"),
        "Piles": Piles([2, 1, 1]),
        "Piles, Bob": Piles([0, 10**9], turn="Bob"),
        "Table": {3: "Bob", 1: "Bob", 2: "Alice"},
        "Table of lengths": {(2, 1): 2, (4,): 1},
        "Failure": Failure(3, "Bob", True, "wrong"),
    }
    assert (type(objects["Table"]), list(objects["Table"])) == (Table, [3, 1, 2])
    assert repr(objects["Table of lengths"]).startswith("Length of 2 states")
    assert (type(graph), len(graph.svg), graph.svg[:4]) == (Graph, 1448, "<svg")
    assert (type(error), str(error).splitlines()[0]) == (CheckError, "Wrong answer on Divisor(3)")
    assert error.failures == [Failure(n, "Bob", True, "wrong") for n in (3, 5)]


@pytest.mark.parametrize("should_repickle", [False, True])
def test_release_0_2_pickles_load_intact(should_repickle, tmp_path):
    objects = load_release_pickle("0.2.0", should_repickle)
    kayles, formulas, problem = Octal("0.77"), objects.pop("Formulas"), objects.pop("Problem")
    assert objects == {
        "Sum": Sum(3, 4),
        "games": [kayles, Subtraction([1, 3, 4])],
        "positions": [kayles(Sum(3, 4), turn="Bob"), Divisor(8) + kayles(2)],
    }
    kayles_values, wythoff, misere_nim = formulas
    assert [kayles_values(70), kayles_values(10**18)] == [6, 1]
    assert [wythoff((3, 5)), wythoff((3, 6))] == [False, True]
    assert [misere_nim([1, 1]), misere_nim([2, 2])] == [True, False]
    assert problem.export(tmp_path) == 2
    assert [path.read_text() for path in sorted(tmp_path.iterdir())] == [
        "No\n",
        "1\n",
        "Yes\n",
        "2\n",
    ]


@pytest.mark.parametrize("should_repickle", [False, True])
def test_release_0_3_pickles_load_intact(should_repickle):
    objects = load_release_pickle("0.3.0", should_repickle)
    string_formula, tuple_formula = objects["Formulas"]
    assert [string_formula("0" * 9 + "111"), string_formula("0011")] == [True, False]
    assert [tuple_formula((2, [7, 7, 9])), tuple_formula((3, [7, 7, 9]))] == [True, False]
    assert "k, a = state" in tuple_formula.source
    assert "strings of 1 to 8 letters" in repr(string_formula)
    assert repr(objects["Table of scores"]).startswith("Score of 3 states")
    assert repr(objects["Problem"]) == "<Problem with 1 case, and generated ones up to size 9>"
    assert check(abs, objects["Problem"]) > 9
    proof = objects["Proof"]
    assert (str(proof)[:24], proof.lengths, proof.bound) == ("Proved for every n >= 1.", None, None)
    assert type(objects["UnprovedError"]) is UnprovedError


@pytest.mark.parametrize("should_repickle", [False, True])
def test_release_0_4_pickles_load_intact(should_repickle, tmp_path, capsys):
    objects = load_release_pickle("0.4.0", should_repickle)
    refuted_formula, string_formula, formula_with_exception = objects["Formulas"]
    assert "# Wrong at 150, where Bob wins." in repr(refuted_formula)
    assert check(refuted_formula, Problem(refuted_formula, [2])) == 1
    assert "differs from its game at 150. If" in capsys.readouterr().err
    assert "more states: strings of 8 to 11 letters from 'ab'." in repr(string_formula)
    assert check(string_formula, Problem(string_formula, ["abc"])) == 1
    assert "never saw some of the letters in the cases, such as 'c'" in capsys.readouterr().err
    assert [formula_with_exception((0, "a")), formula_with_exception((0, "b"))] == [True, False]
    assert objects["Table with a draw"] == {0: "Alice", 1: None}
    assert objects["Problem"].export(tmp_path) == 1
    assert (tmp_path / "01.in").read_text() == "1 2\n0 0\n"


@pytest.mark.parametrize("should_repickle", [False, True])
def test_release_0_5_pickles_load_intact(should_repickle, tmp_path, capsys):
    objects = load_release_pickle("0.5.0", should_repickle)
    modulo_formula, refuted_formula = objects["Formulas"]
    assert modulo_formula.source == "def solve(n):\n    return n % 101 != 0\n"
    assert "# Tested on 500 more states: integers from 1000 to 1499." in repr(modulo_formula)
    assert check(refuted_formula, Problem(refuted_formula, [2])) == 1
    assert "differs from its game at 150. If" in capsys.readouterr().err
    assert "\n    lambda n: n % 2 == 0\n1. " in repr(objects["Proof"])
    assert objects["CheckError"].failures == [Failure(10**12, "Bob", True, "wrong")]
    assert objects["Problem"].export(tmp_path) == 1
    assert (tmp_path / "01.ans").read_text() == "3\n"


@pytest.mark.parametrize("should_repickle", [False, True])
def test_release_0_6_pickles_load_intact(should_repickle, tmp_path, capsys):
    objects = load_release_pickle("0.6.0", should_repickle)
    formula, error, lengths = objects["Formula"], objects["CheckError"], objects["Table"]
    assert formula.source == "def solve(n):\n    return n % 4 != 0\n"
    assert "as your function may change the file 'memo.json'" in repr(formula)
    assert "From n, move to n - (n % 101)." in repr(objects["Proof"])
    assert "They first differ at word 301" in str(error)
    assert [len(failure.expected.split()) for failure in error.failures] == [400]
    assert (lengths, repr(lengths)[:6]) == ({1: 0, 2: 1, 3: 2, 4: 3}, "Length")
    assert objects["Problem"].export(tmp_path) == 2
    assert (tmp_path / "02.ans").read_text() == "Bob\n"
    assert "max_total=1,000,000 bounds nothing" in capsys.readouterr().err


@pytest.mark.parametrize("should_repickle", [False, True])
def test_release_0_7_pickles_load_intact(should_repickle, tmp_path):
    objects = load_release_pickle("0.7.0", should_repickle)
    assert objects["Formula"].source == "def solve(n):\n    return n % 3 != 0\n"
    assert "# Not tested past the table" in repr(objects["Formula"])
    assert "# Tested on" in repr(objects["Formula of an unwatched game"])
    assert "47 won by Alice, 16 won by Bob, 1 drawn." in repr(objects["Table"])
    assert objects["CheckError"].failures == [Failure(4, "Bob", True, "wrong")]
    assert repr(objects["Proof"]).startswith("Proved for every n >= 0.")
    assert objects["Problem"].export(tmp_path) == 2
    assert [(tmp_path / f"0{n}.ans").read_text() for n in (1, 2)] == ["Bob\n", "Alice\n"]


@pytest.mark.parametrize("should_repickle", [False, True])
def test_release_0_8_pickles_load_intact(should_repickle, tmp_path):
    objects = load_release_pickle("0.8.0", should_repickle)
    assert objects["Formula"].source == "def solve(n):\n    return n % 3 != 0\n"
    assert "# Wrong at 121, " in repr(objects["Wrong formula"])
    assert objects["Table"] == {0: 0, 1: 1, 2: 2, 3: 0}
    assert objects["CheckError against a reference"].failures == [Failure(3, "Bob", True, "wrong")]
    [crash] = objects["CheckError with a local exception"].failures
    assert crash == Failure(2, "Alice", "LocalError(2)", "crash")
    assert repr(objects["Proof"]).startswith("Proved for every n >= 0.")
    assert objects["Problem"].export(tmp_path) == 2
    assert [(tmp_path / f"0{n}.ans").read_text() for n in (1, 2)] == ["Bob\n", "Alice\n"]
