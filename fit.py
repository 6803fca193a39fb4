"""The same as `facegp fit`."""

import sys

from facegp.cli.main import main

if __name__ == "__main__":
    main(["fit", *sys.argv[1:]])
