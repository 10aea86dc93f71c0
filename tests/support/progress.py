"""Source code of operations that are slow enough to show a progress bar."""

SLOW_CODE_BY_LABEL = {
    "Tabulating": "table(Game(sleep_briefly), range(30))",
    "Searching": "Game(lambda n: sleep_briefly(n) or [n - 1] * (n > 0))(30).winner()",
    "Checking": "check(lambda n: sleep_briefly(n) or n % 2 == 0, Divisor, cases=range(1, 30))",
    "Finding lengths": "Divisor(10**7).length()",
}
# Lowers `_DISPLAY_DELAY_SECONDS`, so that a short operation shows a progress bar.
SLOW_CODE_PRELUDE = """
import sys, time
from unittest.mock import patch
from lastmove import *
patch("lastmove._base.output.progress._DISPLAY_DELAY_SECONDS", 0.01).start()
sleep_briefly = lambda n: time.sleep(0.01) or []
"""
