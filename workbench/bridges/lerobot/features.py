"""LeRobot's names for an env's numbers. Exports write them, and trained policies read them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.envs import Env, Observation
from motrix_workbench.envs.spaces import TWIST, TWIST_UNITS
from motrix_workbench.errors import unknown

STATE, ENVIRONMENT = "observation.state", "observation.environment_state"
IMAGES, ACTION = "observation.images.", "action"


@dataclass(frozen=True)
class Column:
    """One number of a feature, and where the env has it."""

    name: str  # in a dataset
    unit: str
    signal: str  # in a recording
    group: str = ""  # of an observation
    term: str = ""
    index: int = 0


def read(columns: Sequence[Column], obs: Observation) -> Array:
    """(envs, columns)"""
    terms = (getattr(obs, column.group)[column.term] for column in columns)
    picked = [
        rows.reshape(len(rows), -1)[:, c.index] for rows, c in zip(terms, columns, strict=True)
    ]
    return np.stack(picked, axis=1, dtype=np.float32)


def names(columns: Sequence[Column]) -> list[str]:
    return [column.name for column in columns]


def joint_positions(env: Env) -> list[Column]:
    """As the encoders give them: each arm's joints, then its gripper's opening."""
    return _by_joint(env, "joint_pos", "grip")


def joint_commands(env: Env) -> list[Column]:
    return _by_joint(env, "joint_command", "grip_target")


def twists(env: Env) -> list[Column]:
    """Each arm's twist, then its grip rate."""
    columns = []
    for arm in env.arms:
        units = dict(zip(TWIST, TWIST_UNITS, strict=True)) | ({"grip": ""} if arm.gripper else {})
        for label, unit in units.items():
            columns.append(Column(label + arm.suffix, unit, f"action.{label}{arm.suffix}"))
    return columns


def observable(env: Env) -> list[str]:
    """The observations that `of_terms` takes."""
    obs = env.state.obs
    return [term for term in obs.controller | obs.privileged if env.terms[term].is_signal]


def of_terms(env: Env, terms: Sequence[str]) -> list[Column]:
    """Observations by name, such as `goal_pos`: the controller's view if it has one."""
    known, columns = observable(env), []
    for term in terms:
        if term not in known:
            raise unknown("observation", term, known)
        spec = env.terms[term]
        group = "controller" if term in env.state.obs.controller else "privileged"
        for index, (label, unit) in enumerate(zip(spec.labels, spec.units, strict=True)):
            name = f"{term}.{label}"
            columns.append(Column(name, unit, f"{group}.{name}", group, term, index))
    return columns


def usual_terms(env: Env, *, pictures: bool) -> tuple[str, ...]:
    """The environment's state. Beside pictures it is only the goal, which no camera sees."""
    if not pictures:
        return tuple(env.task.policy_terms)
    return ("goal_pos",) if "goal_pos" in env.state.obs.privileged else ()


def _by_joint(env: Env, of_joints: str, of_gripper: str) -> list[Column]:
    columns = []
    for arm in env.arms:
        joints = of_terms(env, [of_joints + arm.suffix])
        for joint, column in zip(arm.spec.joints, joints, strict=True):
            columns.append(replace(column, name=f"{joint}.pos"))
        if arm.gripper:
            (column,) = of_terms(env, [of_gripper + arm.suffix])
            columns.append(replace(column, name=f"gripper{arm.suffix}.pos"))
    return columns
