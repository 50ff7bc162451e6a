"""Our arm's Jacobian, written by hand, and with a usual mistake for the check to find.

motrix-workbench --check-jacobian examples/jacobian.py:at_the_flange
"""

import numpy as np

from motrix_workbench.controllers.rotations import from_rotvec, to_matrix

LENGTHS = (0.15, 0.17, 0.2, 0.2, 0.19, 0.19, 0.08)  # m, along z, before each joint
AXES = np.eye(3)[[2, 1, 2, 1, 2, 1, 2]]


def jacobian(joint_pos, tool_length=0.125):
    point, turn, origins, axes = np.zeros(3), np.eye(3), [], []
    for length, axis, angle in zip(LENGTHS, AXES, joint_pos, strict=True):
        point = point + length * turn[:, 2]
        origins.append(point)
        axes.append(turn @ axis)
        turn = turn @ to_matrix(from_rotvec(angle * axis))
    tool = point + tool_length * turn[:, 2]
    return np.hstack([np.cross(axes, tool - np.array(origins)), axes]).T


def at_the_flange(joint_pos):
    return jacobian(joint_pos, tool_length=0)
