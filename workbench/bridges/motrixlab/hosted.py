"""A MotrixLab env on our terms: repeatable, reset only when asked, and with a state to save."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
from numpy.random import mtrand

from motrix_workbench.bridges.motrixlab import internals
from motrix_workbench.bridges.motrixlab.keeper import Keeper, places
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.engine import chatter, failures_as
from motrix_workbench.errors import InputError, SimulationError, WorkbenchError, summary

Seed = list[int]
_SMALL_BATCH = 256  # waking numba's threads costs more than a kernel for fewer envs


class Hosted:
    """Every random number comes from the seed of the call that draws it."""

    def __init__(self, name: str, num_envs: int):
        from motrix_env_core import registry
        from motrix_env_core.direct.env import DirectEnv
        from motrix_env_core.manager import ManagerEnv
        from motrix_env_core.sim import PhysicsReadProgram

        self.name, self.num_envs = name, num_envs
        self._generators: list[np.random.Generator | np.random.RandomState] = []
        with chatter(), self._running([0], InputError, "did not start"):
            spec = registry.resolve(name)
            if not issubclass(spec.env_cls, DirectEnv | ManagerEnv):
                raise InputError(f"{name} is neither a DirectEnv nor a ManagerEnv")
            env: Any = registry.make(name, num_envs=num_envs, mode="play", sim="motrixsim")
            self.env, self.physics = env, internals.Physics(env)
            env.init_state()
        self.low, self.high = (
            np.ravel(end) for end in (env.action_space.low, env.action_space.high)
        )
        self.neutral = np.zeros(len(self.low), np.float32).clip(self.low, self.high)
        self._resets = internals.ManualResets(env)

        holders = partial(internals.state_holders, env)
        held = [value for _, _, value in places(holders()).values()]
        self._generators = [
            x for x in held if isinstance(x, np.random.Generator | np.random.RandomState)
        ]
        self._reads = [x for x in held if isinstance(x, PhysicsReadProgram)]
        for tick in range(2):  # some attributes, and a DirectEnv's reward terms, come only now
            self.step(self.neutral, [tick])
        self._keeper = Keeper(holders, num_envs)
        self.reward_names = tuple(env.state.reward_terms)
        self.metric_names = tuple(k for k, v in env.state.metrics.items() if np.ndim(v) <= 1)
        self.reset(np.ones(num_envs, bool), [0])

    def step(self, actions: Array, seed: Seed) -> None:
        """A single row goes to all envs."""
        rows = np.broadcast_to(actions, (self.num_envs, len(self.low))).clip(self.low, self.high)
        with self._threads(), self._running(seed, SimulationError, "failed in a step"):
            self.env.step(np.array(rows, np.float32, order="C"))

    def reset(self, chosen: Array, seed: Seed) -> None:
        with self._threads(), self._running(seed, SimulationError, "failed in a reset"):
            self._resets.reset(chosen, int(np.random.default_rng(seed).integers(2**62)))

    def outputs(self) -> dict[str, Array]:
        """Copies, as the env writes over its own. Each has the batch first."""
        state = self.env.state
        values = internals.observations(self.env) | {"reward": state.reward}
        values |= {f"reward/{k}": state.reward_terms.get(k, 0) for k in self.reward_names}
        values |= {f"metric/{k}": state.metrics.get(k, 0) for k in self.metric_names}
        values |= {"terminated": state.terminated, "truncated": state.truncated}
        return {
            name: np.array(np.broadcast_to(value, np.shape(value) or self.num_envs), np.float32)
            for name, value in values.items()
        }

    def observation_slices(self, group: str) -> dict[str, slice]:
        """A DirectEnv does not name the parts of its observation."""
        if layout := getattr(self.env, "manager_layout", None):
            return {term.name: term.output_slice for term in layout.observations[group].terms}
        return {"observation": slice(0, internals.observations(self.env)[group].shape[1])}

    def save(self) -> Array:
        return self._keeper.save(self.physics.save())

    def load(self, saved: Array) -> None:
        with self._running([0], SimulationError, "failed to take a saved state"):
            self.physics.load(self._keeper.load(saved, self.physics.save()))
            for program in self._reads:
                program.execute()

    @contextmanager
    def _threads(self) -> Iterator[None]:
        import numba

        usual = numba.get_num_threads()
        numba.set_num_threads(1 if self.num_envs < _SMALL_BATCH else usual)
        try:
            yield
        finally:
            numba.set_num_threads(usual)

    @contextmanager
    def _running(self, seed: Seed, error: type[WorkbenchError], failed: str) -> Iterator[None]:
        """Many envs draw from numpy's global generator, so that one is lent and given back."""
        for index, generator in enumerate(self._generators):
            if isinstance(generator, np.random.Generator):
                bits = generator.bit_generator
                bits.state = type(bits)([*seed, index + 1]).state
            else:
                generator.seed(np.random.SeedSequence([*seed, index + 1]).generate_state(4))
        theirs = mtrand.get_bit_generator()
        mtrand.set_bit_generator(np.random.PCG64(seed))
        try:
            with failures_as(error, f"{self.name} {failed}"):
                yield
        except WorkbenchError:
            raise
        except Exception as cause:
            raise error(f"{self.name} {failed}: {summary(cause)}") from cause
        finally:
            mtrand.set_bit_generator(theirs)
