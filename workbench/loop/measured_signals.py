"""The plottable numbers of a measured arm beside the simulated one."""

from collections.abc import Iterator

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.diagnostics.measured import MeasuredJoints, Trace
from motrix_workbench.envs.spaces import XYZ
from motrix_workbench.loop.frames import Plot
from motrix_workbench.recording.moment import Signal

MEASURED, SIMULATED, COMMAND, MISS = "measured", "simulated", "command", "sim_minus_measured"
_THOUSANDTHS = {"rad": "mrad", "m": "mm"}


class MeasuredSignals:
    """Without `simulated`, there is only the measured arm. `jacobian` adds that arm's figures."""

    def __init__(self, joints: MeasuredJoints, *, simulated: bool, jacobian: bool):
        self._joints, self._arms = joints, joints.env.arms
        self._simulated, self._jacobian = simulated, jacobian
        self._groups = (MEASURED, SIMULATED, COMMAND) if simulated else (MEASURED,)
        self.signals = tuple(self._signals())

    def rows(self, velocity: Array, measured: Trace, simulated: Trace, command: Trace) -> Array:
        """(rows, signals). `velocity` is the measured joints'."""
        parts = [velocity]
        for trace in (measured, simulated, command)[: len(self._groups)]:
            parts += [trace.position, *trace.tools[..., :3].swapaxes(0, 1)]
        if self._simulated:
            parts.append(1000 * (simulated.position - measured.position))
            for error in simulated.tool_errors(measured).swapaxes(0, 1):
                distance, turn = np.linalg.norm(error.reshape(-1, 2, 3), axis=2).T
                parts += [1000 * error[:, :3], 1000 * distance, np.degrees(turn)]
        for jacobian in measured.jacobians if self._jacobian else ():
            known = np.isfinite(jacobian[:, 0, 0])
            values = np.full((len(jacobian), min(jacobian.shape[1:])), np.nan)
            values[known] = np.linalg.svd(jacobian[known], compute_uv=False)
            parts += [values, values[:, 0] / np.maximum(values[:, -1], 1e-9), values.prod(axis=1)]
        return np.column_stack(parts).astype(np.float32)

    def plots(self) -> tuple[Plot, ...]:
        return tuple(Plot(title, tuple(names)) for title, names in self._plots() if names)

    def _signals(self) -> Iterator[Signal]:
        """In the order of `rows`."""
        units = self._joints.units
        yield from self._of_joints(f"{MEASURED}.joint_vel", [f"{unit}/s" for unit in units])
        for group in self._groups:
            yield from self._of_joints(f"{group}.joint_pos", list(units))
            for arm in self._arms:
                yield from _vector(f"{group}.ee_pos{arm.suffix}", XYZ, "m")
        if self._simulated:
            yield from self._of_joints(f"{MISS}.joint_pos", [_THOUSANDTHS[unit] for unit in units])
            for arm in self._arms:
                yield from _vector(f"{MISS}.ee_pos{arm.suffix}", (*XYZ, "distance"), "mm")
                yield from _vector(f"{MISS}.ee_turn{arm.suffix}", ("angle",), "deg")
        for arm in self._arms if self._jacobian else ():
            numbers = tuple(str(i + 1) for i in range(min(6, len(arm.spec.joints))))
            yield from _vector(f"jacobian.singular_values{arm.suffix}", numbers, "")
            for figure in ("condition", "manipulability"):
                yield from _vector(f"jacobian.{figure}{arm.suffix}", ("value",), "")

    def _of_joints(self, term: str, units: list[str]) -> Iterator[Signal]:
        places = {name: i for arm in self._arms for i, name in enumerate(arm.spec.joints)}
        for name, unit in zip(self._joints.names, units, strict=True):
            yield Signal(f"{term}.{name}", unit, term, places.get(name))

    def _plots(self) -> Iterator[tuple[str, list[str]]]:
        def of(*terms: str) -> list[str]:
            return [signal.name for term in terms for signal in self.signals if signal.term == term]

        groups = self._groups
        yield "Joints", of(*(f"{group}.joint_pos" for group in groups))
        yield "Joints: simulated minus measured", of(f"{MISS}.joint_pos")
        for arm in self._arms:
            s, tool = arm.suffix, arm.spec.name if len(self._arms) > 1 else "Tool"
            yield tool, of(*(f"{group}.ee_pos{s}" for group in groups))
            yield f"{tool}: simulated minus measured", of(f"{MISS}.ee_pos{s}")
            yield f"{tool}: turn from the measured", of(f"{MISS}.ee_turn{s}")
            for figure in ("singular_values", "condition", "manipulability"):
                yield f"{tool}: {figure.replace('_', ' ')}", of(f"jacobian.{figure}{s}")
        yield "Measured joint speeds", of(f"{MEASURED}.joint_vel")
        for name in self._joints.names if self._simulated else ():
            yield f"Joint {name}", [f"{group}.joint_pos.{name}" for group in groups]


def _vector(term: str, labels: tuple[str, ...], unit: str) -> list[Signal]:
    return [Signal(f"{term}.{label}", unit, term) for label in labels]
