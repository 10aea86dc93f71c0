"""The colour palette and the HTML and SVG element builders that all renderers share."""

import html

FOREGROUND = "#1b1f24"
BACKGROUND = "#f7f7f5"
GREY = "#8a8f98"
PALE_GREY = "#d3d6db"
BLUE = "#2166ac"
BEIGE = "#fbe8c4"
ORANGE = "#e06c00"
WHITE = "#ffffff"

# Maps the outcome for the player to move to (background colour, text colour).
OUTCOME_COLOURS = {
    "won": (BLUE, WHITE),
    "lost": (BEIGE, FOREGROUND),
    "drawn": (PALE_GREY, FOREGROUND),
}


def classify_outcome(player: str, winner: str | None) -> str:
    """Return "won", "lost" or "drawn", from the perspective of `player`."""
    if winner is None:
        return "drawn"
    return "won" if winner == player else "lost"


class Markup(str):
    """A string that is already HTML or SVG. `render_element` escapes every other child."""


def render_element(name: str, /, *children: object, **attributes: object) -> Markup:
    """Render the element `name`. `font_size=3` becomes `font-size="3"`, and `class_` `class`."""
    attribute_text = "".join(_render_attribute(key, value) for key, value in attributes.items())
    if name == "img":
        return Markup(f"<img{attribute_text}>")
    content = "".join(
        child if isinstance(child, Markup) else html.escape(str(child)) for child in children
    )
    return Markup(f"<{name}{attribute_text}>{content}</{name}>")


def render_container(*children: object, style: str = "") -> Markup:
    """Render the outermost `div`. Its classes stop MathJax from typesetting a state like "$x$"."""
    return render_element(
        "div", *children, class_="mathjax_ignore tex2jax_ignore", style=f"line-height:1.45;{style}"
    )


def render_code(text: str, style: str = "") -> Markup:
    return render_element(
        "code", text, style=f"background:none;color:inherit;padding:0;white-space:pre-wrap;{style}"
    )


def _render_attribute(keyword: str, value: object) -> str:
    name = keyword.rstrip("_").replace("_", "-")
    text = f"{value:.1f}".removesuffix(".0") if isinstance(value, float) else str(value)
    return f' {name}="{html.escape(text)}"'
