"""What a policy wants, and how an env meets that."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Protocol

import numpy as np

from motrix_workbench.bridges.lerobot import features
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.deciders.adapter import joint_position_space
from motrix_workbench.envs import Env, Observation
from motrix_workbench.errors import InputError, WorkbenchError
from motrix_workbench.sim.rendering.cameras import checked_size

View = tuple[str, tuple[int, int]]  # a camera, and the height and width of its picture


class Lost(WorkbenchError):
    """The policy cannot be reached just now, and may come back."""


class Model(Protocol):
    """A policy, in a process that has no env."""

    @property
    def wants(self) -> object:
        """Plain data, from which its `Contract` is made."""

    def infer(self, inputs: dict[str, Array], fresh: Array) -> Array:
        """Actions, (envs, steps, columns), of which the first is for the moment of `inputs`.

        Args:
            inputs: With the envs first. Pictures are uint8, (envs, height, width, 3).
            fresh: (envs,) flags for the envs whose episode has begun since the last call.
        """

    def close(self) -> None: ...


@dataclass(frozen=True, kw_only=True)
class Contract:
    """How one policy's inputs and outputs are an env's observations and actions."""

    vectors: Mapping[str, Callable[[Observation], Array]]
    views: Mapping[str, View]
    action_kind: str | None  # as of a decider
    actions: Callable[[Array], Array]  # that kind's columns, from the policy's; it checks them
    fps: float  # of the actions in a chunk
    n_action_steps: int | None = None  # played before it is asked again; the default is half


@dataclass(frozen=True, kw_only=True)
class Wants:
    """A policy's inputs and action, with each number named as in a LeRobot dataset."""

    vectors: Mapping[str, Sequence[str]]
    views: Mapping[str, View] = field(default_factory=dict)
    action: Sequence[str]
    fps: float
    n_action_steps: int | None = None


def fit(wants: Wants, env: Env) -> Contract:
    """Raises if the env lacks anything, and says all that it lacks."""
    joints, terms = features.joint_positions(env), features.observable(env)
    offered = {column.name: column for column in (*joints, *features.of_terms(env, terms))}
    kinds = {
        "joint_position": features.names(joints),
        "twist": features.names(features.twists(env)),
    }
    misfits = missing_cameras(wants.views, env)
    for key, names in wants.vectors.items():
        if absent := [name for name in names if name not in offered]:
            has = kinds["joint_position"] if absent[0].endswith(".pos") else terms
            misfits.append(f"its {key} has {_listed(absent)}, and the env has {_listed(has)}")
    kind = next(
        (kind for kind, names in kinds.items() if sorted(names) == sorted(wants.action)), ""
    )
    if not kind:
        takes = ", or ".join(map(_listed, kinds.values()))
        misfits.append(f"its action is {_listed(wants.action)}, and the env takes {takes}")
    if misfits:
        raise InputError(f"it does not fit {env.name}: {'; '.join(misfits)}")
    order = [list(wants.action).index(name) for name in kinds[kind]]
    joint_space = joint_position_space(env)

    def actions(given: Array) -> Array:
        if given.shape[-1] != len(order):
            raise InputError(
                f"it gives {given.shape[-1]} numbers for each action, "
                f"and the env takes {len(order)}: {_listed(wants.action)}"
            )
        if kind == "joint_position":
            _check_units(given[..., order], kinds[kind], joint_space.low, joint_space.high)
        return given[..., order]

    return Contract(
        vectors={
            key: partial(features.read, [offered[name] for name in names])
            for key, names in wants.vectors.items()
        },
        views=wants.views,
        action_kind=kind,
        actions=actions,
        fps=wants.fps,
        n_action_steps=wants.n_action_steps,
    )


def missing_cameras(views: Mapping[str, View], env: Env) -> list[str]:
    """A sentence if there are any."""
    absent = [camera for camera, _ in views.values() if camera not in env.cameras.available]
    for _, size in views.values():
        checked_size(size)
    if not absent:
        return []
    return [f"it sees through {_listed(absent)}, and the env has {_listed(env.cameras.available)}"]


def _check_units(given: Array, names: Sequence[str], low: Array, high: Array) -> None:
    """Degrees would be clipped without a word, and drive every joint to its limit."""
    slack = np.maximum(high - low, 2)
    if len(far := np.argwhere((given < low - slack) | (given > high + slack))):
        column = far[0][-1]
        raise InputError(
            f"it asks for {given[tuple(far[0])]:.4g} of {names[column]}, which goes from "
            f"{low[column]:.3g} to {high[column]:.3g}: joints are in radians or metres here, "
            "and an opening is 0 to 1"
        )


def _listed(names: Sequence[str] | Mapping[str, object]) -> str:
    return f"({', '.join(names)})"
