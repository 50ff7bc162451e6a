"""An arm among obstacles under violent input, judged by MuJoCo's reading of the same file."""

from dataclasses import dataclass

import mujoco
import numpy as np
from mujoco.batch import Batch

from motrix_workbench.controllers import rotations
from motrix_workbench.envs import Task

# Shapes, sizes and places in units of the arm's reach; x points from its base towards its tool.
_OBSTACLES = {
    "post": ("cylinder", (0.03, 0.4), (0.35, 0.4, 0.4)),
    "wall": ("box", (0.35, 0.01, 0.3), (0.3, -0.45, 0.3)),
    "board": ("box", (0.12, 0.3, 0.01), (0.85, 0.1, 0.7)),
    "ball": ("sphere", (0.08,), (-0.45, 0.15, 0.6)),
    "crate": ("box", (0.08, 0.08, 0.06), (0.65, 0.3, 0.06)),
}


class Clutter(Task):
    @classmethod
    def props(cls, robot):
        arm = robot.arms[0]
        first = arm.base_pose[:3]
        ahead = rotations.rotate(arm.base_pose[3:], np.array([1.0, 0, 0]))
        yaw = np.arctan2(ahead[1], ahead[0])
        turn = rotations.from_rotvec(np.array([0, 0, yaw]))
        geoms = []
        for name, (shape, size, place) in _OBSTACLES.items():
            pos = first + arm.reach * rotations.rotate(turn, np.array(place))
            geoms.append(
                f'<geom name="{name}" type="{shape}" size="{_text(arm.reach * np.array(size))}" '
                f'pos="{_text(pos)}" quat="{_text(turn[[3, 0, 1, 2]])}"/>'
            )
        return f"<mujoco><worldbody>{''.join(geoms)}</worldbody></mujoco>"


def _text(numbers):
    return " ".join(f"{x:.5f}" for x in numbers)


def solid_spec(env):
    """The env's file and props, without what is only drawn. All of the robot's shapes collide."""
    robot = env.scene.robot
    spec = mujoco.MjSpec.from_file(str(robot.path))
    for geom in list(spec.geoms):
        if geom.contype or geom.conaffinity:
            geom.contype = geom.conaffinity = 1
        else:
            spec.delete(geom)
    used = {geom.meshname for geom in spec.geoms}
    for mesh in list(spec.meshes):
        if (mesh.name or mesh.file.rpartition("/")[2].rpartition(".")[0]) not in used:
            spec.delete(mesh)
    spec.compiler.boundmass = spec.compiler.boundinertia = 1e-3
    if not any(geom.type == mujoco.mjtGeom.mjGEOM_PLANE for geom in spec.geoms):
        floor = spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=[1, 1, 1])
        floor.pos[2] = robot.floor_height
    if props := env.task.props(robot):
        spec.attach(mujoco.MjSpec.from_string(props), "prop/", frame=spec.worldbody.add_frame())
    return spec


class Judge:
    """Finds where a link other than a hand is in something."""

    def __init__(self, env):
        spec, names = solid_spec(env), env.scene.link_names
        model = spec.compile()
        joints = {joint.name: joint.dof_pos_index for joint in env.scene.model.joints}
        shared = [model.joint(i) for i in range(model.njnt) if model.joint(i).name in joints]
        self._theirs = [joint.qposadr[0] for joint in shared]
        self._ours = [joints[joint.name] for joint in shared]

        # Two links of the robot that overlap at home are meant to.
        data = mujoco.MjData(model)
        data.qpos[self._theirs] = env.scene.home_pos[self._ours]
        mujoco.mj_forward(model, data)
        for a, b in {tuple(model.geom_bodyid[contact.geom]) for contact in data.contact}:
            if a and b:
                spec.add_exclude(bodyname1=model.body(a).name, bodyname2=model.body(b).name)
        chains = [arm.chain for arm in env.arms]
        self.links = [names[i] for c in chains for i in c.links if i not in c.hand_links]
        for link in self.links:
            sensor = spec.add_sensor(type=mujoco.mjtSensor.mjSENS_CONTACT)
            sensor.objtype, sensor.objname = mujoco.mjtObj.mjOBJ_BODY, link
            sensor.intprm = [1 << int(mujoco.mjtConDataField.mjCONDATA_DIST), 1, 1]
        model = spec.compile()
        self._first = model.nsensordata - len(self.links)
        self._batch = Batch(model, env.num_envs, nthread=1)
        self._depths = self._batch.bind("sensordata")

    def depths(self, dof_pos):
        """(envs, links): how deep each link is in something, or 0."""
        self._batch.qpos[:, self._theirs] = dof_pos[:, self._ours]
        self._batch.forward(stage=mujoco.mjtStage.mjSTAGE_POS)
        return -self._depths[:, self._first :]


@dataclass
class Verdict:
    """Arrays are (envs,), with the worst of the run."""

    depth: np.ndarray  # m that a link other than a hand was in something
    link_force: np.ndarray  # N on those links
    hand_force: np.ndarray
    past_limit: np.ndarray  # rad or m
    speed: np.ndarray  # as a share of the limit
    unrest: np.ndarray  # the greatest joint speed from 2 s after the input stopped
    escape: np.ndarray  # the share of a jog that is made, in the best of six directions


def hammer(env, seconds, seed=0):
    """Each env gets a new action, from all that its space allows, after 0.5 s on average."""
    random, judge, count = np.random.default_rng(seed), Judge(env), env.num_envs
    space, verdict = env.action_space, Verdict(*np.zeros((7, count)))
    low, high = np.maximum(space.low, -2 * np.pi), np.minimum(space.high, 2 * np.pi)

    def step(actions):
        truth = env.step(actions).obs.privileged
        seen = {"depth": judge.depths(env.sim.dof_pos)}
        for arm in env.arms:
            pos, limits = truth["joint_pos" + arm.suffix], arm.limits
            seen["past_limit"] = np.maximum(limits.lower - pos, pos - limits.upper)
            seen["speed"] = np.abs(truth["joint_vel" + arm.suffix]) / limits.speed
            seen["link_force"] = rotations.norm(truth["arm_contact_force" + arm.suffix])
            seen["hand_force"] = rotations.norm(truth["contact_force" + arm.suffix])
            for name, values in seen.items():
                np.maximum(worst := getattr(verdict, name), values.max(axis=1), out=worst)
        return np.hstack([truth["joint_vel" + arm.suffix] for arm in env.arms])

    actions = random.uniform(low, high, (count, len(low)))
    for _ in range(round(seconds / env.ctrl_dt)):
        changes = random.random((count, 1)) < env.ctrl_dt / 0.5
        actions = np.where(changes, random.uniform(low, high, actions.shape), actions)
        step(actions)
    still = np.zeros_like(actions)
    for term, columns in env.action_terms:
        if term.in_joint_space:  # a far goal that is kept is still input
            still[:, columns] = term.arm.state.joint_pos - term.offset
    speeds = [step(still) for _ in range(round(2.2 / env.ctrl_dt))]
    verdict.unrest[:] = np.abs(speeds[round(2 / env.ctrl_dt) :]).max(axis=(0, 2))
    if env.controller != "joint":
        verdict.escape[:] = _escape(env)
    return verdict


def _escape(env, seconds=0.3):
    start, shares = env.snapshot(), np.zeros((len(env.arms), env.num_envs))
    speed = 0.1 * env.arms[0].spec.reach
    columns = [at.start for term, at in env.action_terms if at.stop - at.start >= 6]
    for direction in np.vstack([np.eye(3), -np.eye(3)]):
        env.restore(start)
        before = [arm.truth.ee_pos for arm in env.arms]
        actions = np.ones((env.num_envs, *env.action_space.shape))  # a hand may have a post in it
        for column in columns:
            actions[:, column : column + 6] = *(speed * direction), 0, 0, 0
        for _ in range(round(seconds / env.ctrl_dt)):
            env.step(actions)
        moved = np.array([arm.truth.ee_pos for arm in env.arms]) - before
        shares = np.maximum(shares, moved @ direction / (speed * seconds))
    env.restore(start)
    return shares.min(axis=0)
