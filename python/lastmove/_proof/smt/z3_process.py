"""The child process that runs Z3. Each request and each response is one line of JSON.

Z3 has its own process so that it shares no signal handler, setting or memory with user code.
"""

import json
import os
import sys
import threading
import time

# At the soft limit, Z3 abandons the current check. It polls that limit rarely, so the hard limit
# ends the process.
_SOFT_MEMORY_LIMIT_MEGABYTES = 500
_HARD_MEMORY_LIMIT_MEGABYTES = 750
_HEARTBEAT_INTERVAL_SECONDS = 0.05
_stdout_lock = threading.Lock()


def main() -> None:
    threading.Thread(target=_send_heartbeats, daemon=True).start()
    sys.path.append(sys.argv[1])
    import z3

    z3.set_param("memory_max_size", _HARD_MEMORY_LIMIT_MEGABYTES)
    for line in sys.stdin:
        script, limits, use_simple_solver = json.loads(line)
        # The full solver takes ten times as long to set up, but bit vectors need it.
        solver = z3.SimpleSolver() if use_simple_solver else z3.Solver()
        solver.set(max_memory=_SOFT_MEMORY_LIMIT_MEGABYTES, **limits)
        solver.from_string(script)
        status = solver.check()
        model = solver.model() if status == z3.sat else []
        constants = {symbol.name(): model[symbol] for symbol in model if not symbol.arity()}
        values = {
            name: constant.as_signed_long() if z3.is_bv(constant) else constant.as_long()
            for name, constant in constants.items()
            if name.startswith("x")
        }
        _write_line(json.dumps([str(status), values]))


def _send_heartbeats() -> None:
    """Write blank lines, so that the parent can check its deadline if Z3 overruns its timeout."""
    try:
        while True:
            time.sleep(_HEARTBEAT_INTERVAL_SECONDS)
            _write_line("")
    finally:
        os._exit(1)  # The write failed, so the parent has exited.


def _write_line(line: str) -> None:
    with _stdout_lock:
        print(line, flush=True)


if __name__ == "__main__":
    main()
