"""`python -m toyadmos2_builder` is the `toyadmos2` command."""

from toyadmos2_builder.cli import main

if __name__ == "__main__":
    main(prog_name="toyadmos2")
