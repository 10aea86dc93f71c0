"""`python -m lastmove` is the `lastmove` command."""

import sys

from lastmove._cli import main

if __name__ == "__main__":
    sys.exit(main())
