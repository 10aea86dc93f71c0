"""Games, case generators and export helpers for tests of `Problem`."""

import functools

from lastmove import Game


@functools.cache
def make_subtraction_game(*amounts):
    return Game(lambda n: [n - k for k in amounts if k <= n])


def generate_up_to_size(rng, size):
    return rng.randint(1, size)


def generate_bit_string(rng, size):
    return "".join(rng.choices("01", k=size))


def has_odd_one_count(text):
    return text.count("1") % 2 == 1


def read_inputs(directory):
    """Return the text of each `.in` file in `directory`, sorted by file name."""
    return [path.read_text() for path in sorted(directory.glob("*.in"))]


def export_inputs(problem, output_directory):
    """Export `problem` to `output_directory`, and return the text of each input."""
    problem.export(output_directory)
    return read_inputs(output_directory)
