"""Directories that tests read."""

from pathlib import Path

TESTS_DIRECTORY = Path(__file__).parents[1]
PROJECT_DIRECTORY = TESTS_DIRECTORY.parent
SAMPLE_SOLUTIONS_DIRECTORY = TESTS_DIRECTORY / "data" / "sample_solutions"
