"""A compiled model's actuators, in its order, as the engine's affine `general` ones."""

import mujoco
import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.engine import msd
from motrix_workbench.robots.actuators import affine_actuator
from motrix_workbench.robots.repairs import Repairs
from motrix_workbench.robots.tree import span, take_name

_TARGETS, _DYNAMICS = mujoco.mjtTrn, mujoco.mjtDyn
_LAGS = (_DYNAMICS.mjDYN_FILTER, _DYNAMICS.mjDYN_FILTEREXACT)
_UNLIMITED = np.array([-np.inf, np.inf])


def file_actuators(
    model: mujoco.MjModel, repairs: Repairs
) -> tuple[list[msd.Actuator], dict[str, float]]:
    """One for each control, and their delays by name. What the engine cannot run keeps its place,
    and moves nothing."""
    sources = [_Source(model, index) for index in range(model.nactuator)]
    taken, actuators = {source.name for source in sources}, []
    delays = {}
    for source in sources:
        name = source.name or take_name(source.target or "actuator", taken)
        for control in source.controls:
            if fault := source.fault():
                actuator = _idle(model)
                repairs.add(
                    "Switched off actuators that the engine cannot run", f"{name} ({fault})"
                )
            else:
                actuator = source.actuator(name, sources, repairs)
            actuator.name = name if control == source.controls[0] else take_name(name, taken)
            if np.isfinite(limits := source.ctrl_range(control)).all():
                actuator.ctrlrange = span(*limits)
            actuators.append(actuator)
            if delay := source.delay():
                delays[actuator.name] = delay
    return [actuator for actuator in actuators if actuator.target.value], delays


def _idle(model: mujoco.MjModel) -> msd.Actuator:
    joints = np.flatnonzero(model.jnt_type >= mujoco.mjtJoint.mjJNT_SLIDE.value)
    actuator = affine_actuator(model.joint(joints[0]).name if len(joints) else "", 0, [0, 0, 0])
    actuator.gear = [0.0] * 6
    return actuator


class _Source:
    """One actuator of the model."""

    def __init__(self, model: mujoco.MjModel, index: int) -> None:
        self.model, self.index = model, index
        self.name = mujoco.mj_id2name(model, mujoco.mjtObj.mjOBJ_ACTUATOR, index) or ""
        first = model.actuator_ctrladr[index]
        self.controls = range(first, first + model.actuator_ctrlnum[index])
        self.kind, target = _TARGETS(model.actuator_trntype[index]), model.actuator_trnid[index, 0]
        self.gear = model.actuator_gear[model.actuator_outadr[index], 0]
        self.dynamics, self.target = _DYNAMICS(model.actuator_dyntype[index]), ""
        self.shares: dict[int, float] = {}  # of its force, by joint
        if self.kind in (_TARGETS.mjTRN_JOINT, _TARGETS.mjTRN_JOINTINPARENT):
            if model.jnt_type[target] >= mujoco.mjtJoint.mjJNT_SLIDE.value:
                self.target, self.shares = model.joint(target).name, {target: self.gear}
        elif self.kind == _TARGETS.mjTRN_TENDON:
            wraps = model.tendon_adr[target] + np.arange(model.tendon_num[target])
            if model.wrap_type[wraps[0]] == mujoco.mjtWrap.mjWRAP_JOINT:
                self.target = model.tendon(target).name
                self.shares = {model.wrap_objid[w]: self.gear * model.wrap_prm[w] for w in wraps}
        elif self.kind == _TARGETS.mjTRN_BODY:
            self.target = model.body(target).name

    def fault(self) -> str | None:
        model, index = self.model, self.index
        if not self.target:
            return "it drives no hinge, slider or fixed tendon"
        if self.dynamics not in (_DYNAMICS.mjDYN_NONE, *_LAGS):
            return "it has a state of its own"
        if max(model.actuator_gaintype[index], model.actuator_biastype[index]) > 1:
            return "its force is not affine"
        if model.opt.disableactuator >> model.actuator_group[index] & 1:
            return "the file disables its group"
        return None

    def delay(self) -> float:
        """In s, as it acts: at least a step, at most its history, and whole steps if held."""
        samples, interpolated = self.model.actuator_history[self.index]
        step = self.model.opt.timestep
        steps = round(self.model.actuator_delay[self.index] / step, 6)
        if not steps:
            return 0.0
        return round(
            float(step * np.clip(steps if interpolated else np.ceil(steps), 1, samples)), 9
        )

    def ctrl_range(self, control: int) -> Array:
        free = self.model.opt.disableflags & mujoco.mjtDisableBit.mjDSBL_CLAMPCTRL.value
        limited = self.model.actuator_ctrllimited[control] and not free
        return self.model.actuator_ctrlrange[control] if limited else _UNLIMITED

    def actuator(self, name: str, others: list["_Source"], repairs: Repairs) -> msd.Actuator:
        model, index = self.model, self.index
        gain = model.actuator_gainprm[index, 0]
        bias = model.actuator_biasprm[index, :3] * model.actuator_biastype[index]
        if model.actuator_user[index].any():  # the engine's `implicit`: a spring one step ahead
            bias[2] += bias[1] * model.opt.timestep
        if self.dynamics in _LAGS:
            lag = model.actuator_dynprm[index, 0]
            repairs.change(
                "Left out actuators' lags, which no rewind could restore, in s", name, lag, 0
            )
        actuator = affine_actuator(self.target, gain, bias)
        actuator.gear = [self.gear, 0, 0, 0, 0, 0]
        if self.kind == _TARGETS.mjTRN_TENDON:
            actuator.target = msd.ActuatorTarget.tendon(self.target)
        elif self.kind == _TARGETS.mjTRN_BODY:
            actuator.target = msd.ActuatorTarget.link(self.target)
            actuator.actuator_type = msd.ActuatorType.adhesion(gain)
        if np.isfinite(limits := self._force_range(others, repairs)).all():
            actuator.forcerange = span(*limits)
        return actuator

    def _force_range(self, others: list["_Source"], repairs: Repairs) -> Array:
        """Within that of its tendon and joints, which the engine does not enforce."""
        model, index = self.model, self.index
        limits = _UNLIMITED
        if model.actuator_forcelimited[index]:
            limits = model.actuator_forcerange[index]
        target = model.actuator_trnid[index, 0]
        if self.kind == _TARGETS.mjTRN_TENDON and model.tendon_actfrclimited[target]:
            limits = np.clip(limits, *model.tendon_actfrcrange[target])
        for joint, share in self.shares.items():
            if model.jnt_actfrclimited[joint] and share:
                limits = np.clip(limits, *np.sort(model.jnt_actfrcrange[joint] / share))
                if len(self.shares) > 1 or sum(joint in other.shares for other in others) > 1:
                    repairs.add(
                        "Applied a joint's force limit to each of its actuators, not to their sum",
                        model.joint(joint).name,
                    )
        return limits
