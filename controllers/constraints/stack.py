"""Several constraints' rows as one system, for the envs in which any is broken."""

import numpy as np

from motrix_workbench.controllers.arrays import Array, envs_with, identity, matvec, rows_of
from motrix_workbench.controllers.command import Status
from motrix_workbench.controllers.constraints.base import Constraint, Rows

Given = list[tuple[Constraint, Rows | None]]


def breaking(given: Given, velocity: Array) -> Array | None:
    """The indices of the envs in which this joint velocity breaks a row, if there are any."""
    broken = None
    for _, rows in given:
        if rows is None:
            continue
        if rows.envs is None:
            values = velocity if rows.matrix is None else matvec(rows.matrix, velocity)
        else:
            values = rows_of(velocity, rows.envs)
            values = values if rows.matrix is None else np.matvec(rows.matrix, values)
        beyond = (values < rows.low) | (values > rows.high)
        if np.count_nonzero(beyond):
            envs = envs_with(beyond)
            if broken is None:
                broken = np.zeros(len(velocity), bool)
            broken[envs if rows.envs is None else rows.envs[envs]] = True
    return None if broken is None else broken.nonzero()[0]


class Stack:
    """The first n rows bound the joints' own velocities, each by the tightest bound given.

    Every constraint has its rows even where it gave none, so that the system's shape, and with
    it an env's rounding, does not depend on what the other envs do.
    """

    def __init__(self, given: Given, envs: Array, joints: int):
        size = joints + sum(c.size for c, _ in given if not c.on_joints)
        self.matrix = np.zeros((len(envs), size, joints))
        self.matrix[:, :joints] = identity(joints)
        self.high = np.full((len(envs), size), np.inf)
        self.low = -self.high
        self.slides: list[int] = []  # the rows that the tool slides along
        self.envs, end = envs, joints
        self._parts: list[tuple[Constraint, slice, Array | float, Array | float]] = []
        for constraint, rows in given:
            part = slice(joints)
            if not constraint.on_joints:
                part = slice(end, end := end + constraint.size)
                if constraint.slides:
                    self.slides += range(part.start, part.stop)
            if rows is None or (rows.envs is not None and not len(rows.envs)):
                continue
            if rows.matrix is not None:
                self.matrix[:, part] = self._select(rows.matrix, rows.envs, 0)
            low = self._select(rows.low, rows.envs, -np.inf)
            high = self._select(rows.high, rows.envs, np.inf)
            if constraint.on_joints:
                self.low[:, part] = np.maximum(self.low[:, part], low)
                self.high[:, part] = np.minimum(self.high[:, part], high)
            else:
                self.low[:, part], self.high[:, part] = low, high
            self._parts.append((constraint, part, low, high))

    def clipped(self, velocity: Array) -> Array:
        """Exactly within the joints' own bounds, which a QP meets only to rounding."""
        joints = slice(velocity.shape[1])
        return np.minimum(np.maximum(velocity, self.low[:, joints]), self.high[:, joints])

    def report(self, force: Array, status: Status) -> None:
        """Put multipliers under their constraints' names. The last that binds is the chief."""
        for constraint, part, low, high in self._parts:
            own = force[:, part]
            if constraint.on_joints and np.count_nonzero(own):
                own = own * np.where(own > 0, low == self.low[:, part], high == self.high[:, part])
            if np.count_nonzero(own):
                binding = np.zeros((len(status.limit), constraint.size), np.float32)
                binding[self.envs], status.binding[constraint.name] = own, binding
                binds = envs_with(own)
                chief = np.abs(own).argmax(axis=1)[binds]
                status.report(self.envs[binds], constraint.limit, chief)

    def _select(self, values: Array | float, held: Array | None, otherwise: float) -> Array | float:
        """Our envs' rows of values that are given for the `held` envs, or for all."""
        if isinstance(values, float) and (held is None or values == otherwise):
            return values
        values = np.asarray(values)
        if held is None:
            return values[self.envs] if values.ndim > 1 and len(values) > 1 else values
        at = np.minimum(held.searchsorted(self.envs), len(held) - 1)
        found = (held[at] == self.envs).reshape(-1, *[1] * max(values.ndim - 1, 1))
        return np.where(found, values[at] if values.ndim > 1 else values, otherwise)
