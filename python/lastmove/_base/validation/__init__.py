"""Validation of the user's arguments, functions and rules."""
