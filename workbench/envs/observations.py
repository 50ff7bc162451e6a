"""The four observation groups, and what a step returns."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from motrix_workbench.controllers import rotations
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.controllers.tunable import per_env, tunable
from motrix_workbench.envs.randomness import EnvRandom
from motrix_workbench.envs.spaces import Term
from motrix_workbench.sim.rendering.cameras import Pictures

ARM_POLICY_TERMS = (
    *("joint_pos", "joint_vel", "ee_pos", "ee_quat_xyzw", "ee_twist", "target_lead"),
    *("grip", "grip_target"),
)
_NOISE_BY_UNIT = {"m": 5e-4, "rad": 1e-3, "m/s": 5e-3, "rad/s": 1e-2}  # standard deviations


@dataclass(kw_only=True)
class NoiseSettings:
    scale: float = tunable(1.0, "Of the policy's observation noise; 1 is 0.5 mm and 1 mrad", 0, 50)


class FlatLayout:
    """Where each term is in `obs.policy` and `obs.value`."""

    def __init__(self, terms: dict[str, Term]):
        self.terms, self.slices, self.size = terms, dict[str, slice](), 0
        for name, term in terms.items():
            self.slices[name] = slice(self.size, self.size + math.prod(term.shape))
            self.size += math.prod(term.shape)
        units = [u for term in terms.values() for u in np.resize(term.units, math.prod(term.shape))]
        self._noise = np.array([_NOISE_BY_UNIT.get(unit, 1e-3) for unit in units], np.float32)

    def flatten(self, values: dict[str, Array], noise_scale: float | Array, keys: Array) -> Array:
        columns = [values[name].reshape(len(values[name]), -1) for name in self.terms]
        flat = np.concatenate(columns, axis=1, dtype=np.float32)
        noise = EnvRandom(keys).standard_normal(flat.shape, np.float32)
        return flat + per_env(noise_scale) * self._noise * noise


def target_lead(terms: dict[str, Array], suffix: str = "") -> Array:
    """The pose error from the tool to its target, (batch, 6)."""
    names = ("target_pos", "target_quat_xyzw", "ee_pos", "ee_quat_xyzw")
    return rotations.pose_error(*(terms[name + suffix] for name in names))


class Deferring(dict[str, Array]):
    """Terms by name. The costly ones, in `later`, are computed only if somebody reads them."""

    def __init__(self, terms: dict[str, Array], later: dict[str, Callable[[], Array]]):
        super().__init__(terms)
        self.later = later

    def __missing__(self, name: str) -> Array:
        return self.later[name]()

    def beside(self, *groups: dict[str, Array]) -> "Deferring":
        """With those groups' terms too, of which the later win."""
        joined = Deferring(self, self.later)
        for group in groups:
            joined.update(group)
        return joined


@dataclass(frozen=True)
class Observation:
    """Arrays have the envs first. Each group is a copy, made when it is first read, so changing
    one changes nothing in the env. `env.terms` has the specs."""

    _controller: dict[str, Array]
    _privileged: Deferring
    _policy: Callable[[], Array]
    _value: Callable[[], Array]
    pictures: Pictures  # of the cameras that `make` was given; each renders only if it is read

    @cached_property
    def controller(self) -> dict[str, Array]:
        """What a model-based controller can know."""
        return {name: rows.copy() for name, rows in self._controller.items()}

    @cached_property
    def privileged(self) -> dict[str, Array]:
        """The simulator's truth."""
        terms = self._privileged
        return {name: terms[name].copy() for name in (*terms, *terms.later)}

    def with_controller(self, terms: dict[str, Array]) -> "Observation":
        """The same, with some terms of the controller group replaced."""
        return replace(self, _controller=self._controller | terms)

    @cached_property
    def policy(self) -> Array:
        """Flat and noisy, from the controller's view: (envs, `env.policy_layout.size`)."""
        return self._policy()

    @cached_property
    def value(self) -> Array:
        """The same terms from the truth."""
        return self._value()

    @property
    def images(self) -> Mapping[str, Array]:
        """By camera: uint8 RGB, (envs, height, width, 3)."""
        return self.pictures.images

    @property
    def depth(self) -> Mapping[str, Array]:
        """By camera: m along the view, (envs, height, width)."""
        return self.pictures.depth

    @property
    def segmentation(self) -> Mapping[str, Array]:
        """By camera: indices into `env.cameras.segments`, (envs, height, width)."""
        return self.pictures.segmentation

    @property
    def camera_poses(self) -> Mapping[str, Array]:
        """By camera: (envs, 7) in the world, with z along the view and y down."""
        return self.pictures.poses


@dataclass(frozen=True)
class State:
    """Arrays are (num_envs,). Nothing in a state changes later."""

    obs: Observation
    reward: Array
    reward_terms: dict[str, Array]  # weighted; their sum is the reward
    task_reward: Array  # the reward without its RL-only terms
    terminated: Array
    truncated: Array
    success: Array  # the task's rule has held for its `hold_seconds`, up to now

    @property
    def done(self) -> Array:
        return self.terminated | self.truncated
