"""The command line. Each command is a function in a module of its own, imported when it is run."""

import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from motrix_workbench.errors import WorkbenchError, unknown
from motrix_workbench.panels.terminal.text import printable

PROGRAM = "motrix-workbench"
COMMANDS = {
    "view": "drive and debug an arm in the browser and the terminal (the default)",
    "play": "run episodes with no person and no server",
    "bench": "compare deciders and controllers on the same episodes",
    "replay": "open a recording, or verify it",
    "export": "write a recording as CSV, HDF5, a video or a LeRobot dataset",
    "compare": "lay a real arm's log over its simulation",
    "fit": "correct a robot's model from logs of the real arm",
    "inspect": "describe a robot file",
    "envs": "list the envs, and what their actions mean",
}


def main(argv: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv)
    named = bool(arguments) and not arguments[0].startswith("-")
    command = arguments.pop(0) if named else "view"
    signal.signal(signal.SIGTERM, _interrupt)
    try:
        if command not in COMMANDS:
            raise unknown("command", command, COMMANDS)
        if arguments == ["--version"]:
            print(import_module("importlib.metadata").version(PROGRAM))
            return 0
        import tyro

        if not named and {"-h", "--help"} & set(arguments):
            print("commands:", *(f"  {k:8} {v}" for k, v in COMMANDS.items()), "", sep="\n")
        function = getattr(import_module(f"{__name__}.{command}"), command)
        markers = (tyro.conf.OmitArgPrefixes, tyro.conf.FlagCreatePairsOff)
        return tyro.cli(function, prog=f"{PROGRAM} {command}", args=arguments, config=markers) or 0
    except WorkbenchError as error:
        print(f"{PROGRAM}: {printable(str(error))}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as after `| head`
        return 141


def _interrupt(*_: object) -> NoReturn:
    raise KeyboardInterrupt
