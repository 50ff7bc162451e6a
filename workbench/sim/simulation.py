"""A batch of worlds that step together."""

from collections.abc import Sequence

import numpy as np

from motrix_workbench.controllers import rotations
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.engine import failures_as, mx
from motrix_workbench.errors import SimulationError
from motrix_workbench.sim.scene import CONTACTS_PER_SENSOR, GROUND, Chain, Scene

_MAX_SPEED = 1e3  # m/s or rad/s: nothing real is this fast
_BLOCK = 512  # worlds that fit in the processor's cache, and still keep the engine's threads busy


def engine_array(x: Array) -> Array:
    """The engine silently scrambles an array in any other memory order."""
    return np.ascontiguousarray(x, np.float32)


class Simulation:
    """Positions, velocities and `ctrl` are the whole state: the same three step the same way."""

    def __init__(self, scene: Scene, num_worlds: int):
        self.scene, self.num_worlds = scene, num_worlds
        self.ctrl = np.tile(scene.home_ctrl, (num_worlds, 1))  # applied at each step
        self.payload = 0.0  # kg at each tool point; it takes effect at the next `set_state`
        self._model = scene.model
        self._borrow_worlds()
        self.set_state(scene.home_pos)

    @property
    def dof_pos(self) -> Array:
        """A copy, (worlds, positions)."""
        return self.data.dof_pos

    @property
    def dof_vel(self) -> Array:
        return self.data.dof_vel

    def set_state(self, dof_pos: Array, dof_vel: Array | None = None) -> None:
        """A single row goes to all worlds."""
        if not self._loan.alive:
            self._borrow_worlds()
        if dof_vel is None:
            dof_vel = np.zeros(self._model.num_dof_vel)
        pos, vel = (engine_array(x[0] if x.shape[:-1] == (1,) else x) for x in (dof_pos, dof_vel))
        self.data.reset(self._model, pos, vel)
        if self.payload:
            for chain in self.scene.chains:
                self._add_payload(chain)

    def snapshot(self) -> dict[str, Array]:
        return {"dof_pos": self.dof_pos, "dof_vel": self.dof_vel, "ctrl": self.ctrl.copy()}

    def restore(self, snapshot: dict[str, Array]) -> None:
        self.set_state(snapshot["dof_pos"], snapshot["dof_vel"])
        self.ctrl[:] = snapshot["ctrl"]

    def step(self) -> None:
        try:
            self.data.actuator_ctrls = self.ctrl
            self._model.step(self.data)
        except BaseException:  # entering the context only now keeps it off the hot path
            self._loan.detach()  # after some panics the engine's data never works again
            with failures_as(SimulationError, "the simulation diverged"):
                raise

    def follow(self, dof_pos: Array, dof_vel: Array) -> None:
        """Take a state from elsewhere. A step that is then undone finds its contacts."""
        self.set_state(dof_pos, dof_vel)
        self.step()
        self.data.set_dof_pos(engine_array(dof_pos), self._model)
        self.data.set_dof_vel(engine_array(dof_vel))

    def check(self, dof_vel: Array) -> None:
        """The engine often carries on with NaN, or at absurd speeds, in silence."""
        sane = np.abs(dof_vel) < _MAX_SPEED
        if not sane.all():
            dof = int(np.argmin(sane.all(axis=0)))
            owners = {j.dof_vel_index: j.name for j in self._model.joints}
            owners |= {body.vel_index.start: name for name, body in self.scene.free_bodies.items()}
            culprit = owners[max(start for start in owners if start <= dof)]
            raise SimulationError(f"the simulation diverged: {culprit} moves impossibly fast")

    def push(self, link: int, force: Array, point: Array | None = None) -> None:
        """Apply a world-frame force for one step, at a point of the link or its centre of mass."""
        at = None if point is None else engine_array(np.tile(point, (self.num_worlds, 1)))
        self._model.forward_kinematic(self.data)
        rotation = self._model.links[link].get_rotation(self.data)
        local = rotations.rotate(rotations.conjugate(rotation), force)
        self._model.links[link].add_external_force(self.data, engine_array(local), at, True)

    def link_poses(self) -> Array:
        """(worlds, links, 7), for the present positions."""
        self._model.forward_kinematic(self.data)
        return self._model.get_link_poses(self.data)

    def contact_forces(self, links: Sequence[int]) -> Array:
        """The net force on each link in the last step, (worlds, links, 3)."""
        return self._model.get_link_net_contact_forces(self.data, links)[..., :3]

    def touching(self, link: int) -> list[str]:
        """What a link of the first world touched in the last step, by name."""
        geoms, names = self._model.geoms, []
        pairs = [
            (a.index, b.index)
            for a in self._model.links[link].geoms
            for b in geoms
            if a.index != b.index
        ]
        if not pairs:
            return []
        colliding = self._model.get_contact_query(self.data).is_colliding(
            np.array(pairs, np.uint32)
        )
        for index in np.flatnonzero(colliding[0]):
            geom = geoms[pairs[index][1]]
            owner = geom.link.name if geom.link else GROUND
            names.append((geom.name or "the floor") if owner == GROUND else str(owner))
        return list(dict.fromkeys(names))

    def contacts(self) -> tuple[Array, Array]:
        """Points and forces, each (contacts, 3), of the first world's last step."""
        sensors = self.scene.contact_sensors
        values = self._model.get_sensor_values(sensors, self.data)[0] if sensors else np.empty(0)
        rows = values.reshape(len(sensors), 1 + 12 * CONTACTS_PER_SENSOR)
        found = np.arange(CONTACTS_PER_SENSOR) < rows[:, :1]
        slots = rows[:, 1:].reshape(len(sensors), CONTACTS_PER_SENSOR, 4, 3)
        force, point, normal, tangent = slots[found].swapaxes(0, 1)
        axes = np.stack([normal, tangent, np.cross(normal, tangent)], axis=1)
        return point, np.einsum("ci,cij->cj", force, axes)

    def _borrow_worlds(self) -> None:
        self.data, self._loan = self.scene.worlds.lend(self.num_worlds, self)
        self.blocks = [
            (slice(rows[0], rows[-1] + 1), self.data[mx.DisjointIndices(rows.tolist())])
            for rows in np.array_split(np.arange(self.num_worlds), -(-self.num_worlds // _BLOCK))
        ]

    def _add_payload(self, chain: Chain) -> None:
        link, point = self._model.links[chain.tool_link], chain.arm.tool_offset[:3]
        mass, centre = link.mass + self.payload, np.array(link.center_of_mass)
        lever = point - centre
        gained = (
            link.mass * self.payload / mass * (lever @ lever * np.eye(3) - np.outer(lever, lever))
        )
        inertia = (
            link.get_inertia_override(self.data) + gained[(0, 1, 2, 0, 0, 1), (0, 1, 2, 1, 2, 2)]
        )
        centre = centre + lever * self.payload / mass
        link.set_mass_override(self.data, np.full(self.num_worlds, mass, np.float32))
        link.set_center_of_mass_override(
            self.data, engine_array(np.tile(centre, (self.num_worlds, 1)))
        )
        link.set_inertia_override(self.data, engine_array(inertia))
