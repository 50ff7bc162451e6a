"""A robot's own file with its repairs, as a `mujoco.MjSpec` to edit and write."""

from collections.abc import Mapping
from pathlib import Path

import mujoco
import numpy as np

from motrix_workbench.robots.bundle import read_bundle
from motrix_workbench.robots.load import load_robot
from motrix_workbench.robots.mjcf import compile_spec, read_spec
from motrix_workbench.robots.repairs import Repairs
from motrix_workbench.robots.robot import Robot
from motrix_workbench.robots.tree import Tree, bounds


def repaired_spec(
    source: str | Path | None = None,
    ee: tuple[str, ...] = (),
    *,
    packages: Mapping[str, Path | str] = {},
    xacro: Mapping[str, str] = {},
    fingers: tuple[str, ...] = (),
) -> mujoco.MjSpec:
    """What `load_robot` simulates, less the floor that it adds. The arguments are that function's.

    The text of its `to_xml()` opens in MuJoCo and in the workbench from any folder, since its paths
    are absolute. A mesh that MuJoCo cannot read is in the text if physics needs it, and else left
    out. The filled-in servos come after the file's own actuators, and `home` is the start pose.
    """
    robot = load_robot(source, ee, packages=packages, xacro=xacro, fingers=fingers)
    bundle = read_bundle(robot.path, packages, xacro, Repairs())
    spec = read_spec(bundle, Repairs())
    compiled = compile_spec(spec, bundle, Repairs())
    compiled.meshes.put_back_looks()
    for texture in spec.textures:
        if (file := compiled.textures.get(texture.id)) and file.suffix.lower() == ".png":
            texture.file, texture.builtin = str(file), mujoco.mjtBuiltin.mjBUILTIN_NONE
    _copy_repairs(robot, spec)
    model = spec.compile()
    for actuator in robot.world.actuators[model.nu :]:
        law = actuator.actuator_type.value
        servo = spec.add_actuator(name=actuator.name, target=actuator.target.value)
        servo.trntype = mujoco.mjtTrn.mjTRN_JOINT
        servo.set_to_position(kp=float(law.gainprm[0]), kv=-float(law.biasprm[2]))
        servo.gear[0], servo.ctrllimited, servo.forcelimited = 1, False, True
        servo.forcerange = bounds(actuator.forcerange)
    _set_home(robot, spec, model)
    spec.compile()
    return spec


def _copy_repairs(robot: Robot, spec: mujoco.MjSpec) -> None:
    tree, model = Tree(robot.world), spec.compile()
    for joint in spec.joints:
        if (ours := tree.joints.get(joint.name)) and ours.armature and not joint.armature:
            joint.armature = ours.armature
        if ours and joint.type == mujoco.mjtJoint.mjJNT_HINGE and joint.compiler.degree:
            continue  # only a URDF's limits are widened, and it has radians
        if ours and model.jnt_limited[joint.id]:
            joint.range = bounds(ours.pos_limit)
    for name, link in tree.links.items():
        body = spec.body(name)
        if body and (link.inertial.mass or 0) > 2 * model.body_mass[body.id]:
            body.explicitinertial, body.mass, body.ipos = True, link.inertial.mass, np.zeros(3)
            body.inertia = link.inertial.diag_inertia
    stated = {frozenset((each.bodyname1, each.bodyname2)) for each in spec.excludes}
    for first, second in robot.world.collision_ignores.link_pairs:
        if spec.body(first) and spec.body(second) and frozenset((first, second)) not in stated:
            spec.add_exclude(bodyname1=first, bodyname2=second)
    if len(robot.world.actuators) > model.nu:  # whose damping needs it
        spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST


def _set_home(robot: Robot, spec: mujoco.MjSpec, model: mujoco.MjModel) -> None:
    home = spec.key("home") or spec.add_key(name="home")
    qpos = np.concatenate([home.qpos, model.qpos0[len(home.qpos) :]])
    for joint in map(model.joint, range(model.njnt)):
        if joint.type[0] >= mujoco.mjtJoint.mjJNT_SLIDE.value:
            qpos[joint.qposadr] = robot.home_pos[joint.name]
    home.qpos = qpos
    home.ctrl = [robot.home_ctrl.get(str(each.name), 0.0) for each in robot.world.actuators]
