"""Renders positions, game graphs and tables for notebooks, as HTML and SVG.

The output has no script, style sheet or element id, so it displays in a saved notebook and does not
affect the rest of the page. Text either inherits the page's colour or sets its own background, so
it is legible in any theme.
"""
