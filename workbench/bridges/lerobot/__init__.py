"""LeRobot's datasets and checkpoints. Only the functions that need its library import it."""

import sys
from importlib.metadata import distributions

from motrix_workbench.errors import InputError, missing_extra


def require_lerobot(what: str) -> None:
    """Raises, with the way to install it, unless LeRobot can be imported. `what` needs it."""
    if any(distributions(name="lerobot")):  # any folder of that name could be imported
        return
    if sys.version_info < (3, 12):
        raise InputError(
            f"{what} needs LeRobot, which needs Python 3.12 or later: in the project's folder, "
            "run `uv run --python 3.12 --extra lerobot motrix-workbench ...`"
        )
    raise missing_extra(what, "lerobot")
