"""A large batch takes all substeps for one block of worlds after another, while it is in cache."""

from collections.abc import Callable, Iterable

from motrix_workbench.envs.actions import ActionTerm, ServoTerm
from motrix_workbench.envs.arm import ArmHandle
from motrix_workbench.sim.simulation import Simulation

_BLOCKWISE = (ActionTerm.apply, ServoTerm.apply)  # they use only the simulation and the command


def suit(sim: Simulation, terms: Iterable[ActionTerm]) -> bool:
    return len(sim.blocks) > 1 and all(type(term).apply in _BLOCKWISE for term in terms)


def run(sim: Simulation, arms: list[ArmHandle], substeps: Callable[[], None]) -> None:
    """During each call, the simulation and the arms' commands are those of one block."""
    data, ctrl, commands = sim.data, sim.ctrl, {arm: arm.command for arm in arms}
    try:
        for envs, block in sim.blocks:
            sim.data, sim.ctrl = block, ctrl[envs]
            for arm, command in commands.items():
                arm.command = command and command.of(envs)
            substeps()
    finally:
        sim.data, sim.ctrl = data, ctrl
        for arm, command in commands.items():
            arm.command = command
