"""The commands. Each parses its arguments, calls `Memory` and prints.

Every module here is imported to list the commands, so each imports what is slow inside its functions.
"""


def main() -> None:
    from soneca.cli.app import run

    run()
