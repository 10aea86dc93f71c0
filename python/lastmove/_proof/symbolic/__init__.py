"""Symbolic execution of the user's Python functions."""
