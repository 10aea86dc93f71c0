"""A sample input of `lastmove piles`, and its expected output."""

SAMPLE_INPUT = "3\n3\n2 1 1\n3\n3 1 2\n2\n2 2\n"  # CodeChef AGAME
SAMPLE_OUTPUT = "Alice\nBob\nBob\n"
