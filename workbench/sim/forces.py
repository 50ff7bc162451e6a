"""Contact forces as means over a control step.

A light contact acts on about one substep in five, so any one reads nothing or far too much.
"""

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.engine import mx
from motrix_workbench.sim.scene import CONTACTS_PER_SENSOR, Scene

_SAME_PLACE = 0.005  # m: a contact within this of another counts as the same one


class ForceMeter:
    """Its results are over the substeps since `clear`, and in the world frame."""

    def __init__(self, scene: Scene, num_worlds: int):
        self._model, self._sensors = scene.model, scene.contact_sensors
        self._sums = np.zeros((num_worlds, len(scene.link_names), 6), np.float32)
        self._substeps = 0
        self._readings: list[Array] = []  # of the first world's contact sensors

    def clear(self) -> None:
        self._sums[:], self._substeps, self._readings = 0, 0, []

    def add(self, wrenches: Array, data: mx.SceneData, worlds: slice) -> None:
        """Those worlds have taken a substep, with those wrenches on their links."""
        self._sums[worlds] += wrenches
        if not worlds.start:
            self._substeps += 1
            if self._sensors:
                self._readings.append(self._model.get_sensor_values(self._sensors, data)[0].copy())

    def on_links(self, links: list[int]) -> Array:
        """(worlds, links, 6): the net force on each, then its moment about the centre of mass."""
        return self._sums.take(links, axis=1) / np.float32(max(self._substeps, 1))

    def contacts(self) -> tuple[Array, Array]:
        """Points and forces, each (contacts, 3), of the first world."""
        rows = np.reshape(self._readings, (-1, 1 + 12 * CONTACTS_PER_SENSOR))
        found = np.arange(CONTACTS_PER_SENSOR) < rows[:, :1]
        slots = rows[:, 1:].reshape(len(rows), CONTACTS_PER_SENSOR, 4, 3)
        force, point, normal, tangent = slots[found].swapaxes(0, 1)
        axes = np.stack([normal, tangent, np.cross(normal, tangent)], axis=1)
        sensor = found.nonzero()[0] % max(len(self._sensors), 1)
        places = np.column_stack([sensor, np.round(point / _SAME_PLACE)])
        _, first, place = np.unique(places, axis=0, return_index=True, return_inverse=True)
        forces = np.zeros((len(first), 3))
        np.add.at(forces, place, np.einsum("ci,cij->cj", force, axes))
        return point[first], forces / max(self._substeps, 1)
