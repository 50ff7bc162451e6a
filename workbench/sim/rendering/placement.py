"""Where cameras are: the ones that every robot gets, and any camera at a given moment."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from motrix_workbench.controllers import rotations
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.robots import frames
from motrix_workbench.robots.camera import UP, Camera, as_pose, facing

if TYPE_CHECKING:
    from motrix_workbench.robots.robot import Arm, Robot


def world_pose(camera: Camera, links: Sequence[str], link_poses: Array) -> Array:
    """(envs, 7), for link poses (envs, links, 7)."""
    pose = np.tile(camera.pose, (len(link_poses), 1))
    pose[:, 3:] = frames.unit(pose[:, 3:])
    if camera.link is not None:
        carrier = link_poses[:, links.index(camera.link)]
        if camera.turns:
            pose[:, :3] = rotations.rotate(carrier[:, 3:], pose[:, :3])
            pose[:, 3:] = rotations.multiply(carrier[:, 3:], pose[:, 3:])
        pose[:, :3] += carrier[:, :3]
    if camera.target is not None:
        x, y, z = (link_poses[:, links.index(camera.target), :3] - pose[:, :3]).T
        heading = rotations.from_rotvec((np.arctan2(y, x) - np.pi / 2)[:, None] * UP)
        tilt = rotations.from_rotvec(np.arctan2(-np.hypot(x, y), z)[:, None] * [1, 0, 0])
        pose[:, 3:] = rotations.multiply(heading, tilt)
    return pose


def standard_cameras(robot: "Robot", tool_poses: Array) -> list[Camera]:
    """`front`, then `wrist`, `wrist_2` and so on. `tool_poses`, (arms, 7), are those at home."""
    wrists = [
        _wrist("wrist" if index == 0 else f"wrist_{index + 1}", arm, tool)
        for index, (arm, tool) in enumerate(zip(robot.arms, tool_poses, strict=True))
    ]
    return [_front(robot, tool_poses[:, :3]), *wrists]


def _front(robot: "Robot", tools: Array) -> Camera:
    """Across the table from the robot, with the hands at home and the work area in view."""
    bases = np.array([arm.base_pose[:3] for arm in robot.arms])
    reach = max(arm.reach for arm in robot.arms)
    headings = np.array([_heading(arm, tool) for arm, tool in zip(robot.arms, tools, strict=True)])
    outward = headings.mean(axis=0)
    if np.linalg.norm(outward) < 0.3:  # arms that face each other are seen from the side
        outward = np.cross(headings[0], UP)
    else:  # a little from the side, or the hand would be seen against its own arm
        outward = rotations.rotate(rotations.from_rotvec(-0.4 * UP), frames.unit(outward))
    areas = bases + 0.48 * reach * headings
    areas[:, 2] = np.maximum(robot.floor_height, tools[:, 2] - 0.7 * reach)
    points = np.vstack([areas + 0.17 * reach * outward, tools + 0.12 * reach * UP])
    middle = (points.min(axis=0) + points.max(axis=0)) / 2
    size = max(reach, np.ptp(bases, axis=0).max())
    eye = middle + size * (0.72 * outward + 0.36 * UP)
    seen = (points - eye) @ facing(middle - eye)
    widest = np.abs(seen[:, :2] / seen[:, 2:]).max()
    fovy = np.clip(2 * np.arctan(1.1 * widest), *np.radians([40, 90]))
    return Camera.looking("front", eye, middle, fovy=float(fovy))


def _wrist(name: str, arm: "Arm", tool: Array) -> Camera:
    """Beside the hand, with the fingers at the bottom of the picture."""
    if arm.gripper:
        tips, (side, _, ahead) = arm.gripper.grasp[:3], rotations.to_matrix(arm.gripper.grasp[3:]).T
        size, behind, beyond = max(arm.gripper.width, 0.08 * arm.reach), 1.3, 0.8
    else:
        outward = rotations.rotate(rotations.conjugate(tool[3:]), _heading(arm, tool[:3]) + UP)
        tips, (_, side, ahead) = np.zeros(3), facing(arm.approach, up=outward).T
        size, behind, beyond = 0.11 * arm.reach, 0.7, 2.2
    if rotations.rotate(tool[3:], side) @ (_heading(arm, tool[:3]) + UP) < 0:
        side = -side  # the one away from the base and the table
    eye = size * (1.15 * side - behind * ahead)
    turn = frames.quat_from_matrix(facing(beyond * size * ahead - eye, up=side))
    pose = frames.compose(arm.tool_offset, frames.pose(tips + eye, turn))
    return Camera(
        name=name, link=arm.tool_link, pose=as_pose(pose[:3], pose[3:]), fovy=np.radians(70).item()
    )


def _heading(arm: "Arm", tool: Array) -> Array:
    """Level, from the base towards the tool; along x if the tool is right above the base."""
    level = (tool - arm.base_pose[:3]) * (1 - UP)
    return frames.unit(level) if np.linalg.norm(level) > 0.05 * arm.reach else np.eye(3)[0]
