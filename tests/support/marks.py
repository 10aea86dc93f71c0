"""Marks for platforms and optional packages."""

import os
import sys
from importlib import import_module
from importlib.util import find_spec

import pytest

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals or terminals")
needs_fork = pytest.mark.skipif(
    not hasattr(os, "fork"), reason="the out-of-sample test needs os.fork"
)
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc or /dev/full")
HAS_C_RECURSION_LIMIT = sys.version_info[:2] in [(3, 12), (3, 13)]
needs_deep_c_recursion = pytest.mark.xfail(
    HAS_C_RECURSION_LIMIT and sys.platform == "win32",
    reason="the C recursion limit is about 500, so check raises ValueError",
    raises=ValueError,
)

# None if polars is not installed. Its cases are then omitted, and a skipped test reports that.
pl = find_spec("polars") and import_module("polars")


def make_polars_cases(make_cases):
    return make_cases() if pl else {}
