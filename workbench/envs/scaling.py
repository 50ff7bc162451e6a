"""Learning libraries want actions that go from -1 to 1 between their bounds."""

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.envs.spaces import ActionSpace


def unscaled(space: ActionSpace, scaled: Array) -> Array:
    """The same actions in their own units."""
    return (space.high + space.low) / 2 + (space.high - space.low) / 2 * scaled
