"""From an MJCF or URDF file, as it ships, to a `Robot`. `load.py` shows the steps in order."""

from motrix_workbench.sim.loading.load import load_robot
from motrix_workbench.sim.loading.props import with_props

__all__ = ["load_robot", "with_props"]
