"""A rig with a task: episodes, observations and rewards."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce
from typing import Any, ClassVar, Self

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.description import EnvDescription
from motrix_workbench.envs.memory import numeric
from motrix_workbench.envs.observations import (
    Deferring,
    NoiseSettings,
    Observation,
    State,
    target_lead,
)
from motrix_workbench.envs.plant import Snapshot
from motrix_workbench.envs.randomness import EnvRandom, scrambled
from motrix_workbench.envs.rig import POLICY_NOISE, VALUE_NOISE, Controller, PlantMaker, Rig
from motrix_workbench.envs.simulated import SimulatedPlant
from motrix_workbench.envs.spaces import Term
from motrix_workbench.envs.task import Task, Terms
from motrix_workbench.errors import InputError
from motrix_workbench.sim.rendering.cameras import Cameras, Pictures
from motrix_workbench.sim.scene import Scene

_OUR_ARRAYS = (
    *("dof_pos", "dof_vel", "ctrl", "action", "previous_action", "shove", "past_states"),
    *("steps", "tick", "seed", "resets", "episode_key", "held"),
)


class Env(Rig):
    """Made by `make`. It never resets by itself: call `reset(env_ids)` where `state.done`.

    All that changes is in the plant or in `memory`. An env's episodes depend on the seed and its
    index alone: not on the batch's size, nor on what its neighbours do.

    Attributes:
        state: The latest.
        terms: The spec of each observation, by name.
        cameras: Their names, intrinsics and size. `obs.images` has the chosen ones.
        unavailable: What this env cannot do, and why.
    """

    task_type: ClassVar[type[Task]] = Task  # what a subclass that `make` is given runs
    state: State
    description: EnvDescription  # `factory.build` makes this task and robot again from it

    def __init__(
        self,
        scene: Scene,
        task: type[Task],
        *,
        name: str = "",
        num_envs: int = 1,
        controller: Controller = "ik",
        action: str = "twist",
        seed: int = 0,
        ctrl_dt: float = 0.02,
        exact: bool = True,
        plant: PlantMaker = SimulatedPlant,
    ):
        super().__init__(scene, plant, num_envs, action, ctrl_dt, exact)
        self.name = name
        self.cameras = Cameras.of(scene.robot, scene.link_names, [arm.home for arm in self.arms])
        self.unavailable: dict[str, str] = {}
        self._noise: NoiseSettings = self.settings.add("noise", NoiseSettings())
        self.memory.declare("held", 0, np.int64)  # steps for which the task has been achieved
        self.set_controller(controller)
        self.task = task(self)
        self.start_over(seed)
        self.terms = reduce(dict.__or__, (arm.terms() for arm in self.arms)) | self.task.terms
        for term, rows in self.state.obs.privileged.items():
            self.terms.setdefault(term, Term.unlabelled(np.atleast_1d(rows[0])))
        self.policy_layout = self.task.flat_layout(self.terms)

    def builder(self) -> Callable[..., Self]:
        """Makes another env on this scene, given `num_envs`. That is far quicker than `make`."""
        return partial(
            type(self),
            self.scene,
            type(self.task),
            name=self.name,
            controller=next(iter(self.controllers)),
            seed=self.seed,
            ctrl_dt=self.ctrl_dt,
            exact=self._exact,
            plant=self.plant.another(),
        )

    def start_over(self, seed: int) -> None:
        """Be as just made: in the seed's first episode, which a `reset` before any step repeats."""
        self.reset(seed=seed)
        self.memory["resets"] = np.zeros(self.num_envs, np.int64)

    def reset(self, env_ids: Sequence[int] | Array | None = None, seed: int | None = None) -> State:
        """Start new episodes.

        Args:
            env_ids: Indices, or a mask of `num_envs` flags. The default is all envs.
            seed: Those envs go back to the first episode of this seed.
        """
        chosen, memory = self.mask(env_ids), self.memory
        if seed is not None and not 0 <= seed < 2**63:
            raise InputError(f"the seed must be from 0 to 2**63, not {seed}")
        if not chosen.any():
            return self.state
        seeds = memory["seed"][chosen]
        resets = np.maximum(memory["resets"], memory["tick"] > 0)[chosen]
        if seed is not None:
            seeds, resets = np.full_like(seeds, seed), np.zeros_like(resets)
        keys = scrambled(seeds, 0, self.indices[chosen], resets)
        starts = np.tile(self.scene.home_pos, (len(keys), 1))
        rng: Any = EnvRandom(keys)
        kept = {name: numeric(name, rows) for name, rows in self.task.reset(rng, starts).items()}
        if taken := [name for name in kept if name in _OUR_ARRAYS]:
            raise InputError(
                f"the task's reset returns {taken[0]}, which is a name of the env's own"
            )

        memory.restart(chosen)
        kept |= {"seed": seeds, "resets": resets + 1, "episode_key": keys.view(np.int64)}
        if seed is not None:
            self.seed, kept["tick"] = int(seed), np.zeros_like(resets)
        for name, rows in kept.items():
            if name not in memory.declared:
                row = np.zeros(rows.shape[1:], np.float32 if rows.dtype == float else rows.dtype)
                memory.declare(name, row, None, restarts=False)
            memory.put(name, chosen, rows)
        self.plant.start(chosen, starts)
        dof_pos, dof_vel = self.sim.dof_pos, self.sim.dof_vel
        self.sensors.restart(chosen, dof_pos, dof_vel)
        self._sense(dof_pos, dof_vel)
        for arm in self.arms:
            arm.anchor(chosen)
        return self._score(dof_pos, dof_vel)

    def step(self, actions: Array) -> State:
        """Advance by `ctrl_dt`. Actions are (num_envs, *action_space.shape), and get clipped."""
        self.process(actions)
        self.physics_step()
        return self.conclude_step()

    def conclude_step(self) -> State:
        """The last part of a step: sense and score the state that the plant has reached."""
        dof_pos, dof_vel, memory = self.sim.dof_pos, self.sim.dof_vel, self.memory
        self.sim.check(dof_vel)
        memory["tick"], memory["steps"] = memory["tick"] + 1, memory["steps"] + 1
        self.sensors.remember(dof_pos, dof_vel)
        torques = self.sim.actuator_torques(dof_pos, dof_vel)
        self._sense(dof_pos, dof_vel, stepped=True)
        for arm in self.arms:
            arm.feel(torques)
        self.avoidance.let_go()
        for term in self._terms:
            term.conclude()
        return self._score(dof_pos, dof_vel, stepped=True)

    def configure(self, settings: Mapping[str, object]) -> State:
        """Change settings between two steps, by the names in `self.settings.tunables`.

        A number may also be an array, (num_envs,), with a value for each env.
        """
        offset = self.tool.offset
        self.settings.update(settings)
        moved = np.any(np.broadcast_arrays(*map(np.not_equal, offset, self.tool.offset)), axis=0)
        if moved.any():
            self.refresh()
            for arm in self.arms:
                arm.anchor(np.broadcast_to(moved, self.num_envs))
        return self.refresh()

    def snapshot(self) -> Snapshot:
        """With the same controller and settings, `restore` continues from it bit for bit."""
        return {name: rows.copy() for name, rows in self.memory.items()} | self.plant.snapshot()

    def restore(self, snapshot: Snapshot) -> State:
        """Go back to a snapshot. One of fewer envs is repeated, each row in turn, to fill this
        batch. One that does not fit raises `InputError`, and changes nothing."""
        try:
            physics, kept = self._fitted(snapshot)
        except InputError as error:
            raise InputError(f"the snapshot does not fit this env: {error}") from None
        self.memory.replace(kept)
        self.plant.configure(self._terms)
        self.plant.restore(physics)
        return self.refresh()

    def refresh(self) -> State:
        """Observe again, after `memory`, a setting or the simulation was edited."""
        self.plant.configure(self._terms)
        dof_pos, dof_vel = self.sim.dof_pos, self.sim.dof_vel
        self._sense(dof_pos, dof_vel)
        return self._score(dof_pos, dof_vel)

    def _fitted(self, snapshot: Snapshot) -> tuple[Snapshot, Snapshot]:
        """Copies of the plant's part and of the memory's, for this batch."""
        count = len(snapshot.get("dof_pos", ()))
        if not count or self.num_envs % count:
            raise InputError(f"it is of {count} envs, which cannot fill {self.num_envs}")
        kept = {
            name: np.atleast_1d(numeric(name, rows)).repeat(self.num_envs // count, axis=0)
            for name, rows in snapshot.items()
        }
        physics = {}
        for name, ours in self.plant.snapshot().items():
            physics[name] = rows = kept.pop(name, np.empty(0))
            if rows.shape != ours.shape:
                raise InputError(f"{name} must have shape {ours.shape}, not {rows.shape}")
        if "action" in kept and kept["action"].shape[1:] != self.action_space.shape:
            # It was taken under another controller.
            kept["action"] = kept["previous_action"] = np.zeros_like(self.memory["action"])
        return physics, self.memory.checked(kept)

    def _score(self, dof_pos: Array, dof_vel: Array, stepped: bool = False) -> State:
        task, memory = self.task, self.memory
        obs, truth = self._observe(dof_pos, dof_vel)
        if stepped:
            memory["held"] = np.where(task.achieved(truth), memory["held"] + 1, 0)
        terms, reward, task_reward = task.earned(truth, self.ctrl_dt if stepped else 0.0)
        self.state = State(
            obs=obs,
            reward=reward,
            reward_terms=terms,
            task_reward=task_reward,
            terminated=np.array(task.failed(truth)),
            truncated=task.timed_out(),
            success=memory["held"] >= max(round(task.hold_seconds / self.ctrl_dt), 1),
        )
        return self.state

    def _observe(self, dof_pos: Array, dof_vel: Array) -> tuple[Observation, Terms]:
        """Also returns the privileged terms themselves, of which deciders get a copy."""
        controller: Terms = {}
        truth = Deferring({}, self.avoidance.terms())
        for arm in self.arms:
            seen, true = arm.observe(dof_pos)
            controller |= seen
            truth |= true
        own = believed = self.task.observe(truth, dof_pos, dof_vel)
        if self.arms[0].state is not self.arms[0].truth:
            believed = self.task.observe(truth.beside(controller), dof_pos, dof_vel)
        if taken := [name for name in own if own[name] is not truth.get(name, own[name])]:
            raise InputError(f"the task observes {taken[0]}, which is a term of the arm's own")
        truth |= own
        pictures = Pictures(self.cameras, partial(self.kinematics.link_poses, dof_pos))
        if flat := self.task.flat_groups():
            return Observation(controller, truth, flat[0].copy, flat[1].copy, pictures), truth
        flatten = partial(self._flatten, self._noise.scale, truth)
        policy = partial(flatten, self._keys(POLICY_NOISE), truth, controller, believed)
        value = partial(flatten, self._keys(VALUE_NOISE), controller, truth)
        return Observation(controller, truth, policy, value, pictures), truth

    def _flatten(
        self, noise: float, truth: Deferring, keys: Callable[[], Array], *groups: Terms
    ) -> Array:
        """Later groups win."""
        values = truth.beside(*groups)
        values |= {f"target_lead{arm.suffix}": target_lead(values, arm.suffix) for arm in self.arms}
        return self.policy_layout.flatten(values, noise, keys())
