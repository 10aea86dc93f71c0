"""A warning filter category for deprecations that one library raises about another."""

import sys
import traceback
from itertools import takewhile


def get_package_name(frame):
    return frame.f_globals.get("__name__", "").partition(".")[0]


def is_library_frame(frame):
    package_name = get_package_name(frame)
    is_installed = "-packages" in frame.f_code.co_filename
    return package_name in sys.stdlib_module_names or (is_installed and package_name != "lastmove")


class CallStackMatcher(type):
    """A filter's `module` field sees only the frame that `stacklevel` selects, not the stack."""

    def __subclasscheck__(cls, category):
        if not issubclass(category, DeprecationWarning | PendingDeprecationWarning | FutureWarning):
            return False
        frames = (frame for frame, _ in traceback.walk_stack(sys._getframe(1)))
        package_names = list(map(get_package_name, takewhile(is_library_frame, frames)))
        caller_names = set(package_names) - set(package_names[:1])
        return bool(caller_names - sys.stdlib_module_names)


class CrossLibraryDeprecation(Warning, metaclass=CallStackMatcher):
    """Matches if one third-party package called the warning one, with no project frame between."""
