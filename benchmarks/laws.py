"""The control laws beside mink and the engine's own solvers: speed, and tracking on a circle."""

import mink
import mujoco
import numpy as np
from harness import Robot, race, row
from motrixsim import ik, osc

from motrix_workbench.controllers import DifferentialIk, OperationalSpaceControl, Target, rotations
from motrix_workbench.envs import Env, make
from motrix_workbench.sim.kinematics import read_arm


class Mink:
    """One step with position and velocity limits and a posture, as its examples set it up."""

    def __init__(self, robot: Robot, env: Env):
        self.model = model = mujoco.MjModel.from_xml_path(str(robot.path))
        arm = env.arms[0]
        self.joints = [model.joint(name).qposadr[0] for name in arm.spec.joints]
        self.configuration = mink.Configuration(model)
        home = model.key_qpos[0].copy() if model.nkey else model.qpos0.copy()
        home[self.joints] = arm.home.joint_pos[0]
        self.configuration.update(home)
        is_site = mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_SITE, robot.ee) >= 0
        self.task = mink.FrameTask(
            robot.ee, "site" if is_site else "body", 1.0, 1.0, lm_damping=1.0
        )
        self.task.set_target_from_configuration(self.configuration)
        self.posture = mink.PostureTask(model, cost=1e-2)
        self.posture.set_target(home)
        speeds = dict(zip(arm.spec.joints, arm.limits.speed, strict=True))
        self.limits = [mink.ConfigurationLimit(model), mink.VelocityLimit(model, speeds)]

    def aim(self, pos: np.ndarray) -> None:
        turn = self.task.transform_target_to_world.rotation()
        self.task.set_target(mink.SE3.from_rotation_and_translation(turn, pos))

    def velocity(self, dt: float = 0.02) -> np.ndarray:
        tasks = [self.task, self.posture]
        return mink.solve_ik(self.configuration, tasks, dt, "daqp", 1e-3, limits=self.limits)


def speed(robots: list[Robot]) -> None:
    row(
        "robot",
        "envs",
        "call in a row",
        "IK [µs]",
        "DlsSolver / IK",
        "mink / IK",
        "mink / IK law",
        "OSC [µs]",
        "OscSolver / OSC",
    )
    for robot in robots:
        for count in (1, 64, 4096):
            _speed(robot, count)


def _speed(robot: Robot, count: int) -> None:
    """Each env is within 0.3 rad of home in every joint, and 1 cm from its target."""
    env, rng = make("sandbox", count, **robot.options), np.random.default_rng(0)
    arm, sim = env.arms[0], env.sim
    dof_pos = sim.dof_pos
    dof_pos[:, arm.chain.pos_index] += rng.uniform(-0.3, 0.3, arm.state.joint_pos.shape)
    sim.set_state(dof_pos)
    sim.step()

    def read():
        return read_arm(arm.chain, sim, sim.dof_pos, sim.dof_vel)

    state = read()
    offset = rng.normal(size=(count, 3)).astype(np.float32)
    pos = state.ee_pos + 0.01 * offset / rotations.norm(offset)
    quat = np.ascontiguousarray(state.ee_quat_xyzw)
    target = Target(pos=pos, quat_xyzw=quat, twist=0 * state.ee_twist, posture=arm["posture"])
    our_ik, our_osc = DifferentialIk(arm.limits), OperationalSpaceControl(arm.limits)
    dls, engine_osc, peer = ik.DlsSolver(max_iter=1), osc.OscSolver(), Mink(robot, env)
    peer.aim(arm.home.ee_pos[0] + pos[0] - state.ee_pos[0])
    pose, turn, chain = np.hstack([pos, quat]), rotations.to_rotvec(quat), arm.chain.reader.engine

    def ik_step():
        """Like DlsSolver, it reads no inertia."""
        tool, jacobian = arm.chain.reader.tool(sim.data)
        twist = our_ik.settings.gain * rotations.pose_error(pos, quat, tool[:, :3], tool[:, 3:])
        joint_pos = sim.dof_pos[:, arm.chain.pos_index]
        return our_ik.solver.solve(joint_pos, jacobian, twist, target.posture)

    def osc_step():
        now = read()
        return our_osc(now, target).torque(now.joint_vel)

    runners = (
        ik_step,
        lambda: our_ik.joint_velocity(state, target),
        lambda: dls.solve(chain, sim.data, pose),
        peer.velocity,
        osc_step,
        lambda: engine_osc.solve(chain, pos, turn, arm["posture"], sim.data),
    )
    # A large batch takes several calls to settle in the cache.
    for warm_up in (1, 8) if count > 64 else (1,):
        ik_time, law_time, dls_time, mink_time, osc_time, engine_osc_time = race(
            *runners, seconds=8 if count > 64 else 1, warm_up=warm_up
        )
        ratios = (dls_time / ik_time, count * mink_time / ik_time, count * mink_time / law_time)
        cells = (f"{1e6 * ik_time:.0f}", *(f"{x:.2f}" for x in ratios), f"{1e6 * osc_time:.0f}")
        row(robot, count, warm_up + 1, *cells, f"{engine_osc_time / osc_time:.2f}")


def circle(time: np.ndarray | float) -> np.ndarray:
    """Radius 10 cm at 0.5 Hz, from the origin."""
    angle = np.pi * np.asarray(time)
    return 0.1 * np.stack([np.cos(angle) - 1, np.sin(angle), 0 * angle], axis=-1)


def circle_velocity(time: float) -> np.ndarray:
    return 0.1 * np.pi * np.array([-np.sin(np.pi * time), np.cos(np.pi * time), 0])


def tracking(robots: list[Robot]) -> None:
    """Our laws feed the target's velocity forward, so the peers get it too."""
    peers = ("mink [mm]", "OscSolver [mm]")
    row("robot", "IK [mm]", "OSC [mm]", *peers, *(f"without it, {name}" for name in peers))
    for robot in robots:
        errors = [_rms(_ours(robot, "ik")), _rms(_ours(robot, "osc"))]
        for forward in (True, False):
            errors.append(_rms(_mink(robot, forward)))
            errors.append(min(_rms(_engine_osc(robot, forward, apart)) for apart in (True, False)))
        row(robot, *("-" if np.isnan(error) else f"{error:.2f}" for error in errors))


def _rms(errors: list[np.ndarray]) -> float:
    """In mm; NaN for a peer that cannot drive the robot."""
    return 1000 * np.sqrt(np.square(errors).sum(axis=1).mean()) if errors else np.nan


def _ours(robot: Robot, controller: str) -> list[np.ndarray]:
    env, errors = make("sandbox", controller=controller, **robot.options), []
    path = env.arms[0].home.ee_pos + circle(env.ctrl_dt * np.arange(201))
    actions = np.zeros((1, *env.action_space.shape))
    for step, point in zip(np.diff(path, axis=0), path[1:], strict=True):
        actions[0, :3] = step / env.ctrl_dt
        errors.append(env.step(actions).obs.privileged["ee_pos"][0] - point)
    return errors


def _mink(robot: Robot, feed_forward: bool) -> list[np.ndarray]:
    """At 500 Hz on the file's own position servos in MuJoCo, with gravity off."""
    env = make("sandbox", **robot.options)
    peer, start, errors = Mink(robot, env), env.arms[0].home.ee_pos[0], []
    model, data, count = peer.model, mujoco.MjData(peer.model), len(peer.joints)
    if model.nu < count:
        return []
    model.opt.gravity[:], model.opt.timestep, data.qpos = 0, 0.002, peer.configuration.q
    tool = data.site(robot.ee) if peer.task.frame_type == "site" else data.body(robot.ee)
    dofs = [model.joint(name).dofadr[0] for name in env.arms[0].spec.joints]
    # A servo trails its command by this many seconds, so the command leads by as much. It is for
    # the end of the step, and so leads by half a step already.
    damping = model.dof_damping[dofs] - model.actuator_biasprm[:count, 2]
    lead = damping / model.actuator_gainprm[:count, 0] - 0.001 if feed_forward else 0
    for time in 0.002 * np.arange(1, 2001):
        peer.aim(start + circle(time))
        velocity = peer.velocity(0.002)
        peer.configuration.integrate_inplace(velocity, 0.002)
        data.ctrl[:count] = peer.configuration.q[peer.joints] + lead * velocity[dofs]
        mujoco.mj_step(model, data)
        mujoco.mj_kinematics(model, data)  # a step leaves the poses from before it
        errors.append(tool.xpos - start - circle(time))
    return errors


def _engine_osc(robot: Robot, feed_forward: bool, uncoupled: bool) -> list[np.ndarray]:
    """At 500 Hz, with our OSC's gains, and with the joints' damping cancelled as ours does."""
    env, errors = make("sandbox", controller="osc", **robot.options), []
    arm, sim = env.arms[0], env.sim
    stiffness, ratio = env.settings["osc.stiffness.x"], env.settings["osc.damping_ratio"]
    solver = osc.OscSolver(uncouple_pos_ori=uncoupled, kp=stiffness, damping_ratio=ratio)
    # It takes no velocity, but a target that leads by damping over stiffness does the same.
    lead = 2 * ratio / np.sqrt(stiffness) if feed_forward else 0
    turn = rotations.to_rotvec(arm.home.ee_quat_xyzw)
    arm.set_torque(arm.home.bias)
    sim.step()
    for time in 0.002 * np.arange(2000):
        pos = arm.home.ee_pos + circle(time)
        ahead = (pos + lead * circle_velocity(time)).astype(np.float32)
        torque = solver.solve(arm.chain.reader.engine, ahead, turn, arm["posture"], sim.data)
        arm.set_torque(torque + arm.limits.friction * arm.joint_vel())
        sim.step()  # which leaves the poses from before it
        errors.append((arm.chain.reader.engine.get_end_effector_pose(sim.data)[:, :3] - pos)[0])
    return errors
