"""Interpreter shutdown, memory limits and threads."""

import concurrent.futures
import os
import subprocess
import sys

import pytest

from lastmove import Piles, _core, piles_winner
from support.marks import linux_only
from support.processes import run_python


@pytest.mark.parametrize(
    "expression",
    [
        "Game(lambda n: [n + 1] if sleep_briefly() else [])(0).winner()",
        "Game(lambda n: (n + 1 for _ in [sleep_briefly()]))(0).grundy()",
        "Game(lambda state: [SlowState()])(SlowState()).length()",
        "list(Game(lambda n: (k for k in itertools.count() if sleep_briefly()))(0).moves())",
        "piles_winner(sleep_briefly() for _ in itertools.count())",
        "[divisor_game(SlowState()) for _ in itertools.count()]",
    ],
)
@pytest.mark.parametrize("is_preloaded", [False, pytest.param(True, marks=linux_only)])
def test_interpreter_exits_cleanly_with_daemon_thread_in_core(expression, is_preloaded):
    # LD_PRELOAD puts the thread-local storage of `_core` on each thread's stack, as on aarch64.
    environment = os.environ | ({"LD_PRELOAD": _core.__file__} if is_preloaded else {})
    code = f"""
import itertools, threading, time
from lastmove import Game, divisor_game, piles_winner
sleep_briefly = lambda: [time.sleep(0.001) for _ in range(5)] and 1
class SlowState:
    __index__ = lambda self: sleep_briefly()
    __hash__ = lambda self: sleep_briefly() and id(self)
class SlowFinalizer:
    def __del__(self, sleep=time.sleep): sleep(0.1)
import sys; sys.slow_finalizer = SlowFinalizer()
threading.Thread(target=lambda: {expression}, daemon=True).start()
time.sleep(0.1)
"""
    command = [sys.executable, "-c", code]
    result = subprocess.run(command, capture_output=True, timeout=60, env=environment)
    assert (result.returncode, result.stderr) == (0, b"")


@linux_only
@pytest.mark.parametrize(
    "expression",
    [
        "[piles := piles.play(next(piles.moves())) for _ in range(10**5)]",
        "[piles.line() for _ in range(99)]",
        "list(piles.line())",
        "Piles(range(10**7)).state",
        "[Piles(range(10**6)).graph().svg * 9999 for _ in range(99)]",
        "Game(lambda n: [n - 1] * (n > 0))(1_900_000).grundy()",
        "Game(lambda n: [n - 1] * (n > 0))(1_900_000).length()",
        "Game(lambda n: [n + 1])(0).winner()",
    ],
)
def test_allocation_failure_raises_memory_error(expression):
    code = f"""
import resource
from lastmove import Game, Piles
Piles([2]).graph()
piles = Piles([1, 1] * 500_000)
def run_workload(piles): {expression}
for megabytes in (4, 12, 25, 40, 60):
    used_bytes = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used_bytes + megabytes * 2**20, -1))
    try:
        run_workload(piles)
    except MemoryError:
        print("MemoryError")
    resource.setrlimit(resource.RLIMIT_AS, (-1, -1))
"""
    assert "MemoryError" in run_python(code)


def test_shared_move_iterator_yields_each_move_once_across_threads():
    position = Piles([2] * 400)
    moves = position.moves()
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        moves_by_thread = pool.map(list, [moves] * 4)
    assert sorted(move for thread_moves in moves_by_thread for move in thread_moves) == list(
        position.moves()
    )


def test_piles_winner_handles_concurrent_list_resize():
    piles = [2**70] * 2

    def resize_repeatedly():
        for _ in range(20_000):
            piles.extend([2**70] * 3)
            del piles[2:]

    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        future = pool.submit(resize_repeatedly)
        while not future.done():
            assert piles_winner(piles) == "Bob"
