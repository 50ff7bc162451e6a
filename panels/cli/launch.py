"""Starts the loop's process. This side imports no engine."""

from typing import TYPE_CHECKING

from motrix_workbench.description import RunDescription
from motrix_workbench.loop.link import Link

if TYPE_CHECKING:
    from motrix_workbench.loop.session import Session


def start(run: RunDescription) -> Link:
    return Link(_open, run)


def _open(run: RunDescription) -> "Session":
    from motrix_workbench.panels.cli.assembly import open_session

    return open_session(run)
