"""An IPython hook that displays an exception's message without its traceback."""


def render_without_traceback(error: BaseException) -> list[str]:
    """Return the lines that IPython displays. Assign this to a class's `_render_traceback_`."""
    summary = f"{type(error).__name__}: {error}".removesuffix(": ")
    return [summary, *getattr(error, "__notes__", ())]
