"""The command line's entry: it runs a command, and gives one line for every user's mistake."""

import argparse
import importlib
import io
import logging
import sys
from collections.abc import Sequence

from threadpoolctl import threadpool_limits

from sweeper_rl.cli.parser import build_parser as _parser
from sweeper_rl.errors import UserError, explained
from sweeper_rl.threads import share_the_cores

INTERRUPTED = 130  # the exit status after Ctrl-C


def main(words: Sequence[str] | None = None) -> int:
    share_the_cores()
    threadpool_limits(1, "blas")  # where the caller has loaded numpy already
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a user's note may not fit the terminal's encoding
    logging.basicConfig(format="warning: %(message)s")
    try:
        with explained():
            arguments = _parse(sys.argv[1:] if words is None else words)
            command = importlib.import_module(f"sweeper_rl.cli.{arguments.command}")
            return int(command.run(arguments))
    except UserError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return INTERRUPTED


def _parse(words: Sequence[str]) -> argparse.Namespace:
    """The command's own arguments, with the config keys that were given as flags in `changes`."""
    rest, changes = _split_keys(words)
    arguments = _parser().parse_args(rest)
    if changes and not arguments.configured:
        raise UserError(f"`{arguments.command}` takes no --{next(iter(changes))}; leave it out")
    arguments.changes = changes
    return arguments


def _split_keys(words: Sequence[str]) -> tuple[list[str], dict[str, str]]:
    """Take out `--section.key value`. The schema checks them, so they mean the same as in a file."""
    rest = []
    changes = {}
    remaining = iter(words)
    for word in remaining:
        flag, equals, attached = word.partition("=")
        if not (flag.startswith("--") and "." in flag):
            rest.append(word)
            continue
        value = attached if equals else next(remaining, None)
        if value is None or value.startswith("--"):
            raise UserError(f"{flag} has no value; write it as `{flag} VALUE`")
        key = flag.removeprefix("--").replace("-", "_").lower()
        changes[key] = value
    return rest, changes
