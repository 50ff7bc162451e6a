"""From an env to what panels see of it."""

from pathlib import Path

import numpy as np

from motrix_workbench.diagnostics.measured import limit_nearness
from motrix_workbench.envs import Env
from motrix_workbench.loop.deciders import Deciders
from motrix_workbench.loop.frames import ArmFrame, ArmLayout, Layout
from motrix_workbench.loop.signals import SignalTable
from motrix_workbench.settings import Settings


def layout(
    env: Env,
    deciders: Deciders,
    table: SignalTable,
    settings: Settings,
    controllers: tuple[str, ...],
) -> Layout:
    scene = env.scene
    task = env.task.sentence
    arms = (
        ArmLayout(
            name=arm.spec.name,
            suffix=arm.suffix,
            joints=arm.spec.joints,
            hinge=arm.spec.hinge,
            links=tuple(scene.link_names[link] for link in arm.chain.links),
            lower=arm.limits.lower,
            upper=arm.limits.upper,
            torque_limit=arm.limits.torque,
            base_pose=arm.spec.base_pose,
            reach=arm.spec.reach,
            has_gripper=arm.gripper is not None,
        )
        for arm in env.arms
    )
    return Layout(
        env=env.name,
        task=f"{task} The ghost is the mirrored arm." if table.mirror else task,
        robot=Path(scene.robot.path).name,
        ctrl_dt=env.ctrl_dt,
        arms=tuple(arms),
        links=scene.link_names,
        visuals=scene.robot.visuals,
        cameras=tuple(env.cameras.available.values()),
        chosen_cameras=env.cameras.names,
        image_size=env.cameras.size,
        objects=tuple(scene.free_bodies),
        goal_radius=env.task.goal_radius,
        repairs=scene.robot.repairs,
        deciders=deciders.names,
        controllers=controllers,
        tunables=tuple(settings.tunables.values()),
        signals=table.signals,
        plots=table.plots(),
        jog_keys=deciders.person.jog_keys,
        pad_help=deciders.person.pad_help,
        unavailable=env.unavailable | deciders.unavailable,
    )


def arm_frames(env: Env, deciders: Deciders) -> tuple[ArmFrame, ...]:
    truth, frames = env.state.obs.privileged, []
    for index, arm in enumerate(env.arms):
        target = np.concatenate([arm["target_pos"][0], arm["target_quat_xyzw"][0]])
        gizmo = deciders.person.gizmo_pose(index)
        frames.append(
            ArmFrame(
                tool_pose=np.concatenate([arm.truth.ee_pos[0], arm.truth.ee_quat_xyzw[0]]),
                target_pose=target,
                gizmo_pose=target if gizmo is None else gizmo,
                joint_pos=arm.truth.joint_pos[0],
                joint_torque=truth["joint_torque" + arm.suffix][0],
                limit_nearness=limit_nearness(arm),
                grip=float(truth["grip" + arm.suffix][0, 0]),
                squeeze=float(truth["grip_force" + arm.suffix][0, 0]),
            )
        )
    return tuple(frames)
