"""The commands. Each parses its arguments, calls `Memory` and prints.

Every module here is imported to list the commands, so each imports what is slow inside its functions.
"""

import sys

_INTERRUPTED = 130


def main() -> None:
    # Before any parser: it is slow to load, and its usage error is exit 2, which discards the user's prompt.
    if sys.argv[1:2] == ["hook"] and not {"-h", "--help"}.intersection(sys.argv):
        from soneca.agents.hook import Hook

        Hook(sys.argv[2:]).run()
    try:
        from soneca.cli.app import run

        run()
    except KeyboardInterrupt:  # Caught here, since it may come during the imports.
        from soneca.host.locale import tr

        line = tr("Interrupted. What was finished is saved.", "Interrompido. O que terminou está salvo.")
        print(f"soneca: {line}", file=sys.stderr)
        sys.exit(_INTERRUPTED)
