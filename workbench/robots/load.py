"""The steps from files to a `Robot`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from motrix_workbench import assets
from motrix_workbench.controllers import rotations
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.engine import chatter, failures_as
from motrix_workbench.errors import InputError, ModelError, unknown
from motrix_workbench.robots import frames, tools
from motrix_workbench.robots.assembly import assemble
from motrix_workbench.robots.bundle import Bundle, read_bundle
from motrix_workbench.robots.cache import cached
from motrix_workbench.robots.part import Part
from motrix_workbench.robots.repairs import Repairs
from motrix_workbench.robots.robot import Robot
from motrix_workbench.robots.sources import locate, locate_scene, split_mount
from motrix_workbench.robots.tree import Tree


def load_robot(
    source: str | Path | None = None,
    ee: Sequence[str] = (),
    *,
    packages: Mapping[str, Path | str] = {},
    xacro: Mapping[str, str] = {},
    mount: str | Path | None = None,
    scene: str | Path | None = None,
    fingers: Sequence[str] = (),
    need_arm: bool = True,
) -> Robot:
    """Open an MJCF, URDF or xacro file, or a MuJoCo Menagerie model by name. None is our own arm.

    Args:
        ee: A site or link for each arm. Without it, the tools are found.
        packages: The folders of ROS packages, by name.
        xacro: The arguments of xacro files.
        mount: `FILE` or `FILE:FRAME`: a gripper or tool, for the flange or for that frame.
        scene: A model or a bare mesh to stand around the robot, or `shelf` for our own.
        fingers: Joints that are a gripper's, for one that is not found.
        need_arm: False gives a robot without arms, and no error, if no tool is clear.
    """
    path = assets.ROBOT if source is None else locate(source)
    ee, fingers = ([names] if isinstance(names, str) else list(names) for names in (ee, fingers))
    paths, frame, repairs = {"robot": path}, None, Repairs()
    if mount:
        file, frame = split_mount(mount)
        paths["mount"] = locate(file)
    if scene:
        paths["scene"] = locate_scene(scene)
    bundles = {}
    for role, each in paths.items():
        with _blaming(each):
            bundles[role] = read_bundle(each, packages, xacro, repairs)
    used = sorted({name for bundle in bundles.values() for name in bundle.arguments})
    for name in xacro.keys() - used:
        if not used:
            raise InputError(f"--xacro gives {name!r}, but {path.name} takes no arguments")
        raise unknown("xacro argument", name, used)

    files = tuple(dict.fromkeys(file for bundle in bundles.values() for file in bundle.files))
    read = [(role, b.texts(), b.is_urdf, b.sought) for role, b in bundles.items()]
    words = (read, ee, frame, fingers, repairs.sentences())
    robot = cached(words, files, lambda: _build(bundles, frame, ee, fingers, repairs))
    if need_arm and not robot.arms:
        if not robot.candidates:
            raise ModelError(f"{path} has no joint that moves, so there is no arm to drive")
        choices = ", ".join(robot.candidates)
        raise InputError(f"{path} has several limbs; choose a tool with --ee from: {choices}")
    return replace(robot, files=files)


def _build(
    bundles: dict[str, Bundle],
    frame: str | None,
    ee: Sequence[str],
    fingers: Sequence[str],
    repairs: Repairs,
) -> Robot:
    from motrix_workbench.robots.translation import translate  # which imports MuJoCo

    parts, path = {}, bundles["robot"].path
    for role, bundle in bundles.items():
        with _blaming(bundle.path):
            parts[role] = translate(bundle, repairs)
    robot = parts["robot"]
    with _blaming(path):
        if hand := parts.get("mount"):
            link, pose = _flange(path, robot, frame)
            hand.make_way_for(robot, repairs)
            robot.mount(hand, link, pose)
        if scene := parts.get("scene"):
            scene.make_way_for(robot, repairs)
            robot.surround(scene)
        return assemble(path, robot, ee, fingers, repairs)


def _flange(path: Path, robot: Part, frame: str | None) -> tuple[str, Array]:
    """A link and a pose in it: the frame as it is, or the bare arm's tool with z pointing out."""
    known = tools.tool_frames(Tree(robot.world))
    if frame is not None:
        if frame not in known:
            raise unknown("frame", frame, known)
        return known[frame]
    copy = replace(robot, world=robot.world.deepcopy(), visuals=[], start=dict(robot.start))
    bare = assemble(path, copy, (), (), Repairs())
    if len(bare.arms) != 1:
        choices = ", ".join(bare.candidates)
        raise InputError(
            f"{path} has no one flange; give --mount FILE:FRAME, with one of: {choices}"
        )
    (arm,) = bare.arms
    # Half of the way from z to the approach, in the quaternion's terms.
    turn = np.append(np.cross([0, 0, 1], arm.approach), 1 + arm.approach[2])
    turn = frames.unit(turn) if turn[3] > 1e-3 else rotations.from_rotvec(np.array([np.pi, 0, 0]))
    return arm.tool_link, frames.compose(arm.tool_offset, frames.pose(np.zeros(3), turn))


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    """Name the file in each error."""
    try:
        with chatter(), failures_as(ModelError, "the engine cannot build it"):
            yield
    except ModelError as error:
        raise ModelError(error if str(path) in str(error) else f"{path}: {error}") from None
