"""What an env controls. A plant takes the arms' commands, and reports the state that follows."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.envs.actions import CONTROLLERS, ActionTerm
from motrix_workbench.envs.arm import ArmHandle
from motrix_workbench.envs.drives import Drive
from motrix_workbench.errors import InputError

Snapshot = dict[str, Array]


class Plant:
    """Whatever the plant is, `sim` shows its state after each call: the env senses only that."""

    controllers: Mapping[str, Callable[..., ActionTerm] | None] = CONTROLLERS  # None is `native`
    takes_torque = True  # and so any controller that a user writes
    independent = True  # each env has its own episodes, and may have its own settings
    drive = "torque"  # how the arms' joints are driven now, in words for people

    def __init__(self, arms: Sequence[ArmHandle]):
        self.arms, self.sim, self.memory = arms, arms[0].sim, arms[0].memory

    def another(self) -> Callable[[Sequence[ArmHandle]], "Plant"]:
        """Makes a plant of the same kind, for another batch."""
        return type(self)

    def native_term(self) -> ActionTerm:
        """The term whose action goes to this plant as it is."""
        raise NotImplementedError

    def configure(self, terms: Sequence[ActionTerm]) -> None:
        """Follow the settings, and those action terms. It is called before each step."""

    @property
    def differs_from_model(self) -> bool:
        """Whether `sim` has other masses than the controller knows of."""
        return False

    def start(self, chosen: Array, dof_pos: Array) -> None:
        """Start episodes in the envs of that mask, at those positions if it can be placed."""
        raise NotImplementedError

    def step(self, substep: Callable[[], None], drives: Sequence[Drive] | None) -> None:
        """Advance by a control step.

        Args:
            substep: Has the terms set their controls, and then calls this plant's `substep`.
            drives: What sets the controls, if that is all that `substep` does.
        """
        raise NotImplementedError

    def substep(self) -> None:
        raise NotImplementedError

    def shove(self, link: int, force: Array, seconds: float) -> None:
        raise InputError("these physics run elsewhere, so nothing in them can be shoved")

    def snapshot(self) -> Snapshot:
        return self.sim.snapshot()

    def restore(self, snapshot: Snapshot) -> None:
        """Its arrays have the names and shapes of those that `snapshot` gives."""
        self.sim.restore(snapshot)

    def hold_as_found(self, chosen: Array) -> None:
        """For a plant that cannot be placed: keep the posture and grip that it has."""
        dof_pos = self.sim.dof_pos
        for arm in self.arms:
            joint_pos, opening = dof_pos[:, arm.chain.pos_index], arm.opening(dof_pos).clip(0, 1)
            found = {"posture": joint_pos, "joint_command": joint_pos, "grip_target": opening}
            for name, rows in found.items():
                arm[name] = np.where(chosen[:, None], rows, arm[name])


class MeasuredPlant(Plant):
    """A robot that moves elsewhere, such as a real one. Its owner passes on the arms' torques,
    gives each new state to `sim`, and then calls `Env.conclude_step`."""

    def __init__(self, arms: Sequence[ArmHandle]):
        super().__init__(arms)
        self.sim.configure()
        for arm in arms:
            arm.by_servos = False

    def start(self, chosen: Array, dof_pos: Array) -> None:
        self.hold_as_found(chosen)

    def step(self, substep: Callable[[], None], drives: Sequence[Drive] | None) -> None:
        raise InputError("this env follows a measured robot, so it cannot be stepped")
