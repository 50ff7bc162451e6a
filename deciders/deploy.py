"""Runs a decider and our control law on a real robot, as a motrix-deploy controller."""

from importlib.util import find_spec

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.deciders.adapter import Adapter
from motrix_workbench.deciders.base import Decider, Hold
from motrix_workbench.envs import Env
from motrix_workbench.envs.plant import MeasuredPlant
from motrix_workbench.errors import InputError, missing_extra

if not find_spec("motrix_deploy"):
    raise missing_extra("deployment", "deploy")
try:
    from motrix_deploy.contracts import (
        JointControlMode,
        JointServoCommand,
        JointTorqueCommand,
        RobotCommand,
        RobotState,
    )
    from motrix_deploy.robot.interface import RobotInterface
    from motrix_deploy.runtime.context import ControlContext
    from motrix_deploy.runtime.lifecycle import ControllerStep
except ImportError as error:
    raise InputError(f"this motrix-deploy has another API than 0.4.0 has: {error}") from error

_AT_REST = 0.02  # rad/s or m/s
_LONGEST_STOP = 1.0  # s
_ONLY_ENV = np.array([0])


class ArmController:
    """Give it to a `ControlSession` whose period is `period_s`.

    `env` is never stepped: it is the model that turns measured joints into the decider's
    observations. The decider and the law run every `env.ctrl_dt`, and the law's feedback at each
    tick. A command from the session's binding, if there is one, is the goal's position.
    """

    def __init__(self, env: Env, decider: Decider, robot: RobotInterface, *, finish: bool = True):
        """With `finish`, the task's success or time limit ends the session."""
        if env.num_envs != 1 or type(env).physics_step is not Env.physics_step:
            raise InputError("deployment needs a single env whose action terms do all the control")
        if env.controller == "native":
            raise InputError("deployment sends torques, so it cannot take the native controller")
        if env.task.props(env.scene.robot):
            raise InputError(f"{env.name} observes objects, which joint state does not show")
        self.env, self.period_s = env, env.scene.sim_dt
        self._decider, self._adapter, self._finish = decider, Adapter(env), finish
        self._torque_mode = JointControlMode.TORQUE in robot.capabilities.control_modes
        self._match(robot)
        env.plant = MeasuredPlant(env.arms)
        env.configure({"noise.scale": 0})  # real sensors bring their own

    def reset(self, state: RobotState) -> None:
        """The arm holds the pose that it is found in."""
        env = self.env
        env.sim.set_state(*self._measured(state))
        env.reset()
        self._adapter.restart()
        self._decider.reset(_ONLY_ENV)
        self._ticks, self._succeeded, self._stop_requested = 0, False, False
        self._stopped_at: int | None = None

    def request_stop(self) -> None:
        """The arm brakes under the law, and the session ends once it is at rest."""
        self._stop_requested = True

    def step(self, state: RobotState, context: ControlContext) -> ControllerStep:
        if not np.isclose(context.dt_s, self.period_s):
            return ControllerStep(
                error=f"the session's period is {context.dt_s} s, and the law is set for "
                f"{self.period_s} s; make the env with sim_dt={context.dt_s}"
            )
        dof_pos, dof_vel = self._measured(state)
        if decides := self._ticks % self.env.substeps == 0:
            try:
                self._observe(dof_pos, dof_vel, context.command)
                if self._is_over(state):
                    has_end = self._finish and np.isfinite(self.env.task.episode_seconds)
                    return ControllerStep(complete=True, success=self._succeeded or not has_end)
                self._decide()
            except Exception as error:  # the session stops the robot, and reports this
                return ControllerStep(error=f"{type(error).__name__}: {error}")
        self._ticks += 1
        return ControllerStep(command=self._command(dof_pos, dof_vel), policy_tick=decides)

    def _match(self, robot: RobotInterface) -> None:
        spec, model = robot.spec, self.env.scene.model
        known = {joint.name: joint for joint in model.joints if joint.num_dof_pos == 1}
        if strange := [name for name in spec.joint_names if name not in known]:
            raise InputError(
                f"the model has no joint {', '.join(strange)}; it has: {', '.join(map(str, known))}"
            )
        self._pos = [known[name].dof_pos_index for name in spec.joint_names]
        self._vel = [known[name].dof_vel_index for name in spec.joint_names]
        self._torque_limit = spec.torque_limit
        for arm in self.env.arms:
            if absent := [name for name in arm.spec.joints if name not in spec.joint_names]:
                raise InputError(f"the robot does not report the joint {', '.join(absent)}")
            for i, name in enumerate(arm.spec.joints):
                at, limits = spec.joint_names.index(name), arm.limits
                ours = np.array([-limits.lower[i], limits.upper[i], limits.torque[i]])
                its = [-spec.position_lower[at], spec.position_upper[at], spec.torque_limit[at]]
                if (np.where(np.isfinite(ours), ours, its) > np.add(its, 1e-3)).any():
                    raise InputError(
                        f"the model lets {name} go from {-ours[0]:g} to {ours[1]:g} with a torque "
                        f"of {ours[2]:g}, and the robot only from {-its[0]:g} to {its[1]:g} with "
                        f"{its[2]:g}; put the robot's limits in the model"
                    )

    def _measured(self, state: RobotState) -> tuple[Array, Array]:
        """Joints that the robot does not report stay at home."""
        dof_pos = self.env.scene.home_pos[None].copy()
        dof_vel = np.zeros((1, self.env.scene.model.num_dof_vel), np.float32)
        dof_pos[0, self._pos], dof_vel[0, self._vel] = state.joint_position, state.joint_velocity
        return dof_pos, dof_vel

    def _observe(self, dof_pos: Array, dof_vel: Array, goal: object) -> None:
        env = self.env
        if goal is not None:
            position = np.array(goal, np.float32).reshape(1, -1)
            if position.shape != (1, 3) or not np.isfinite(position).all():
                raise InputError(f"a command must be the goal's x, y and z, not {goal}")
            env.memory["goal_pos"] = position
        env.sim.set_state(dof_pos, dof_vel)
        state = env.conclude_step() if self._ticks else env.refresh()
        self._succeeded |= bool(state.success[0])

    def _is_over(self, state: RobotState) -> bool:
        ended = self._finish and (self._succeeded or self.env.state.done[0])
        if self._stopped_at is None:
            self._stopped_at = self._ticks if ended or self._stop_requested else None
            return False
        braked_for = (self._ticks - self._stopped_at) * self.period_s
        return np.abs(state.joint_velocity).max() < _AT_REST or braked_for > _LONGEST_STOP

    def _decide(self) -> None:
        decider = self._decider if self._stopped_at is None else Hold(self.env)
        self.env.process(self._adapter.act(decider, self.env.state.obs))

    def _command(self, dof_pos: Array, dof_vel: Array) -> RobotCommand:
        sim = self.env.sim
        sim.set_state(dof_pos, dof_vel)  # where the terms read the joints
        for term, _ in self.env.action_terms:
            term.apply()
        torque = sim.laws.torque(sim.ctrl, dof_pos, dof_vel)[0, self._vel]
        torque = torque.clip(-self._torque_limit, self._torque_limit)
        if self._torque_mode:
            return JointTorqueCommand(torque)
        zeros = np.zeros_like(torque)
        return JointServoCommand(dof_pos[0, self._pos], zeros, torque, kp=zeros, kd=zeros)
