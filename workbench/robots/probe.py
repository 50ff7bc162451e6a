"""A scratch build of a world, to measure poses, shapes, inertias and contacts."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import product

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.engine import ik, msd, mx
from motrix_workbench.robots import frames
from motrix_workbench.robots.actuators import Actuators
from motrix_workbench.robots.mechanism import Mechanism
from motrix_workbench.robots.tree import Tree

Positions = dict[str, float]  # by hinge or slider
Pair = tuple[str, str]  # of links, in order; "" is the world

_GRID = np.array(list(product([0, 0.5, 1], repeat=3)))
_STEP = 0.002
_CLOSING_STEPS = 400


class Probe:
    def __init__(self, mechanism: Mechanism) -> None:
        self.mechanism, self.tree = mechanism, mechanism.tree
        # A step is taken only to read from it. A little armature keeps it from failing.
        self.model = self._build(dict.fromkeys(self.tree.joints, 1e-7), contacts=True)
        self.data = mx.SceneData(self.model)
        self.actuators = Actuators(self.tree.world, self.model)  # those that it had at first
        self.index = {
            joint.name: joint.dof_pos_index for joint in self.model.joints if joint.num_dof_pos == 1
        }
        self.links = {str(link.name): link for link in self.model.links}
        self.dof_pos = self.model.compute_init_dof_pos()
        self._colliders = [
            (geom, index)
            for geom in self.model.geoms
            if not geom.visual_only
            for index in self.model.low.get_collider_indices(geom.index) or []
        ]
        self._link_of = {i: str(geom.link.name) if geom.link else "" for geom, i in self._colliders}
        self._points: dict[str, Array] = {}

    def place(self, positions: Mapping[str, float]) -> None:
        for joint, value in positions.items():
            self.dof_pos[self.index[joint]] = value
        self.data.reset(self.model, self.dof_pos, self._still(), forward_kinematic=True)

    def follow(self, positions: Positions) -> Positions:
        """The positions, with followers and the passive joints of linkages where they belong."""
        positions = self.mechanism.coupled(positions)
        if not self.mechanism.passive:
            return positions
        # Lead the driven joints there from the file's pose, in which every linkage is closed.
        model, data = self._heavy
        data.reset(model, model.compute_init_dof_pos(), self._still())
        driven = self.mechanism.driven
        travel = [positions[joint] - data.dof_pos[self.index[joint]] for joint in driven]
        dof_of = dict(zip(model.joint_names, model.joint_dof_vel_indices, strict=True))
        dofs = [dof_of[joint] for joint in driven]
        for speed in (np.array(travel) / (_CLOSING_STEPS * _STEP), 0):
            for _ in range(_CLOSING_STEPS):
                velocity = data.dof_vel * 0.9
                velocity[dofs] = speed
                data.set_dof_vel(velocity)
                model.step(data)
        passive = self.mechanism.passive & self.index.keys()
        return positions | {joint: float(data.dof_pos[self.index[joint]]) for joint in passive}

    def pose(self, link: str | None) -> Array:
        if link is None:
            return frames.IDENTITY
        return self.links[link].get_pose(self.data).astype(float)

    def anchor(self, joint: str) -> Array:
        return frames.to_parent(self.pose(self.tree.link_of[joint]), self.tree.joints[joint].pos)

    def points(self, links: Iterable[str]) -> Array:
        """Points in the world that outline these links' collision shapes."""
        return np.vstack([frames.to_parent(self.pose(n), self._outline(n)) for n in links])

    def overlaps(self, positions: Mapping[str, float]) -> set[Pair]:
        self._step_at(positions)
        pairs = (
            sorted([self._link_of[c.collider_index_a], self._link_of[c.collider_index_b]])
            for c in self.data.low.get_contacts()
            if c.depth < 0
        )
        return {(a, b) for a, b in pairs}

    def dynamics(self, positions: Positions, joints: list[str]) -> tuple[Array, Array]:
        """The inertia matrix and the gravity load of consecutive joints, which end with a link."""
        self._step_at(positions)
        link_of = self.tree.link_of
        chain = ik.IkChain(self.model, link_of[joints[-1]], link_of[joints[0]])
        inertia, load = chain.get_inertia_matrix(self.data), chain.get_bias_force(self.data)
        return inertia.astype(float), load.astype(float)

    def alone(self, positions: Positions, joint: str) -> tuple[float, float]:
        """A joint's inertia and gravity load while all others stand still."""
        joints = self.tree.joints_of([self.tree.link_of[joint]])
        inertia, load = self.dynamics(positions, joints)
        index = joints.index(joint)
        return float(inertia[index, index]), float(load[index])

    @cached_property
    def _heavy(self) -> tuple[mx.SceneModel, mx.SceneData]:
        """A build whose driven joints are too heavy for anything to deflect."""
        model = self._build(dict.fromkeys(self.mechanism.driven, 1e3), contacts=False)
        return model, mx.SceneData(model)

    def _step_at(self, positions: Mapping[str, float]) -> None:
        self.place(positions)
        self.model.step(self.data)

    def _still(self) -> Array:
        return np.zeros(self.model.num_dof_vel, np.float32)

    def _build(self, armature: Mapping[str, float], *, contacts: bool) -> mx.SceneModel:
        world = self.tree.world.deepcopy()
        options = world.simulate_option
        options.timestep, options.solver_type = _STEP, msd.SolverType.PGS
        options.disable_actuators, options.disable_contacts = True, False
        if contacts:
            # Contacts are found but not solved: the solver can fail on a deep overlap.
            options.constraint_solver_iterations = 0
            options.disable_equality = options.disable_limit = options.disable_frictionloss = True
        else:
            options.disable_contacts = options.disable_gravity = True
        joints = Tree(world).joints
        for name, extra in armature.items():
            joints[name].armature += extra
        return msd.build(world)

    def _outline(self, link: str) -> Array:
        if not self._points:
            low = self.model.low
            colliders, hulls = low.colliders, low.convex_hulls
            parts = {n: [self.links[n].center_of_mass[None]] for n in self.tree.links}
            for geom, index in self._colliders:
                collider = colliders[index]
                if geom.link is None or (box := geom.get_local_aabb(self.data)) is None:
                    continue
                if geom.shape == mx.Shape.Mesh:
                    hull = np.reshape(hulls[collider.asset_index].points, (-1, 3))
                    points = hull * collider.mesh_scale
                else:
                    lower, upper = box.reshape(2, 3)
                    points = lower + _GRID * (upper - lower)
                parts[str(geom.link.name)].append(frames.to_parent(geom.local_pose, points))
            self._points = {n: np.vstack(p[1:] or p) for n, p in parts.items()}
        return self._points[link]
