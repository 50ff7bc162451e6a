"""Starts the loop's process. This side imports no engine."""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from motrix_workbench.loop.link import Link

if TYPE_CHECKING:
    from motrix_workbench.loop.session import Session
    from motrix_workbench.panels.cli.options import RunOptions


def start(options: "RunOptions", **more: Path | str | bool | None) -> Link:
    """`more` is for `assembly.open_session`."""
    return Link(partial(_open, asdict(options) | more))


def _open(arguments: dict[str, Any]) -> "Session":
    from motrix_workbench.panels.cli.assembly import open_session

    return open_session(**arguments)
