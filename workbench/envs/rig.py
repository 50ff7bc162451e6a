"""A batch of robots under control: their plant, their sensors, and the action terms. No task."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np

from motrix_workbench import plugins
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.envs.actions import CONTROLLERS, ActionTerm, CommandTerm, GripperTerm
from motrix_workbench.envs.arm import ArmHandle
from motrix_workbench.envs.avoidance import Avoidance
from motrix_workbench.envs.group import JointGroup, make_arms
from motrix_workbench.envs.memory import Memory
from motrix_workbench.envs.native import NATIVE
from motrix_workbench.envs.plant import Plant
from motrix_workbench.envs.sensing import Sensors, offset_tool
from motrix_workbench.envs.spaces import joined
from motrix_workbench.errors import InputError, unknown
from motrix_workbench.settings import Settings
from motrix_workbench.sim.kinematics import Kinematics, read_arm
from motrix_workbench.sim.scene import Scene
from motrix_workbench.sim.simulation import Simulation
from motrix_workbench.sim.strands import index_of

Controller = str | Callable[[ArmHandle], ActionTerm]
PlantMaker = Callable[[Sequence[ArmHandle]], Plant]
SENSOR_NOISE, POLICY_NOISE, VALUE_NOISE = range(1, 4)  # the random streams of a step
_DRIVES_ALONE = (ActionTerm.apply, CommandTerm.apply)


class Rig:
    """The half of an env that a task is given.

    Attributes:
        arms: A handle for each arm. The task belongs to the first.
        groups: What controllers drive: each arm, or each `JointGroup` of arms that share joints.
        objects: The free bodies, by name.
        memory: All that changes, beside the plant's state.
        plant: What is controlled. `sim` always shows its state.
        indices: (envs,). With the seed, an env's index decides its episodes.
    """

    def __init__(
        self,
        scene: Scene,
        plant: PlantMaker,
        num_envs: int,
        action: str,
        ctrl_dt: float,
        exact: bool,
    ):
        self.scene, self.num_envs, self.objects = scene, num_envs, scene.free_bodies
        self.ctrl_dt, self.substeps = ctrl_dt, round(ctrl_dt / scene.sim_dt)
        self._action, self._exact = action, exact
        self.indices = np.arange(num_envs)
        self.sim, self.kinematics = Simulation(scene, num_envs, feels=True), Kinematics(scene)
        self.memory, self.settings = Memory(num_envs), Settings(num_envs)
        self.memory.declare("steps", 0, np.int64)  # in this episode
        for name in ("tick", "seed", "resets", "episode_key"):  # tick counts on through resets
            self.memory.declare(name, 0, np.int64, restarts=False)

        homes = self.kinematics.arms(scene.home_pos[None], self.sim.dof_vel[:1])
        self.arms = make_arms(self.sim, self.memory, self.settings, ctrl_dt, homes)
        self.groups = list(dict.fromkeys(arm.group for arm in self.arms))
        self._shared = [group for group in self.groups if isinstance(group, JointGroup)]
        for term in CONTROLLERS.values():
            term(self.groups[0])  # so that all their settings exist before any swap
        self.sensors = Sensors(self.kinematics, self.memory, self.settings, ctrl_dt)
        self.tool, self.faults = self.sensors.tool, self.sensors.faults
        self.avoidance = Avoidance(self.arms)
        self.plant = plant(self.arms)
        if action == "position":
            for arm in self.arms:
                arm.solver.settings.weights = (1.0,) * 3 + (0.0,) * 3

    @property
    def controllers(self) -> Mapping[str, Callable[..., ActionTerm] | None]:
        """The built-in ones that this plant can take."""
        return self.plant.controllers

    @property
    def in_joint_space(self) -> bool:
        """Whether the action moves each joint as it likes, instead of the tool."""
        return self._terms[0].in_joint_space

    @property
    def takes_twists(self) -> bool:
        """Whether a person, or another decider that gives twists, can drive under this action."""
        return all(term.takes_twists for term in self._terms)

    def mask(self, env_ids: Sequence[int] | Array | None) -> Array:
        """(envs,) flags for the envs given by index or by mask. None gives all."""
        if env_ids is None:
            return np.ones(self.num_envs, bool)
        given, count = np.atleast_1d(env_ids), self.num_envs
        if given.dtype == bool and given.shape == (count,):
            return given.copy()
        if given.size and not (given.dtype.kind in "iu" and given.ndim == 1):
            raise InputError(f"env_ids must be indices or {count} flags, not {env_ids!r}")
        if len(outside := given[(given >= count) | (given < -count)]):
            raise InputError(f"there is no env {outside[0]} among {count}")
        chosen = np.zeros(count, bool)
        chosen[given.astype(int)] = True
        if len(given) == count > chosen.sum() and np.isin(given, (0, 1)).all():
            raise InputError(
                "env_ids is ambiguous: its zeros and ones could be indices or a mask; "
                "give a mask the type bool, or name each index once"
            )
        return chosen

    def set_controller(self, controller: Controller) -> None:
        """Swap the arms' action term between two steps. The target and the grip stay."""
        name = (
            controller if isinstance(controller, str) else getattr(controller, "__name__", "custom")
        )
        parts = self._make_terms(controller, name)
        spaces = [(term.space_of(arm), arm.suffix) for term, arm in parts]
        owners = [
            term for (term, _), (space, _) in zip(parts, spaces, strict=True) for _ in space.names
        ]
        self.controller, self._terms = name, tuple(dict.fromkeys(term for term, _ in parts))
        self.action_space, terms = joined(spaces), self._terms
        self.action_terms = [
            (term, index_of([i for i, owner in enumerate(owners) if owner is term]))
            for term in terms
        ]
        self._stock = all(type(term).apply in _DRIVES_ALONE for term in terms)
        for arm in (*self.arms, *self._shared):
            arm.command = None
        declared = self.memory.declared.get("action")
        if not declared or declared.shape != self.action_space.shape:
            for kept in ("action", "previous_action"):
                self.memory.declare(kept, np.zeros(self.action_space.shape))
        self.plant.configure(terms)

    def process(self, actions: Array) -> None:
        """The first part of a step: run the action terms, whose commands hold until the next."""
        actions, memory = self.action_space.checked(actions, self.num_envs), self.memory
        self.plant.configure(self._terms)
        self.sim.meter.clear()
        for term, columns in self.action_terms:
            term.process(actions[:, columns])
        for group in self._shared:
            group.share_out()
        memory["previous_action"], memory["action"] = memory["action"], actions

    def physics_step(self) -> None:
        """One control step of physics. Override it for fast control that is no action term."""
        drives = None  # users' own code for a substep counts on the whole batch
        if self._stock and getattr(self.substep, "__func__", None) is Rig.substep:
            drives = [t.drive for t in self._terms if isinstance(t, CommandTerm) and t.drive]
        self.plant.step(self._driven_substep, drives)

    def substep(self) -> None:
        """Advance by `sim_dt`, with the controls that are in `sim.ctrl`."""
        self.plant.substep()

    def shove(self, body: str | None, force: Array, seconds: float = 0.1) -> None:
        """Push an object, or with None the tool, in every env. `force` is (3,) N, world frame."""
        if body is not None and body not in self.objects:
            raise unknown("object", body, self.objects)
        link = self.arms[0].chain.tool_link if body is None else self.scene.link_names.index(body)
        self.plant.shove(link, force, seconds)

    def believed_dof_pos(self) -> Array:
        """All positions, with the arms' as the controller sees them."""
        dof_pos = self.sim.dof_pos
        for arm in self.arms:
            dof_pos[:, arm.chain.pos_index] = arm.state.joint_pos
        return dof_pos

    def _make_terms(self, controller: Controller, name: str) -> list[tuple[ActionTerm, ArmHandle]]:
        """In the order of the action's columns: a term, and one of the arms that it drives."""
        if controller == NATIVE and NATIVE in self.controllers:
            return [(self.plant.native_term(), self.arms[0])]
        if not self.plant.takes_torque and name not in self.controllers:
            raise unknown("controller for this env", name, self.controllers)
        build = controller
        if isinstance(build, str):
            build = plugins.resolve("controller", build, self.controllers)
        assert callable(build)
        if self._action != "twist":
            build = partial(build, action=self._action)  # type: ignore[call-arg]
        built, terms = {group: build(group) for group in self.groups}, []
        for arm in self.arms:
            if not isinstance(term := built[arm.group], ActionTerm):
                raise InputError(f"the controller {name} must be an ActionTerm")
            terms.append((term, arm))
            if arm.gripper:
                terms.append((GripperTerm(arm), arm))
        return terms

    def _driven_substep(self) -> None:
        for term in self._terms:
            term.apply()
        self.substep()

    def _keys(self, stream: int) -> Callable[[], Array]:
        """For each env's random numbers in this step. Most steps need none."""
        episode, steps = self.memory["episode_key"], self.memory["steps"]
        return lambda: episode + (4 * steps + stream)

    def _sense(self, dof_pos: Array, dof_vel: Array, stepped: bool = False) -> None:
        differs = self.plant.differs_from_model
        if stepped and not self._exact:
            lag = self.scene.sim_dt
            truth = [read_arm(arm.chain, self.sim, dof_pos, dof_vel, lag) for arm in self.arms]
        else:
            truth = self.kinematics.arms(dof_pos, dof_vel, self.sim if differs else None)
        truth = [offset_tool(state, self.tool.offset) for state in truth]
        views = self.sensors.view(truth, dof_pos, dof_vel, self._keys(SENSOR_NOISE), differs)
        for arm, true_state, view in zip(self.arms, truth, views, strict=True):
            arm.truth, arm.state = true_state, view
        for group in self._shared:
            group.gather()
            group.share_out()  # a torque limit is met only in the substeps
        self.avoidance.look(dof_pos, dof_vel)
