"""A batch of arms, a task, and the action terms between a decider and the physics."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce
from typing import ClassVar

import numpy as np

from motrix_workbench import plugins
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.description import EnvDescription
from motrix_workbench.envs import blocks
from motrix_workbench.envs.actions import CONTROLLERS, ActionTerm, GripperTerm
from motrix_workbench.envs.arm import ArmHandle
from motrix_workbench.envs.observations import (
    ARM_POLICY_TERMS,
    FlatLayout,
    NoiseSettings,
    Observation,
    State,
    target_lead,
)
from motrix_workbench.envs.sensing import Faults, Sensors, ToolSettings, offset_tool
from motrix_workbench.envs.spaces import Term, joined
from motrix_workbench.envs.task import Task, Terms
from motrix_workbench.errors import InputError, unknown
from motrix_workbench.settings import Settings, Value
from motrix_workbench.sim.kinematics import Kinematics, read_arm
from motrix_workbench.sim.scene import Scene
from motrix_workbench.sim.simulation import Simulation

Snapshot = dict[str, Array]
Controller = str | Callable[[ArmHandle], ActionTerm]
_PHYSICS = ("dof_pos", "dof_vel", "ctrl")  # of a snapshot
_EPISODES, _SENSORS, _POLICY, _VALUE = range(4)  # independent random streams


class Env:
    """Made by `make`. It never resets by itself: call `reset(env_ids)` where `state.done`.

    All that changes is in the simulation or in `memory`, whose arrays have the batch first and
    are replaced, never written to. Random numbers come from the seed and counters in it.
    """

    task_type: ClassVar[type[Task]] = Task  # what a subclass that `make` is given runs
    controllers: ClassVar[Mapping[str, Callable[..., ActionTerm]]] = CONTROLLERS
    quick_to_build: ClassVar[bool] = True  # so that MPC may change its batch as it goes
    state: State  # the latest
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
    ):
        self.scene, self.name, self.num_envs, self.seed = scene, name, num_envs, seed
        self.ctrl_dt, self.substeps = ctrl_dt, round(ctrl_dt / scene.sim_dt)
        self._action, self._exact = action, exact
        self.sim, self.kinematics = Simulation(scene, num_envs), Kinematics(scene)
        self.memory: dict[str, Array] = {}
        self.settings = Settings()
        self.unavailable: dict[str, str] = {}  # what this env cannot do, and why

        homes = self.kinematics.arms(scene.home_pos[None], self.sim.dof_vel[:1])
        self.arms = [
            ArmHandle(
                self.sim, chain, f"_{i + 1}" * (i > 0), self.memory, self.settings, ctrl_dt, home
            )
            for i, (chain, home) in enumerate(zip(scene.chains, homes, strict=True))
        ]
        for term in CONTROLLERS.values():
            term(self.arms[0])  # so that all their settings exist before any swap
        self.tool: ToolSettings = self.settings.add("tool", ToolSettings())
        self.faults: Faults = self.settings.add("faults", Faults())
        self._noise: NoiseSettings = self.settings.add("noise", NoiseSettings())
        self.sensors = Sensors(self.kinematics, self.faults, self.tool, ctrl_dt)
        if action == "position":
            for arm in self.arms:
                arm.solver.settings.weights = (1.0,) * 3 + (0.0,) * 3

        self.task = task(self)
        self.set_controller(controller)
        self.reset()
        self.memory["resets"] = np.zeros(num_envs, np.int64)  # the caller's first reset repeats it
        self.terms = self._label_terms()
        flat = [name + arm.suffix for arm in self.arms for name in ARM_POLICY_TERMS]
        self.policy_layout = FlatLayout({k: self.terms[k] for k in (*flat, *task.policy_terms)})

    def mask(self, env_ids: Sequence[int] | Array | None) -> Array:
        """True for the envs given by index or by mask; None gives all."""
        chosen = np.zeros(self.num_envs, bool)
        if env_ids is None or len(env_ids):
            chosen[slice(None) if env_ids is None else np.asarray(env_ids)] = True
        return chosen

    def reset(self, env_ids: Sequence[int] | Array | None = None, seed: int | None = None) -> State:
        """Start new episodes, in all envs or in those given by index or by mask."""
        chosen = self.mask(env_ids)
        memory, resets = self.memory, int(self.memory.get("resets", [0])[0])
        if seed is not None:
            self.seed, resets, memory["tick"] = seed, 0, np.zeros(self.num_envs, np.int64)
        memory.setdefault("tick", np.zeros(self.num_envs, np.int64))
        memory["resets"] = np.full(self.num_envs, resets + 1)

        starts = np.tile(self.scene.home_pos, (chosen.sum(), 1))
        fresh: Terms = {"steps": np.zeros(1, np.int64), "held": np.zeros(1, np.int64)}
        fresh["action"] = fresh["previous_action"] = np.zeros((1, *self.action_space.shape))
        for arm in self.arms:
            fresh |= arm.initial_memory()
        fresh |= self.task.reset(np.random.default_rng([self.seed, _EPISODES, resets]), starts)
        dof_pos, dof_vel = self.sim.dof_pos, self.sim.dof_vel
        dof_pos[chosen], dof_vel[chosen], self.sim.ctrl[chosen] = starts, 0, self.scene.home_ctrl
        if "past_states" in memory:
            fresh["past_states"] = np.concatenate([dof_pos, dof_vel], axis=1)[chosen, None]
        for name, value in fresh.items():
            rows = memory.get(name, np.zeros((self.num_envs, *value.shape[1:]), value.dtype))
            memory[name] = rows = rows.astype(np.float32 if rows.dtype == float else rows.dtype)
            rows[chosen] = value
        memory.pop("shove", None)

        self.sim.set_state(dof_pos, dof_vel)
        self._sense(dof_pos, dof_vel)
        for arm in self.arms:
            for name, now in (("pos", arm.state.ee_pos), ("quat_xyzw", arm.state.ee_quat_xyzw)):
                arm[f"target_{name}"] = np.where(chosen[:, None], now, arm[f"target_{name}"])
        return self._conclude(dof_pos, dof_vel)

    def step(self, actions: Array) -> State:
        """Advance by `ctrl_dt`. Actions are (num_envs, *action_space.shape), and get clipped."""
        self.process(actions)
        self.physics_step()
        dof_pos, dof_vel = self.sim.dof_pos, self.sim.dof_vel
        self.sim.check(dof_vel)
        self.count_step(dof_pos, dof_vel)
        for arm in self.arms:
            arm.feel()
        self._sense(dof_pos, dof_vel, stepped=True)
        return self._conclude(dof_pos, dof_vel, stepped=True)

    def process(self, actions: Array) -> None:
        """Run the action terms. Each arm's `command` then holds until the next control step."""
        actions, memory = self.action_space.checked(actions, self.num_envs), self.memory
        for term, columns in self.action_terms:
            term.process(actions[:, columns])
        memory["previous_action"], memory["action"] = memory["action"], actions

    def count_step(self, dof_pos: Array, dof_vel: Array) -> None:
        """A control step has ended, in this state."""
        memory = self.memory
        memory["tick"], memory["steps"] = memory["tick"] + 1, memory["steps"] + 1
        self.sensors.remember(memory, dof_pos, dof_vel)

    def physics_step(self) -> None:
        """One control step of physics. Override it for fast control that is no action term."""
        # Users' own code for a substep counts on the whole batch, and so does a shove.
        stock = type(self).substep is Env.substep and "shove" not in self.memory
        if stock and blocks.suit(self.sim, (term for term, _columns in self.action_terms)):
            blocks.run(self.sim, self.arms, self._run_substeps)
        else:
            self._run_substeps()

    def substep(self) -> None:
        if "shove" in self.memory:
            self._keep_shoving()
        self.sim.step()

    def set_controller(self, controller: Controller) -> None:
        """Swap the arms' action term between two steps. The target and the grip stay."""
        if isinstance(controller, str):
            name, build = controller, plugins.resolve("controller", controller, self.controllers)
        else:
            name, build = getattr(controller, "__name__", "custom"), controller
        options = {} if self._action == "twist" else {"action": self._action}
        terms: list[tuple[ActionTerm, slice]] = []
        spaces, width = [], 0
        for arm in self.arms:
            for term in [build(arm, **options), *([GripperTerm(arm)] if arm.gripper else [])]:
                if not isinstance(term, ActionTerm):
                    raise InputError(f"the controller {name} must be an ActionTerm")
                terms.append((term, slice(width, width := width + term.action_space.shape[0])))
                spaces.append((term.action_space, arm.suffix))
        self.controller, self.action_terms, self.action_space = name, terms, joined(spaces)
        self._fit_remembered_actions()

    def configure(self, settings: dict[str, Value]) -> State:
        """Change settings between two steps, by the names in `self.settings.tunables`."""
        offset = self.tool.offset
        self.settings.update(settings)
        if self.tool.offset != offset:
            self.refresh()
            for arm in self.arms:
                arm.anchor()
        return self.refresh()

    def shove(self, body: str | None, force: Array, seconds: float = 0.1) -> None:
        """Push a free body, or else the tool, with a world-frame force in every env."""
        if body is not None and body not in self.scene.free_bodies:
            raise unknown("object", body, self.scene.free_bodies)
        link = self.arms[0].chain.tool_link if body is None else self.scene.link_names.index(body)
        row = np.array([link, round(seconds / self.scene.sim_dt), *force], np.float32)
        self.memory["shove"] = np.tile(row, (self.num_envs, 1))

    def snapshot(self) -> Snapshot:
        """With the same controller and settings, `restore` continues from it bit for bit."""
        return self.memory | self.sim.snapshot()

    def restore(self, snapshot: Snapshot) -> State:
        """A snapshot of fewer envs is repeated, each row in turn, to fill this batch."""
        if (repeats := self.num_envs // len(snapshot["dof_pos"])) > 1:
            snapshot = {name: np.repeat(rows, repeats, axis=0) for name, rows in snapshot.items()}
        self.memory.clear()
        self.memory |= {name: rows for name, rows in snapshot.items() if name not in _PHYSICS}
        self._fit_remembered_actions()
        self.sim.payload = self.faults.payload
        self.sim.restore(snapshot)
        self._sense(snapshot["dof_pos"], snapshot["dof_vel"])
        return self._conclude(snapshot["dof_pos"], snapshot["dof_vel"])

    def refresh(self) -> State:
        """Observe again, after `memory` or the simulation was edited."""
        return self.restore(self.snapshot())

    def believed_dof_pos(self) -> Array:
        """All positions, with the arms' as the controller sees them."""
        dof_pos = self.sim.dof_pos
        for arm in self.arms:
            dof_pos[:, arm.chain.pos_index] = arm.state.joint_pos
        return dof_pos

    def _run_substeps(self) -> None:
        for _ in range(self.substeps):
            for term, _columns in self.action_terms:
                term.apply()
            self.substep()

    def _keep_shoving(self) -> None:
        shove = self.memory.pop("shove")
        link, substeps_left = map(int, shove[0, :2])
        tools = {arm.chain.tool_link: arm.spec.tool_offset[:3] for arm in self.arms}
        self.sim.push(link, shove[:, 2:], tools.get(link))
        if substeps_left > 1:
            self.memory["shove"] = shove - np.array([0, 1, 0, 0, 0], np.float32)

    def _stream(self, purpose: int) -> list[int]:
        return [self.seed, purpose, int(self.memory["tick"][0])]

    def _sense(self, dof_pos: Array, dof_vel: Array, stepped: bool = False) -> None:
        if stepped and not self._exact:
            lag = self.scene.sim_dt
            truth = [read_arm(arm.chain, self.sim, dof_pos, dof_vel, lag) for arm in self.arms]
        else:
            truth = self.kinematics.arms(dof_pos, dof_vel, self.sim.payload)
        truth = [offset_tool(state, self.tool.offset) for state in truth]
        views = self.sensors.view(truth, self.memory, dof_pos, dof_vel, self._stream(_SENSORS))
        for arm, true_state, view in zip(self.arms, truth, views, strict=True):
            arm.truth, arm.state = true_state, view

    def _conclude(self, dof_pos: Array, dof_vel: Array, stepped: bool = False) -> State:
        task, memory = self.task, self.memory
        obs = self._observe(dof_pos, dof_vel)
        if stepped:
            memory["held"] = (memory["held"] + 1) * task.achieved(obs.privileged)
        terms = task.reward_terms(obs.privileged, self.ctrl_dt * stepped)
        nothing = np.zeros(self.num_envs, np.float32)
        fair = sum((terms[k] for k in terms if not task.rewards[k].rl_only), nothing)
        self.state = State(
            obs=obs,
            reward=sum((terms[k] for k in terms if task.rewards[k].rl_only), fair),
            reward_terms=terms,
            task_reward=fair,
            terminated=task.failed(obs.privileged),
            truncated=memory["steps"] >= task.episode_seconds / self.ctrl_dt - 1e-6,
            success=memory["held"] >= max(round(task.hold_seconds / self.ctrl_dt), 1),
        )
        return self.state

    def _observe(self, dof_pos: Array, dof_vel: Array) -> Observation:
        controller: Terms = {}
        truth: Terms = {}
        for arm in self.arms:
            seen, true = arm.observe(dof_pos)
            controller |= seen
            truth |= true
        own = believed = self.task.observe(truth, dof_pos, dof_vel)
        if self.arms[0].state is not self.arms[0].truth:
            believed = self.task.observe(truth | controller, dof_pos, dof_vel)
        truth |= own
        flatten = partial(self._flatten, self._noise.scale)
        return Observation(
            controller,
            truth,
            partial(flatten, self._stream(_POLICY), truth, controller, believed),
            partial(flatten, self._stream(_VALUE), controller, truth),
        )

    def _flatten(self, noise: float, seed: list[int], *groups: Terms) -> Array:
        """Later groups win."""
        values = reduce(dict.__or__, groups)
        values |= {f"target_lead{arm.suffix}": target_lead(values, arm.suffix) for arm in self.arms}
        return self.policy_layout.flatten(values, noise, seed)

    def _fit_remembered_actions(self) -> None:
        """Another controller may have another width."""
        if self.memory.get("action", np.empty(0)).shape[1:] != self.action_space.shape:
            zeros = np.zeros((self.num_envs, *self.action_space.shape), np.float32)
            self.memory["action"] = self.memory["previous_action"] = zeros

    def _label_terms(self) -> dict[str, Term]:
        terms = reduce(dict.__or__, (arm.terms() for arm in self.arms)) | self.task.terms
        for name, value in self.state.obs.privileged.items():
            terms.setdefault(name, Term.of([str(i) for i in range(value[0].size)]))
        return terms
