"""The same as `facegp train`."""

import sys

from facegp.cli.main import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])
