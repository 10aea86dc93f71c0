"""The metaclass of the classes that `lastmove` exports. It hides internal frames in their errors.

The classes pickle by their public path, so their defining modules can move. Setting `__module__`
would do that too, but would hide their source from tab completion and `??` in IPython.
"""

import copyreg
from abc import ABCMeta
from pkgutil import resolve_name
from types import FunctionType
from typing import Any

from lastmove._base.tracebacks import hide_internal_frames

_PUBLIC_SPECIAL_METHODS = (
    "__init__",
    "__call__",
    "__add__",
    "__getitem__",
    "__reduce__",
    "_repr_html_",
)


class PublicClassMeta(ABCMeta):
    """Wraps each public method in `hide_internal_frames`, except those in `_unwrapped_methods`."""

    def __init__(cls, name: str, bases: tuple[type, ...], namespace: dict[str, Any], **kwargs: Any):
        super().__init__(name, bases, namespace, **kwargs)
        if not cls.__module__.startswith("lastmove."):
            return
        for member_name, member in namespace.items():
            is_public = member_name in _PUBLIC_SPECIAL_METHODS or not member_name.startswith("_")
            is_hot = member_name in namespace.get("_unwrapped_methods", ())
            if is_public and type(member) is FunctionType and not is_hot:
                setattr(cls, member_name, hide_internal_frames(member))


def _reduce_class(cls: PublicClassMeta) -> Any:
    if cls.__module__.startswith("lastmove."):
        return resolve_name, (f"lastmove:{cls.__name__}",)
    return cls.__qualname__  # A user's subclass pickles as usual.


copyreg.pickle(PublicClassMeta, _reduce_class)
