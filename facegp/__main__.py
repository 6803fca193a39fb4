"""`python -m facegp` is the `facegp` command."""

from facegp.cli.main import main

if __name__ == "__main__":
    main()
