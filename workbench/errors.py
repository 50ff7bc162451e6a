"""The errors that the workbench raises on purpose. Their messages are written for its users."""

import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class WorkbenchError(Exception):
    """Base of all our errors; the command line prints these as one line."""


class InputError(WorkbenchError, ValueError):
    """A name, value or file that the user gave is wrong."""


class ModelError(InputError):
    """A robot or scene file cannot be used."""


class SimulationError(WorkbenchError, RuntimeError):
    """The engine failed or the physics diverged. A reset recovers."""


class Hang(SystemExit):
    """Raised inside users' code that does not return. Their `except Exception` lets it through."""


@contextmanager
def exit_as_error() -> Iterator[None]:
    """`sys.exit()` in a user's controller or task is a failure like any other."""
    try:
        yield
    except SystemExit as error:
        raise RuntimeError(summary(error)) from error


def summary(error: BaseException) -> str:
    """The last line of its traceback."""
    if isinstance(error, Hang):
        return str(error)
    return traceback.format_exception_only(error)[-1].strip()


def unknown(kind: str, name: object, valid: Iterable[str]) -> InputError:
    return InputError(f"unknown {kind} {name!r}; choose from: {', '.join(valid)}")


def missing_extra(what: str, extra: str) -> InputError:
    return InputError(
        f"{what} needs the {extra} extra: in the project's folder, run "
        f"`uv run --extra {extra} motrix-workbench ...`, or `pip install '.[{extra}]'`"
    )
