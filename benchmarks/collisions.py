"""Arms among obstacles: violent input, gentle contact, and avoidance's speed beside mink's.

    python benchmarks/collisions.py clutter contact speed --robot panda.xml

A robot is an MJCF file, which MuJoCo reads for itself. Without one, it is our own arm.
"""

from itertools import product
from pathlib import Path
from typing import Annotated, Literal

import mink
import numpy as np
import tyro
from harness import race, row

from motrix_workbench import assets
from motrix_workbench.controllers import rotations
from motrix_workbench.envs import Env, make

# isort: split
from clutter import Clutter, hammer, solid_spec
from support import drive

AT_REST = 0.02  # rad/s
JOGGED = 0.5  # of the way asked for
SEED = 2  # the tests have 0
STATES = 8  # that are timed one at a time


def clutter(robots: list[Path], controllers: tuple[str, ...]) -> None:
    """Cells count the envs, of 64, that fail in 30 s, and give the worst figure."""
    row(
        *("robot", "controller", "a link touches [mm]", "force on links [N]", "on the hand [N]"),
        *("past a limit [mrad]", "over 1.2 × the speed limit", "not at rest [rad/s]", "stuck"),
    )
    for robot, controller in product(robots, controllers):
        verdict = hammer(make(Clutter, 64, controller, robot=robot), seconds=30, seed=SEED)
        contact = [_failures(1000 * verdict.depth, 0), _failures(verdict.link_force, 0)]
        contact.append(f"{verdict.hand_force.max():.0f}")
        stuck = f"{(verdict.escape < JOGGED).sum()} ({verdict.escape.min():.0%})"
        if controller == "joint":  # which has no jog
            stuck = "-"
        row(
            *(_name(robot), controller, *contact, _failures(1000 * verdict.past_limit, 0)),
            *(_failures(verdict.speed, 1.2), _failures(verdict.unrest, AT_REST), stuck),
        )


def contact(robots: list[Path], controllers: tuple[str, ...]) -> None:
    """A full-speed jog into the table, and then under OSC a wipe with 10 N at 5 cm/s."""
    row("robot", "controller", "peak [N]", "pressing [N]", "left after 0.5 s [N]", "wiping [N]")
    for robot, controller in product(robots, sorted({"ik", "osc"} & {*controllers})):
        env = make("sandbox", controller=controller, robot=robot)
        ahead = env.arms[0].home.ee_pos[0] - env.arms[0].spec.base_pose[:3]
        # Some arms' joint limits keep the tool off the table below its home.
        outwards = max(0.5 * env.arms[0].spec.reach / np.hypot(*ahead[:2]) - 1, 0)
        drive(env, ahead * [outwards, outwards, 0])
        jog = np.linalg.norm(drive(env, [0, 0, -1], seconds=2.5)["contact_force"], axis=1)
        left = np.linalg.norm(drive(env, seconds=0.5)["contact_force"][-1])
        wiping = "-"
        if controller == "osc" and jog.any():
            env.configure({"osc.force_axes.z": True, "osc.wrench.z": -10.0})
            drive(env)
            seen = drive(env, [0, 0.05], seconds=1.5)
            force, way = seen["contact_force"][10:, 2], np.ptp(seen["ee_pos"][:, 1])
            wiping = f"{force.mean():.1f} ± {force.std():.1f} over {100 * way:.0f} cm"
        cells = [f"{force:.1f}" for force in (jog.max(), jog[-25:].max(), left)]
        row(_name(robot), controller, *(cells if jog.any() else ["no contact", "-", "-"]), wiping)


def speed(robots: list[Path], _: tuple[str, ...]) -> None:
    """An IK step among the obstacles, with the engine's reads and the distances.

    Each env is within 0.3 rad of home in every joint, and 1 cm from its target.
    """
    row("robot", "envs", "held back", "ours [µs an env]", "mink [µs]", "mink / ours")
    for robot in robots:
        batch, single = (make(Clutter, count, robot=robot) for count in (4096, 1))
        dof_pos, offsets = _scattered(batch)
        peer, times = Mink(single), []
        for index in range(STATES):
            ours = _our_step(single, dof_pos[[index]], offsets[[index]])
            theirs = peer.step(dof_pos[index], offsets[index])
            times.append([*race(ours, theirs, seconds=0.3), "clearance" in ours()[1].binding])
        mine, others, held = np.mean(times, axis=0)
        row(_name(robot), 1, f"{held:.0%}", *_speeds(mine, others))

        ours = _our_step(batch, dof_pos, offsets)
        steps = [peer.step(*state) for state in zip(dof_pos[:64], offsets, strict=False)]
        mine, others = race(ours, lambda steps=steps: [step() for step in steps], seconds=3)
        held = np.any(ours()[1].binding.get("clearance", [[0]]), axis=1).mean()
        row(_name(robot), 4096, f"{held:.0%}", *_speeds(mine / 4096, others / len(steps)))


class Mink:
    """With its collision limit on the pairs of shapes that we watch, as far off as we look."""

    def __init__(self, env: Env):
        self._env, self._arm, distances = env, env.arms[0], env.scene.distances
        model, arm = solid_spec(env).compile(), self._arm
        self._joints = [model.joint(name).qposadr[0] for name in arm.spec.joints]
        self._configuration = mink.Configuration(model)
        self._home = model.qpos0.copy()
        for joint in env.scene.model.joints:
            self._home[model.joint(joint.name).qposadr[0]] = env.scene.home_pos[joint.dof_pos_index]
        self._task = mink.FrameTask(arm.spec.tool_link, "body", 1.0, 1.0, lm_damping=1.0)
        self._posture = mink.PostureTask(model, cost=1e-2)
        self._posture.set_target(self._home)

        def geoms(link: str) -> list[int]:
            body = model.body(link if link in env.scene.link_names else "world")
            return np.flatnonzero(model.geom_bodyid == body.id).tolist()

        links = {(gap.first, gap.second) for gap in distances.gaps(env.scene.home_pos, 10.0)}
        pairs = [(geoms(first), geoms(second)) for first, second in sorted(links)]
        margin = env.settings["avoid.margin"]
        self._limits = [
            mink.ConfigurationLimit(model),
            mink.VelocityLimit(model, dict(zip(arm.spec.joints, arm.limits.speed, strict=True))),
            mink.CollisionAvoidanceLimit(model, pairs, 0.2, margin, env.avoidance.sight),
        ]

    def step(self, dof_pos: np.ndarray, offset: np.ndarray):
        configuration, positions = self._configuration, self._home.copy()
        positions[self._joints] = dof_pos[self._arm.chain.pos_index]
        configuration.update(positions)
        tool = configuration.get_transform_frame_to_world(self._arm.spec.tool_link, "body")
        target = mink.SE3.from_translation(offset.astype(float)) @ tool

        def step():
            configuration.update(positions)
            self._task.set_target(target)
            tasks = [self._task, self._posture]
            return mink.solve_ik(configuration, tasks, 0.02, "daqp", 1e-3, limits=self._limits)

        return step


def _scattered(env: Env) -> tuple[np.ndarray, np.ndarray]:
    """Positions in which nothing overlaps, and offsets of the target."""
    random, arm = np.random.default_rng(0), env.arms[0]
    dof_pos = np.tile(env.scene.home_pos, (4 * env.num_envs, 1))
    dof_pos[:, arm.chain.pos_index] += random.uniform(
        -0.3, 0.3, (len(dof_pos), len(arm.spec.joints))
    )
    near = env.scene.distances.nearest(dof_pos, env.sim.dof_vel.repeat(4, axis=0), 0.02)[0]
    offsets = random.normal(size=(env.num_envs, 3)).astype(np.float32)
    free = dof_pos[near.distance.min(axis=1) > 0.01][: env.num_envs]
    return free, 0.01 * offsets / rotations.norm(offsets)


def _our_step(env: Env, dof_pos: np.ndarray, offsets: np.ndarray):
    arm, sim = env.arms[0], env.sim
    sim.set_state(dof_pos)
    env.refresh()
    env.scene.model.forward_kinematic(sim.data)
    pos, quat, gain = arm.state.ee_pos + offsets, arm.state.ee_quat_xyzw, env.settings["ik.gain"]

    def step():
        tool, jacobian = arm.chain.reader.tool(sim.data)
        dof_pos = sim.dof_pos
        env.avoidance.look(dof_pos, sim.dof_vel)
        twist = gain * rotations.pose_error(pos, quat, tool[:, :3], tool[:, 3:])
        return arm.solver.solve(dof_pos[:, arm.chain.pos_index], jacobian, twist, arm["posture"])

    return step


def _speeds(ours: float, theirs: float) -> tuple[str, ...]:
    return f"{1e6 * ours:.1f}", f"{1e6 * theirs:.0f}", f"{theirs / ours:.2f}"


def _failures(values: np.ndarray, allowed: float) -> str:
    return f"{(values > allowed).sum()} ({values.max() + 0:.3g})"


def _name(robot: Path) -> str:
    return "ours" if robot == assets.ROBOT else f"{robot.parent.name}/{robot.name}"


def main(
    parts: tuple[Literal["clutter", "contact", "speed"], ...],
    /,
    robot: Annotated[tuple[Path, ...], tyro.conf.UseAppendAction] = (),
    controllers: tuple[str, ...] = ("ik", "osc", "joint"),
) -> None:
    for part in parts:
        print(f"\n## {part}\n")
        globals()[part](list(robot) or [assets.ROBOT], controllers)


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
