"""`prove` is interruptible, meets its deadline, and has no side effects on the caller's process."""

import concurrent.futures
import gc
import itertools
import threading
import time
from pathlib import Path
from pkgutil import resolve_name

import pytest
from jupyter_client.manager import start_new_kernel

from lastmove import CheckError, Divisor, Game, Subtraction, UnprovedError, prove
from lastmove._core import SearchTimeoutError
from lastmove._games.position import make_adapter
from lastmove._proof import deadline
from lastmove._proof.smt import solver as smt_solver
from lastmove._proof.smt.terms import make_and, make_fresh_variable, make_term
from support.marks import linux_only, posix_only
from support.processes import run_python

SETUP_CODE = """
import itertools, os, signal, threading
from lastmove import *
from unittest.mock import patch
patch("lastmove._proof._PROOF_TIMEOUT_SECONDS", 3600).start()
patch("lastmove._proof.smt.solver._CHECK_TIMEOUT_SECONDS", 3600).start()
def iter_moves(s):
    for t in range(1, min(s) + 1):
        yield s[0] - t, s[1]
def run_proof():
    cases = itertools.product(range(14), range(1, 5))
    return prove(lambda s: s[0] % (s[1] + 1) != 0, Game(iter_moves), cases)
"""


def is_even(n):
    return n % 2 == 0


def expire_deadline():
    """Move the deadline of the current proof into the past."""
    deadline._current_deadline.set(deadline._current_deadline.get()._replace(expires_at=0))


def test_prove_iterates_cases_on_calling_thread():
    threads = set()

    class Cases:
        def __iter__(self):
            threads.add(threading.current_thread())
            return iter(range(1, 9))

    prove(is_even, Divisor, Cases())
    assert threads == {threading.current_thread()}


@pytest.mark.parametrize("slow_stage", ["search", "cases", "where", "moves"])
def test_prove_timeout_stops_case_solving_without_interrupting_user_code(slow_stage, monkeypatch):
    monkeypatch.setattr("lastmove._proof._PROOF_TIMEOUT_SECONDS", 0.05)
    inner_game = Game(lambda n: time.sleep(0.001) or [n - 1] * (n % 100 > 0))
    pending_calls = []

    def return_after_search(result):
        pending_calls.append(result)
        inner_game(next(uncached_states)).winner()
        return pending_calls.pop()

    def iter_moves_with_shared_state(n):
        pending_calls.append(n)
        yield return_after_search(n + 1)
        pending_calls.pop()

    uncached_states = itertools.count(99, 100)
    game, cases, where = {
        "search": (Game(iter_moves_with_shared_state), [1], None),
        "cases": (Divisor, map(return_after_search, itertools.count(1)), None),
        "where": (Divisor, range(1, 1000), return_after_search),
        "moves": (Game(lambda n: itertools.count(-1, -1) if n > 0 else []), range(2, 99, 2), None),
    }[slow_stage]
    monkeypatch.setattr("lastmove._proof.claim._MAX_MOVES_FOLLOWED", 10**12)
    with pytest.raises(UnprovedError, match=r"cases were not solved .* fewer and smaller ones"):
        prove(is_even, game, cases, where=where)
    assert pending_calls == []


def test_heap_table_raises_timeout_error_at_deadline():
    with pytest.raises(SearchTimeoutError):
        make_adapter(Subtraction(k * k for k in range(1, 4000))(10**7)).compute_winner_with_timeout(
            0
        )


@pytest.mark.parametrize(("length", "hint"), [(2, "with check"), (4, "Try shorter tuples")])
@pytest.mark.parametrize(
    "class_path",
    [
        "induction.prover.Encoding",
        "induction.prover.ProofFormatter",
        "induction.encoding.Interpreter",
    ],
)
def test_prove_times_out_in_encoding_and_formatting(class_path, length, hint, monkeypatch):
    original_class = resolve_name(f"lastmove._proof.{class_path}")
    monkeypatch.setattr(
        f"lastmove._proof.{class_path}", lambda *args: expire_deadline() or original_class(*args)
    )
    with pytest.raises(UnprovedError, match=f"no proof was found .*{hint}"):
        prove(lambda state: False, Game(lambda state: []), [(0,) * length])


@pytest.mark.parametrize("exit_statement", ["break", "return found", "continue"])
@pytest.mark.parametrize("times_out", [False, True])
def test_inconclusive_proof_hints_at_early_exit_from_long_loop(
    exit_statement, times_out, load_source, monkeypatch
):
    def check_sat_inconclusively(*_):
        if times_out:
            raise SearchTimeoutError
        return smt_solver.SatResult(False)

    rule_source = f"""def rule(n):
        found = []
        for k in range(1, 101):
            if k > n: {exit_statement}
            found.append(n - k)
        return found"""
    # Skip the error and closure checks, so that only the induction obligations are inconclusive.
    monkeypatch.setattr(
        "lastmove._proof.induction.prover._Prover._check_error_freedom", lambda _: ()
    )
    monkeypatch.setattr("lastmove._proof.induction.prover._Prover._check_closure", lambda _: ())
    monkeypatch.setattr(
        "lastmove._proof.induction.prover._Prover._check_sat_in_domain", check_sat_inconclusively
    )
    with pytest.raises(UnprovedError) as caught:
        prove(lambda n: n % 101 != 0, Game(load_source(rule_source)["rule"]), range(120))
    has_loop_hint = "long loop with if, and not with break or return" in str(caught.value)
    assert has_loop_hint == (exit_statement != "continue")
    assert ("out of this solver's reach" in str(caught.value)) != has_loop_hint


@pytest.mark.parametrize(
    "rule_source",
    [
        "def rule(n):\n print(f'at {n}', flush=True)\n return range(n)",
        "rule = lambda n: print(n) or range(n)",
    ],
)
def test_prove_rejects_print_in_rule_with_removal_hint(rule_source, load_source):
    with pytest.raises(UnprovedError, match=r"cannot read a print\.\n +print\(.*\nRemove it\.$"):
        prove(lambda n: n > 0, Game(load_source(rule_source)["rule"]), range(5))


def test_check_sat_raises_timeout_error_on_hard_query(term_cache):
    a, b, c = make_fresh_variable(), make_fresh_variable(), make_fresh_variable()
    cubes = [make_term("*", x, make_term("*", x, x)) for x in (a, b, c)]
    with (
        smt_solver.SmtSolver() as solver,
        deadline.limit_time(0.5),
        pytest.raises(SearchTimeoutError),
    ):
        solver.check_sat(make_term("==", sum(cubes), 33))


def test_replay_timeout_leaves_claim_unproved(monkeypatch):
    monkeypatch.setattr("lastmove._proof.induction.replay._REPLAY_TIMEOUT_SECONDS", 0)
    game = Game(lambda n: [n - 1] if n else [])
    with pytest.raises(UnprovedError, match="stayed open"):
        prove(lambda n: not is_even(n) or n == 5000, game, range(9))


def test_concurrent_proofs_find_counterexamples_during_garbage_collection():
    def find_counterexample(wrong_state):
        with pytest.raises(CheckError) as caught:
            prove(lambda n: is_even(n) and n != wrong_state, Divisor, range(1, 20))
        return caught.value.failures[0].case

    with concurrent.futures.ThreadPoolExecutor(3) as pool:
        counterexamples = pool.map(find_counterexample, [100, 200, 300])
        gc.collect()
    assert list(counterexamples) == [100, 200, 300]


@posix_only
def test_prove_is_isolated_from_user_z3_and_signal_handlers(tmp_path):
    (path := tmp_path / "script.py").write_text(f"""{SETUP_CODE}
import sys
run_proof()
print("z3" in sys.modules)
import z3
z3.set_param("rlimit", 1)
print(str(run_proof())[:6])
signal.signal(signal.SIGINT, signal.default_int_handler)
run_proof()
threading.Timer(0.1, signal.pthread_kill, [threading.get_ident(), signal.SIGINT]).start()
try: threading.Event().wait()
except KeyboardInterrupt: print("stopped")
""")
    code = f"import runpy; runpy.run_path({str(path)!r})"
    assert run_python(code).split() == ["False", "Proved", "stopped"]


@posix_only
def test_prove_raises_keyboard_interrupt_on_every_kernel_sigint():
    manager, client = start_new_kernel()
    try:
        client.execute_interactive(SETUP_CODE, timeout=300)
        for delay in itertools.islice(itertools.count(0.01, 0.017), 20):
            cell = f"""
threading.Timer({delay}, os.killpg, [0, signal.SIGINT]).start()
while True: run_proof()"""
            reply = client.execute_interactive(
                cell, timeout=300, output_hook=id, stop_on_error=False
            )
            assert reply["content"]["ename"] == "KeyboardInterrupt"
        assert (
            client.execute_interactive("run_proof()", output_hook=id)["content"]["status"] == "ok"
        )
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


@linux_only
def test_smt_solver_process_stays_under_memory_limit(term_cache, monkeypatch):
    monkeypatch.setattr(smt_solver, "_CHECK_TIMEOUT_SECONDS", 60)
    variables = [make_fresh_variable() for _ in range(3000)]
    products = [make_term("*", a, b) for a, b in itertools.pairwise(variables)]
    with smt_solver.SmtSolver() as solver:
        solver.uses_bit_vectors = True
        assert solver.check_sat(make_and(*(a < b for a, b in itertools.pairwise(products)))) == (
            False,
            None,
        )
        status = Path(f"/proc/{solver._process.pid}/status").read_text()
    assert int(status.split("VmHWM:")[1].split()[0]) < 800_000


def test_unknown_sat_result_is_reported_as_solver_limitation(monkeypatch):
    monkeypatch.setattr(smt_solver.SmtSolver, "check_sat", lambda *_: smt_solver.SatResult(False))
    with pytest.raises(UnprovedError, match=r"^the solver could not tell whether where may raise"):
        prove(is_even, Divisor, [1], where=lambda n: n > 0)
