"""Subtraction and octal games, against a Game with the same rule in Python."""

import itertools
import pickle
import pickletools
import random

import numpy as np
import pytest

from lastmove import (
    CheckError,
    Divisor,
    IllegalMoveError,
    LimitError,
    Octal,
    Subtraction,
    Sum,
    check,
    table,
)
from support.assertions import assert_interruptible
from support.marks import linux_only, posix_only
from support.processes import measure_peak_growth_mb, run_python
from support.reference_solvers import (
    compute_octal_values,
    compute_subtraction_values,
    make_octal_game,
    make_subtraction_game,
)


def make_random_game_pair(seed):
    rng = random.Random(seed)
    if seed % 2:
        code = rng.choice("004") + "." + "".join(rng.choices("01234567", k=rng.randint(1, 5)))
        return Octal(code), make_octal_game(code)
    amounts = rng.choices(range(1, rng.choice([6, 20, 90])), k=rng.randint(0, 6))
    return Subtraction(amounts), make_subtraction_game(amounts)


@pytest.mark.parametrize("seed", range(120))
def test_heap_game_moves_and_values_match_reference_game(seed):
    game, reference_game = make_random_game_pair(seed)
    for n in range(110):
        position, reference_position = game(n, turn="Bob"), reference_game(n, turn="Bob")
        moves = list(reference_position.moves())
        assert list(position.moves()) == moves
        assert (position.grundy(), position.winner()) == (
            reference_position.grundy(),
            reference_position.winner(),
        )
        assert position.winning_move() == next(
            (m for m in moves if not reference_game(m).grundy()), None
        )
    for state in [*range(15), Sum(4, 0, 6)]:
        assert game(state).length() == reference_game(state).length()
        assert list(game(state).line()) == list(reference_game(state).line())
    assert game(Sum(90, 17, 5)).winning_move() == reference_game(Sum(90, 17, 5)).winning_move()
    legal_moves = set(reference_game(9).moves())
    for move in [*range(-1, 11), *(Sum(a, b) for a in range(7) for b in range(10))]:
        if move in legal_moves:
            assert game(9).play(move) == game(move, turn="Bob")
        else:
            with pytest.raises(IllegalMoveError):
                game(9).play(move)


@pytest.mark.parametrize("code", ["0.16", "0.56", "0.007", "0.6", "0.106", "4.045", "0.7700007"])
def test_long_octal_table_matches_reference_values(code):
    game = Octal(code)
    assert [game(n).grundy() for n in range(9000)] == compute_octal_values(code, 9000)


@pytest.mark.parametrize("seed", range(12))
def test_long_subtraction_table_matches_reference_for_boundary_amounts(seed):
    rng = random.Random(seed)
    boundary_amounts = [1, 7, 8, 9, 63, 64, 65, 2047, 2048, 2049, 4096]
    amounts = [
        *rng.sample(boundary_amounts, 4),
        *(rng.randrange(1, upper_bound) for upper_bound in (64, 2048, 9000)),
    ]
    game, values = Subtraction(amounts), compute_subtraction_values(amounts, 20_000)
    assert [game(n).winner() == "Alice" for n in range(20_000)] == list(map(bool, values))
    assert [game(n).grundy() for n in range(20_000)] == values


@pytest.mark.parametrize(
    ("code", "period"),
    [
        # From Winning Ways, and the last two from Gangolli and Plambeck.
        ("0.77", (71, 12)),
        ("0.137", (52, 34)),
        ("0.07", (53, 34)),
        ("0.16", (105351, 149459)),
        ("0.56", (326640, 144)),
    ],
)
def test_octal_period_matches_published_value(code, period):
    assert Octal(code).period() == period


def assert_minimal_period(game, values):
    start, length = game.period()
    assert values[start:-length] == values[start + length :]
    assert start == 0 or values[start - 1] != values[start - 1 + length]
    cycle = values[start : start + length]
    assert not any(cycle == cycle[shift:] + cycle[:shift] for shift in range(1, length))
    max_heap = 2**64 - 1
    assert game(max_heap).grundy() == cycle[(max_heap - start) % length]
    if (move := game(max_heap).winning_move()) is None:
        assert game(max_heap).grundy() == 0
    else:
        assert game(max_heap).play(move).grundy() == 0


def test_short_octal_code_periods_match_reference_values():
    proved_count = 0
    for leading_digit, first, second in itertools.product("04", range(8), range(8)):
        game = Octal(code := f"{leading_digit}.{first}{second}", max_steps=10**5)
        try:
            game.period()
        except LimitError:
            continue
        assert_minimal_period(game, compute_octal_values(code, 1200))
        proved_count += 1
    assert proved_count > 90


@pytest.mark.parametrize("amounts", [[], [1], [1, 1000], [2, 4, 7], [4, 6, 11, 14], [3, 500, 501]])
def test_subtraction_period_is_minimal_despite_false_periods(amounts):
    assert_minimal_period(Subtraction(amounts), compute_subtraction_values(amounts, 200_000))


def test_octal_period_accounts_for_late_nonzero_digit():
    for code in ("0." + "0" * 90 + "1", "0." + "0" * 70 + "2"):
        assert_minimal_period(Octal(code), compute_octal_values(code, 6000))
    # The Grundy values alternate until the first splitting move, at heap size 102.
    with pytest.raises(LimitError, match="no period proved"):
        Octal("0.3" + "0" * 98 + "4", max_steps=10**7).period()


@pytest.mark.parametrize("value", ["winner", "grundy"])
def test_table_of_range_matches_table_of_list(value):
    for game in (Octal("0.77"), Subtraction([2, 5])):
        states = range(200, 0, -3)
        range_table, list_table = (
            table(game, states, value=value),
            table(game, [*states], value=value),
        )
        assert list(range_table.items()) == list(list_table.items())
        with pytest.raises(ValueError, match="heap is -1"):
            table(game, range(-1, 5), value=value)


def test_subtract_a_square_matches_oeis_values():
    squares = Subtraction(k * k for k in range(1, 12))
    losing_states = [
        0,
        2,
        5,
        7,
        10,
        12,
        15,
        17,
        20,
        22,
        34,
        39,
        44,
        52,
        57,
        62,
        65,
        67,
        72,
        85,
        95,
        109,
    ]
    assert [n for n in range(110) if squares(n).winner() == "Bob"] == losing_states  # OEIS A030193
    lengths = [0, 1, 2, 3, 1, 2, 3, 4, 5, 1, 4, 3, 6, 7, 3, 4, 1, 8, 3, 5]  # OEIS A338027
    assert list(table(squares, range(20), value="length").values()) == lengths


def test_huge_heap_supports_all_queries_except_length_and_line():
    n = 10**18
    position = Octal(".77")(n)
    assert list(itertools.islice(position.moves(), 2)) == [n - 1, Sum(1, n - 2)]
    assert position.play(Sum(n // 2 - 1, n // 2 - 1)).winner() == "Alice"
    assert "Alice wins" in position._repr_html_()
    assert f">{n}<" in position.graph().svg
    sum_position = position + Divisor(2**40) + Subtraction([1, 2])(n)
    assert sum_position.grundy() == 1 ^ 40 ^ 1
    assert sum_position.play(sum_position.winning_move()).grundy() == 0
    for query in (position.length, position.line, Subtraction([1])(n).length):
        with pytest.raises(LimitError, match=rf"a heap is {n}, but length\(\) and line\(\) stop"):
            query()


def test_explain_cites_grundy_table_or_period():
    assert Octal("0.77")(5).explain() == (
        "Alice wins. In the table of Grundy values, built up from 0, the heap of 5 has the value 4."
        " Alice should move to Sum(2, 2), which has the value 0."
    )
    assert Subtraction([1, 3, 4])(7 * 10**17).explain() == (
        "Bob wins. From the heap of 0 on, the winners repeat with the proved period 7. So "
        f"{7 * 10**17}, like 0, is lost for the mover. Every move leaves Bob a win."
    )
    assert Subtraction([2])(1).explain().endswith("Alice has no move.")


def test_step_limit_error_reports_table_size_and_keeps_table_usable():
    game = Octal("0.007", max_steps=10**6)
    for query in (game.period, game(10**18).winner, game(10**6).grundy):
        with pytest.raises(LimitError, match=r"got to the heap of [\d,]{3,5} .*1,000,000 steps"):
            query()
    assert game(500).grundy() == compute_octal_values("0.007", 501)[500]


@linux_only
def test_huge_amount_allows_smaller_heaps_in_bounded_memory():
    statement = "assert Subtraction([1, 10**8, 10**18, 10**30])(1000).grundy() == 0"
    assert measure_peak_growth_mb("from lastmove import Subtraction", statement) < 5
    game = Subtraction([1, 2, 10**18])
    assert game(10**18 - 1).winner() == "Bob"
    assert f"until the amount {10**18} comes in" in game(10**17).explain()
    for query in (game(10**18).winner, game.period, Subtraction([1, 2**64]).period):
        with pytest.raises(LimitError, match=r"the amount \d+ is larger than a table can be"):
            query()


@posix_only
def test_keyboard_interrupt_leaves_heap_table_valid():
    game = Octal("0.007")
    assert_interruptible(game.period)
    assert game(3000).grundy() == compute_octal_values("0.007", 3001)[3000]


@pytest.mark.parametrize(
    ("invalid_call", "error", "message"),
    [
        (lambda: Subtraction([1, 0]), ValueError, r"amounts\[1\] is 0, but it must be at least 1"),
        (lambda: Subtraction([1.5]), TypeError, r"amounts\[0\] is 1.5, but it must be an integer"),
        (lambda: Subtraction(3), TypeError, "amounts is 3, but it must be integers"),
        (lambda: Subtraction(b"13"), TypeError, "must be integers"),
        (lambda: Subtraction(itertools.repeat(1)), LimitError, "if it is endless"),
        (lambda: Subtraction([1], max_steps=0), ValueError, "max_steps is 0"),
        (lambda: Octal("0.78"), ValueError, "code is '0.78', but '8' is not an octal digit"),
        (lambda: Octal(0.77), TypeError, "code is 0.77, but it must be a string"),
        (lambda: Octal("77"), ValueError, "must have a point"),
        (lambda: Octal("."), ValueError, "must have a point"),
        (lambda: Octal("2.7"), ValueError, "only 0 or 4"),
        (lambda: Octal("0.\ud800"), ValueError, "is not an octal digit"),
        (lambda: Octal(".7")(-1), ValueError, "heap is -1, but a heap cannot be negative"),
        (lambda: Octal(".7")(Sum(1, 2**64)), LimitError, r"heap\[1\] is \d+, but .* below 2\*\*64"),
        (lambda: Octal(".7")([1, 2]), TypeError, r"several heaps are written Sum\("),
        (lambda: Octal(".7")(True), TypeError, "must be an integer"),
        (lambda: Octal(".7")(5).play(2), IllegalMoveError, "do not allow taking 3 from 5"),
        (
            lambda: Subtraction([1, 3, 4])(10).play(3),
            IllegalMoveError,
            r"from 10\. A move is what is left of the heap, such as 9 or 7 or 6$",
        ),
        (lambda: Octal(".77")(10).play(3), IllegalMoveError, r"such as 9 or Sum\(1, 8\) or"),
        (lambda: Subtraction([2])(1).play(3), IllegalMoveError, "A move is .* there is none"),
        (lambda: Octal(".3")(5).play(Sum(2, 2)), IllegalMoveError, "1 may not leave two heaps"),
        (lambda: Octal(".7")(5).play(Sum(3, 1)), IllegalMoveError, "0 < a <= b"),
        (lambda: Octal(".7")(5).play("4"), IllegalMoveError, "a move is the size that is left"),
    ],
)
def test_invalid_input_error_names_cause(invalid_call, error, message):
    with pytest.raises(error, match=message):
        invalid_call()


def test_heap_games_and_positions_pickle_by_public_names():
    kayles, subtraction = Octal(".770", max_steps=10**7), Subtraction(np.array([4, 1, 3, 1]))
    assert repr([kayles, subtraction(5, turn="Bob")]) == (
        "[Octal('0.77', max_steps=10000000), Subtraction((1, 3, 4))(5, turn='Bob')]"
    )
    sums = [
        kayles(Sum(1, 2)),
        kayles(3) + subtraction(4),
        subtraction(Sum()) + Divisor(3),
        subtraction(Sum()),
    ]
    originals = [
        kayles,
        subtraction,
        subtraction(5, turn="Bob"),
        *sums,
        subtraction(Sum()) + kayles(Sum()),
    ]
    data = pickle.dumps(originals)
    assert not any("lastmove." in str(argument) for _, argument, _ in pickletools.genops(data))
    assert (pickle.loads(data), repr(pickle.loads(data))) == (originals, repr(originals))


def test_check_error_includes_period_explanation():
    game = Subtraction([1, 2, 3])
    assert check(lambda n: n % 4 != 0, game, cases=[*range(50), 10**18]) == 51
    with pytest.raises(CheckError, match=r"proved period\s+4"):
        check(lambda n: n % 4 != 0 or n > 2**53, game, cases=[4, 10**18])


@linux_only
def test_unused_heap_games_allocate_bounded_memory():
    code = """from lastmove import Octal, Subtraction
get_vm_size = lambda: int(open("/proc/self/status").read().split("VmSize:")[1].split()[0])
size_before = get_vm_size()
games = [(Subtraction([1, k]), Octal("0.77")) for k in range(2, 10_000)]
print(get_vm_size() - size_before)"""
    assert int(run_python(code)) < 50_000


@pytest.mark.parametrize("code", ["0.07", "0.0070", "4.0", "4.07", "0.0", "0.707"])
def test_octal_pickle_round_trip_preserves_grundy_values(code):
    restored = pickle.loads(pickle.dumps(Octal(code)))
    assert [restored(n).grundy() for n in range(40)] == compute_octal_values(code, 40)
