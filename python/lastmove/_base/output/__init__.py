"""Text formatting, diffs and progress bars."""
