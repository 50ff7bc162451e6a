"""What a Jacobian says about the motions that an arm finds easy and hard."""

import numpy as np

from motrix_workbench.controllers import rotations
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.diagnostics.views import Ellipsoid, JacobianView
from motrix_workbench.envs.arm import ArmHandle

_MAX_FORCE_RATIO = 20


def in_frame(jacobian: Array, frame_xyzw: Array) -> Array:
    """A (6, n) Jacobian along the axes of a frame, at the same point."""
    return rotations.twist_in_frame(frame_xyzw, jacobian.T).T


def ellipsoid(rows: Array) -> Ellipsoid:
    """The image of the unit ball under a (3, n) matrix, longest axis first."""
    squares, axes = np.linalg.eigh(rows.astype(float) @ rows.T)
    axes = axes[:, ::-1]
    return Ellipsoid(axes * np.sign(np.linalg.det(axes)), np.sqrt(squares[::-1].clip(0)))


def joint_lines(arm: ArmHandle, link_poses: Array) -> tuple[Array, Array]:
    """The point of each joint's axis that is nearest its link, and the axis: each (envs, n, 3).

    `link_poses` is (envs, links, 7).
    """
    linear, angular = np.split(arm.truth.jacobian.swapaxes(1, 2), 2, axis=2)
    links, hinge = link_poses[:, arm.chain.joint_links, :3], arm.spec.hinge[:, None]
    if arm.spec.linkage:  # a motor's column does not show where its axis is
        return links, rotations.rotate(link_poses[:, arm.chain.joint_links, 3:], arm.spec.axes.T)
    on_axis = arm.truth.ee_pos[:, None] + np.cross(angular, linear)
    nearest = on_axis + angular * rotations.dot(links - on_axis, angular)
    return np.where(hinge, nearest, links), np.where(hinge, angular, linear)


def jacobian_view(arm: ArmHandle, link_poses: Array, frame: str, commanded: Array) -> JacobianView:
    jacobian = arm.state.jacobian[0].astype(float)
    frames = {
        "world": rotations.IDENTITY_XYZW,
        "base": arm.spec.base_pose[3:],
        "tool": arm.state.ee_quat_xyzw[0],
    }
    directions, values, _ = np.linalg.svd(jacobian, full_matrices=False)
    translation = ellipsoid(jacobian[:3])
    floor = max(translation.radii[0], 1e-9) / _MAX_FORCE_RATIO
    origins, axes = joint_lines(arm, link_poses[None])
    weakest = directions[:, -1]
    return JacobianView(
        tool_pos=arm.truth.ee_pos[0],
        joint_origins=origins[0],
        joint_axes=axes[0],
        world=jacobian,
        matrix=in_frame(jacobian, frames[frame]),
        singular_values=values,
        condition=float(values[0] / max(values[-1], 1e-9)),
        manipulability=float(values.prod()),
        damping=float(arm.status.damping[0]),
        translation=translation,
        rotation=ellipsoid(jacobian[3:]),
        force=Ellipsoid(translation.axes, 1 / np.maximum(translation.radii, floor)),
        weakest=weakest * np.sign(weakest[np.abs(weakest).argmax()]),  # or the arrow would flicker
        commanded_twist=commanded,
        achieved_twist=arm.truth.ee_twist[0],
    )
