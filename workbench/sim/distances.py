"""How far the arms are from themselves, each other and the scenery, in a batch of worlds."""

import mujoco
import numpy as np
from mujoco.batch import Batch

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.engine import mx
from motrix_workbench.robots.robot import Robot
from motrix_workbench.robots.visual import Visual
from motrix_workbench.sim.nearest import POINTS, Gap, Nearest
from motrix_workbench.sim.pairs import Pair, Part, watched_pairs
from motrix_workbench.sim.shapes import ROOT, SCENERY, Shapes

_AHEAD = 0.04  # s: a link looks further by this time at its greatest possible speed
_BRAKING = 8.0  # m/s²: or, if that is more, by the way in which this stops it from its likely speed
_FARTHEST = 0.5  # of the arm's reach
_NEAREST = 5  # points, that are kept even if they move away: the arm may turn about
_SOON = 0.15  # s: the others are ranked by their distance after this time
_THREADED = 128  # worlds, from which threads gain more than they cost
_VELOCITY_STAGE = int(mujoco.mjtStage.mjSTAGE_VEL)
# What a contact sensor reports of each point, and in which columns.
_FIELDS = ("FOUND", "DIST", "POS", "NORMAL", "LINVEL")
_FOUND, _DISTANCE, _POINT, _NORMAL, _SPEED, _WIDTH = 0, 1, slice(2, 5), slice(5, 8), 8, 11
_NEAREST_FIRST = 1
_EMPTY = Part(ROOT, frozenset())
_NOTHING = Pair(_EMPTY, _EMPTY, may_touch=False, room=0.0)  # it fills the places that are left over
_CROSS = np.cross(np.eye(3)[:, None], np.eye(3)).reshape(9, 3)  # a × b = (a ⊗ b) @ this, faster


class Distances:
    """Between the shapes that collide in the file, where a mesh counts as its convex hull.

    An answer depends on that world's positions and velocities alone.
    """

    def __init__(self, robot: Robot, built: mx.SceneModel, home_pos: Array):
        self.shapes = shapes = Shapes(robot)
        joints = {str(joint.name): joint for joint in built.joints}
        home = {name: home_pos[joint.dof_pos_index] for name, joint in joints.items()}
        self.pairs = watched_pairs(robot, shapes, home)
        counts = [_add_sensor(shapes.spec, pair) for pair in (*self.pairs, _NOTHING)]
        self._model = model = shapes.spec.compile()
        self._reach = max(arm.reach for arm in robot.arms)
        self._worlds, self._single = _Worlds(model, 1), mujoco.MjData(model)

        positions, velocities = [], []
        for joint in (joints[model.joint(index).name] for index in range(model.njnt)):
            is_ball = shapes.tree.is_ball(str(joint.name))
            positions += [joint.dof_pos_index + i for i in ([3, 0, 1, 2] if is_ball else [0])]
            velocities += [joint.dof_vel_index + i for i in ([0, 1, 2] if is_ball else [0])]
        self._positions, self.dofs = np.array(positions), np.array(velocities)

        moves = _moves(model)
        self._levers = _greatest_levers(model) * moves.T
        self._braking_ways = self._levers**2 / (2 * _BRAKING)
        # For each of the sensors' points: its pair, and +1 or -1 where a dof moves one side alone.
        self._pair_of = np.repeat([*range(len(self.pairs)), -1], counts)
        of_points = [(*self.pairs, _NOTHING)[pair] for pair in self._pair_of]
        first = moves[[model.body(pair.first.root).id for pair in of_points]]
        self._sides = moves[[model.body(pair.second.root).id for pair in of_points]] - first
        kept_apart = np.array([not pair.may_touch for pair in of_points])
        self._arms = []
        for arm in robot.arms:
            dofs = [model.joint(name).dofadr[0] for name in arm.joints + arm.passive_joints]
            sides = self._sides[:, dofs]
            own = np.flatnonzero(sides.any(axis=1))
            own = np.append(own, [len(sides) - 1] * max(POINTS - len(own), 1))
            self._arms.append(
                (own, own[kept_apart[own]], np.sign(sides.sum(axis=1, keepdims=True)))
            )

    def nearest(self, dof_pos: Array, dof_vel: Array, sight: float | Array) -> list[Nearest]:
        """For each arm, given the engine's positions and velocities.

        Args:
            sight: m, one number or one for each env. Pairs this close are always found, and
                links that move look further.
        """
        if len(dof_pos) != len(self._worlds.qpos):
            self._worlds = _Worlds(self._model, len(dof_pos))
        worlds, sight = self._worlds, np.asarray(sight).reshape(-1, 1)
        worlds.qpos[:] = dof_pos.take(self._positions, axis=1)
        worlds.qvel[:] = dof_vel.take(self.dofs, axis=1)
        # Two shapes are found within the sum of their sights.
        further = np.maximum(
            _AHEAD * np.vecmat(np.abs(worlds.qvel), self._levers),
            np.vecmat(np.square(worlds.qvel), self._braking_ways),
        )
        worlds.body_sight[:] = sight / 2 + np.minimum(further, _FARTHEST * self._reach)
        worlds.geom_sight[:] = worlds.body_sight.take(self._model.geom_bodyid, axis=1)
        worlds.batch.forward(stage=_VELOCITY_STAGE)
        found = worlds.points
        distance = np.where(found[..., _FOUND] > 0, found[..., _DISTANCE], np.inf)
        soon = distance + _SOON * found[..., _SPEED]
        return [self._of_arm(*arm, distance, soon, sight) for arm in self._arms]

    def gaps(self, dof_pos: Array, within: float) -> list[Gap]:
        """All watched shapes of one world that are that close, the nearest first."""
        model, data = self._model, self._single
        model.geom_gap[:] = model.body_margin[:] = within / 2
        data.qpos = dof_pos[self._positions]
        mujoco.mj_kinematics(model, data)
        mujoco.mj_collision(model, data)
        gaps = []
        for contact in sorted(data.contact, key=lambda contact: contact.dist):
            geoms, half = contact.geom, contact.dist / 2 * contact.frame[:3]
            ends = np.array([contact.pos - half, contact.pos + half])
            depths = [len(self.shapes.tree.chain(self._visual(geom).link)) for geom in geoms]
            if depths[0] < depths[1]:
                geoms, ends = geoms[::-1], ends[::-1]
            first, second = (_name(self._visual(geom)) for geom in geoms)
            gaps.append(Gap(first, second, contact.dist, ends))
        return gaps

    def _visual(self, geom: int) -> Visual:
        return self.shapes.visuals[int(self._model.geom(geom).name)]

    def _of_arm(
        self, own: Array, kept_apart: Array, side: Array, distance: Array, soon: Array, sight: Array
    ) -> Nearest:
        worlds = self._worlds
        now = distance.take(own, axis=1)
        is_near = now < np.sort(now, axis=1)[:, _NEAREST, None]
        chosen = own.take(np.where(is_near, now - 10, soon.take(own, axis=1)).argsort()[:, :POINTS])
        places = chosen + worlds.first_points  # `take` is far quicker than indexing
        found = worlds.points.reshape(-1, _WIDTH).take(places, axis=0)
        point, normal = found[..., _POINT], found[..., _NORMAL]
        lever = point - worlds.centre
        moment = (lever[..., None] * normal[..., None, :]).reshape(*chosen.shape, 9) @ _CROSS
        rows = np.concatenate([moment, normal], axis=2) @ worlds.motions
        rows *= self._sides.take(chosen, axis=0)
        least = distance.take(kept_apart, axis=1).min(axis=1, keepdims=True)
        return Nearest(
            distance=distance.take(places),
            speed=found[..., _SPEED],
            point=point,
            normal=normal * side.take(chosen, axis=0),
            rows=rows,
            pair=self._pair_of.take(chosen),
            clearance=np.minimum(least, sight, dtype=np.float32),
        )


class _Worlds:
    """MuJoCo's batch, and live views of its inputs and outputs."""

    def __init__(self, model: mujoco.MjModel, count: int):
        self.batch = batch = Batch(model, count, nthread=0 if count >= _THREADED else 1)
        self.qpos, self.qvel = batch.bind("qpos"), batch.bind("qvel")
        self.geom_sight, self.body_sight = batch.expand("geom_gap"), batch.expand("body_margin")
        self.points = batch.bind("sensordata").reshape(count, -1, _WIDTH)
        self.first_points = np.arange(count)[:, None] * self.points.shape[1]
        # Each dof's twist, angular first, about the centre.
        self.motions = batch.bind("cdof").swapaxes(1, 2)
        self.centre = batch.bind("subtree_com")[:, model.body(ROOT).id, None]


def _add_sensor(spec: mujoco.MjSpec, pair: Pair) -> int:
    """Returns how many points it keeps: a link can lie along another, or between two boards."""
    points = 8 if pair.second.root == SCENERY else 2
    fields = sum(1 << int(getattr(mujoco.mjtConDataField, f"mjCONDATA_{f}")) for f in _FIELDS)
    sensor = spec.add_sensor(type=mujoco.mjtSensor.mjSENS_CONTACT)
    sensor.intprm = [fields, _NEAREST_FIRST, points]
    sensor.objname, sensor.refname = pair.first.root, pair.second.root
    sensor.objtype, sensor.reftype = (
        mujoco.mjtObj.mjOBJ_XBODY if part.is_subtree else mujoco.mjtObj.mjOBJ_BODY
        for part in (pair.first, pair.second)
    )
    return points


def _moves(model: mujoco.MjModel) -> Array:
    """(bodies, dofs): 1 where the dof moves the body."""
    moves = np.zeros((model.nbody, model.nv))
    moves[model.dof_bodyid, np.arange(model.nv)] = 1
    for body in range(1, model.nbody):
        moves[body] += moves[model.body_parentid[body]]
    return moves


def _greatest_levers(model: mujoco.MjModel) -> Array:
    """(dofs, bodies): about the greatest speed of a body's shapes, at the dof's unit speed."""
    size, along = np.zeros(model.nbody), np.linalg.norm(model.body_pos, axis=1)
    radii = np.linalg.norm(model.geom_pos, axis=1) + model.geom_rbound
    np.maximum.at(size, model.geom_bodyid, radii)
    for body in range(1, model.nbody):
        along[body] += along[model.body_parentid[body]]
    slides = model.jnt_type[model.dof_jntid] == mujoco.mjtJoint.mjJNT_SLIDE
    return np.where(slides[:, None], 1, along + size - along[model.dof_bodyid, None])


def _name(visual: Visual) -> str:
    unnamed = "the floor" if visual.shape == "plane" else "the scenery"
    return visual.link or visual.name or unnamed
