"""A batch of worlds that step together."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from motrix_workbench.controllers import rotations
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.engine import failures_as, mx
from motrix_workbench.errors import SimulationError
from motrix_workbench.sim.forces import ForceMeter
from motrix_workbench.sim.joints import JointPhysics
from motrix_workbench.sim.scene import GROUND, Chain, Scene

_MAX_SPEED = 1e3  # m/s or rad/s: nothing real is this fast
_BLOCK = 512  # worlds that fit in the processor's cache, and still keep the engine's threads busy


def engine_array(x: Array) -> Array:
    """The engine silently scrambles an array in any other memory order."""
    return np.ascontiguousarray(x, np.float32)


class Worlds:
    """A simulation's worlds, or a block of them, as code that runs at each substep uses them."""

    def __init__(self, scene: Scene, data: mx.SceneData, ctrl: Array, envs: slice = slice(None)):
        self.scene, self.data, self.envs = scene, data, envs
        self.ctrl = ctrl  # (worlds, actuators), applied at each step

    @property
    def dof_pos(self) -> Array:
        """A copy, (worlds, positions)."""
        return self.data.dof_pos

    @property
    def dof_vel(self) -> Array:
        """A copy, (worlds, velocities)."""
        return self.data.dof_vel

    def substep_forces(self) -> Array:
        """The net contact wrench on each link in the last substep, (worlds, links, 6)."""
        return self.scene.model.get_link_net_contact_forces(self.data)


class Block(Worlds):
    """Worlds that take all substeps of a control step in a row, with nothing else touching them.

    Each call to the engine is slow, so one call after a substep reads all that the next one needs.
    """

    def __init__(self, scene: Scene, data: mx.SceneData, ctrl: Array, envs: slice):
        super().__init__(scene, data, ctrl, envs)
        self._reading, self.is_read = scene.after_substep.allocate(data), False
        self._forces, self._dof_vel = self._reading["forces"], self._reading["dof_vel"]

    @property
    def dof_vel(self) -> Array:
        return self._dof_vel if self.is_read else self.data.dof_vel

    def substep_forces(self) -> Array:
        self._reading.execute(self.data)
        self.is_read = True
        return self._forces


class Simulation(Worlds):
    """Positions, velocities and `ctrl` are the whole state: the same three step the same way.

    Until `configure` says otherwise, the arms take torques, at `ctrl[:, chain.motors]`.
    Contact forces are measured only if it `feels`.
    """

    def __init__(self, scene: Scene, num_worlds: int, feels: bool = False):
        self.meter, self._feels = ForceMeter(scene, num_worlds if feels else 0), feels
        self.scene, self.num_worlds, self.envs = scene, num_worlds, slice(None)
        self.ctrl = np.tile(scene.home_ctrl, (num_worlds, 1))
        self._model = scene.model
        self._borrow_worlds()
        self.configure()
        self.set_state(scene.home_pos)

    @cached_property
    def blocks(self) -> list[Block]:
        """The worlds, in parts that fit the processor's cache."""
        blocks = []
        for rows in np.array_split(np.arange(self.num_worlds), -(-self.num_worlds // _BLOCK)):
            envs, data = slice(rows[0], rows[-1] + 1), self.data
            if len(rows) < self.num_worlds:
                data = data[mx.DisjointIndices(rows.tolist())]
            blocks.append(Block(self.scene, data, self.ctrl[envs], envs))
        return blocks

    def configure(
        self,
        physics: JointPhysics | None = None,
        payload: float | Array = 0.0,
        off: frozenset[int] | None = None,
    ) -> None:
        """Change the model for these worlds alone.

        Args:
            physics: Of `scene.joints`. The default is the file's.
            payload: kg at each tool point: one number, or (worlds,).
            off: The file's actuators that exert nothing. The default is those of the arms' joints.
        """
        joints = self.scene.joints
        self.physics, self.payload = physics or joints.nominal, payload
        self._off = joints.own(joints.names) if off is None else off
        self.laws = joints.laws(self.physics, self._off)
        self.relimited = bool((self.physics.force_limit != joints.nominal.force_limit).any())
        self.ctrl[:, joints.dampers] = 0
        self.data.reset(self._model, self.dof_pos, self.dof_vel)  # which drops earlier changes
        joints.write(self.data, self.physics, self.laws)
        if np.any(payload):
            for chain in self.scene.chains:
                self._add_payload(chain)

    def set_state(self, dof_pos: Array, dof_vel: Array | None = None) -> None:
        """A single row goes to all worlds."""
        if not self._loan.alive:
            self._borrow_worlds()
            self.configure(self.physics, self.payload, self._off)
        if dof_vel is None:
            dof_vel = np.zeros(self._model.num_dof_vel)
        pos, vel = (engine_array(x[0] if x.shape[:-1] == (1,) else x) for x in (dof_pos, dof_vel))
        self.data.reset(self._model, pos, vel, reset_overrides=False)
        self._applied = self.ctrl  # in the last step; a delay makes them differ
        self.meter.clear()

    def snapshot(self) -> dict[str, Array]:
        return {"dof_pos": self.dof_pos, "dof_vel": self.dof_vel, "ctrl": self.ctrl.copy()}

    def restore(self, snapshot: dict[str, Array]) -> None:
        self.set_state(snapshot["dof_pos"], snapshot["dof_vel"])
        self.ctrl[:] = snapshot["ctrl"]

    def step(self, block: Worlds | None = None) -> None:
        """Advance all worlds, or one of `blocks`, by `sim_dt`, with the controls that it has."""
        worlds = block or self
        self._applied = worlds.ctrl if worlds.data is self.data else self.ctrl
        if self.relimited:
            self._keep_force_limits(worlds)
        worlds.data.actuator_ctrls = worlds.ctrl
        self._advance(worlds.data)
        if self._feels:
            self.meter.add(worlds.substep_forces(), worlds.data, worlds.envs)

    def compute_dynamics(self) -> None:
        """The engine computes inertia and bias only in a step, for the state that it steps from.
        This takes the cheapest step, and leaves the worlds in a state that means nothing."""
        options = self._model.options
        before = options.disable_contacts, options.max_iterations
        options.disable_contacts, options.max_iterations = True, 1
        try:
            self._advance(self.data)
        finally:
            options.disable_contacts, options.max_iterations = before

    def actuator_torques(self, dof_pos: Array, dof_vel: Array) -> Array:
        """On every degree of freedom, (worlds, velocities), in the step that led to that state."""
        forces = self._forces(self._applied, dof_pos, dof_vel, slice(None), self.scene.sim_dt)
        low, high = self.laws.force_range
        forces = np.minimum(np.maximum(forces, low), high)
        forces[:, self.scene.joints.dampers] = 0  # what they add is in these limits already
        return forces @ self.laws.moments.T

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
        """The mean net force on each link in the last control step, (worlds, links, 3)."""
        return self.meter.on_links(list(links))[..., :3]

    def centres_of_mass(self, links: list[int]) -> Array:
        """(worlds, links, 3), as the last substep had them."""
        poses = self._model.get_link_poses(self.data, links)
        centres = np.array([self._model.links[link].center_of_mass for link in links], np.float32)
        return poses[..., :3] + rotations.rotate(poses[..., 3:], centres)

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
        """Points and mean forces, each (contacts, 3), of the first world's last control step."""
        return self.meter.contacts()

    def _advance(self, data: mx.SceneData) -> None:
        try:
            self._model.step_n(data, 1)  # for one world, `step` takes twice as long
        except BaseException:  # entering the context only now keeps it off the hot path
            self._loan.detach()  # after some panics the engine's data never works again
            with failures_as(SimulationError, "the simulation diverged"):
                raise

    def _borrow_worlds(self) -> None:
        self.data, self._loan = self.scene.worlds.lend(self.num_worlds, self)
        self.data.reset(self._model)
        self._at_limit = np.zeros(self.ctrl.shape, bool)
        vars(self).pop("blocks", None)

    def _forces(
        self, ctrl: Array, dof_pos: Array, dof_vel: Array, envs: slice, ago: float = 0.0
    ) -> Array:
        """Of each actuator, before its limit. The engine takes the stiffness at a step's start."""
        laws = self.laws
        parts = (laws.gain, laws.offset, laws.stiffness, laws.damping)
        gain, offset, stiffness, damping = (x if x.ndim == 1 else x[envs] for x in parts)
        speed = dof_vel @ laws.moments
        ctrl = np.minimum(np.maximum(ctrl, laws.ctrl_range[0]), laws.ctrl_range[1])
        return (
            gain * ctrl
            + offset
            - stiffness * (laws.length(dof_pos) - ago * speed)
            - damping * speed
        )

    def _keep_force_limits(self, worlds: Worlds) -> None:
        """The engine knows only the file's limits, so each joint's damper adds the difference."""
        joints, laws, envs, dof_vel = self.scene.joints, self.laws, worlds.envs, worlds.dof_vel
        forces = self._forces(worlds.ctrl, worlds.dof_pos, dof_vel, envs)
        limits, damping = laws.force_range, laws.damping
        if damping.ndim == 2:
            limits, damping = limits[:, envs], damping[envs]
        wanted = forces.clip(*limits)
        # The engine damps implicitly. In a servo that is at its limit, that would act as inertia.
        lost = damping * (wanted != forces)
        # Each override is a slow call, so only servos that are or just were at a limit get one.
        servos = joints.drivers[joints.nominal.servo_stiffness > 0]
        before, self._at_limit[envs] = self._at_limit[envs].any(axis=0), lost != 0
        for index in servos[(before | lost.any(axis=0))[servos]]:
            kept = engine_array((damping - lost)[:, index])
            self._model.actuators[index].set_damping_override(worlds.data, kept)
        given = (forces + lost * (dof_vel @ laws.moments)).clip(*joints.actuators.force_range)
        torque = (wanted - given) @ laws.moments.T
        worlds.ctrl[:, joints.dampers] = torque @ laws.moments[:, joints.dampers]

    def _add_payload(self, chain: Chain) -> None:
        link, point = self._model.links[chain.tool_link], chain.arm.tool_offset[:3]
        payload = np.broadcast_to(self.payload, self.num_worlds)[:, None]
        mass, centre = link.mass + payload, np.array(link.center_of_mass)
        lever, share = point - centre, payload / np.maximum(mass, 1e-12)
        shifted = lever @ lever * np.eye(3) - np.outer(lever, lever)
        gained = link.mass * share * shifted[(0, 1, 2, 0, 0, 1), (0, 1, 2, 1, 2, 2)]
        inertia = link.get_inertia_override(self.data) + gained
        link.set_mass_override(self.data, engine_array(mass[:, 0]))
        link.set_center_of_mass_override(self.data, engine_array(centre + lever * share))
        link.set_inertia_override(self.data, engine_array(inertia))
