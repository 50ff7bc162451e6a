"""Choosing a start pose for an arm whose file names none."""

from functools import cache
from itertools import product

import numpy as np

from motrix_workbench.controllers import rotations
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.engine import ik, msd, mx
from motrix_workbench.robots.contacts import height_below
from motrix_workbench.robots.frames import unit
from motrix_workbench.robots.inertia import weigh_lightly
from motrix_workbench.robots.probe import Pair, Positions, Probe
from motrix_workbench.robots.tools import Limb, approach, reach
from motrix_workbench.robots.tree import Tree

# Places to try for the tool: quarter turns from straight ahead, then distance and rise in reaches.
_PLACES = np.array(
    [
        *product([0], [0.45, 0.45, 0.37, 0.55], [0, 0, -0.1, 0.1]),
        *product([1, -1, 2], [0.45, 0.55], [0, -0.1]),
    ]
    * 8
)
_ITERATIONS = 30
_MARGIN = 0.12  # of a joint's range, kept free at each end
_ROOM = 0.065  # m that the tool should be able to move each way
_WELL_CONDITIONED = 0.08  # smallest singular value, with lengths in units of the reach
_SINGULAR = 0.01
_DOWN = np.array([0.0, 0, -1])
_WAYS = np.vstack([np.eye(3), -np.eye(3)])


class PoseSearch:
    """Finds a pose with the tool in front, pointing down, and with room to move every way."""

    def __init__(self, probe: Probe, limb: Limb, positions: Positions, floor: float | None) -> None:
        self.probe, self.limb, self.positions = probe, limb, positions
        tree = probe.tree
        first_link = tree.link_of[limb.joints[0]]
        self.moved = set(tree.subtree(first_link))
        self.floor = height_below(probe, positions, self.moved) if floor is None else floor
        probe.place(positions)
        self.reach, self.approach = reach(probe, limb), approach(probe, limb)
        self.hinge = np.array([tree.is_hinge(joint) for joint in limb.joints])
        self.units = np.where(self.hinge, 1, self.reach)
        self.skeleton = _skeleton(tree, limb.link)
        self._worlds = cache(lambda count: mx.SceneData(self.skeleton, batch=[count]))
        self.kinematics = ik.IkChain(self.skeleton, limb.link, first_link, limb.offset.tolist())
        self.rest = np.array([positions[joint] for joint in limb.joints])
        self.lower, self.upper = np.transpose([tree.limits(joint) for joint in limb.joints])
        self.turns = float(len(limb.joints) > 3)  # a shorter arm cannot choose where it points
        self.ahead, self.centre, self.goals = self._goals()

    def rest_will_do(self, ignored: set[Pair]) -> bool:
        """Whether the arm stands clear of singularities, limits and collisions as it is."""
        singular = self._conditioning(self._evaluate(self.rest[None])[1])[0] < _SINGULAR
        room = np.minimum(self.rest - self.lower, self.upper - self.rest) / self.units
        stuck = (room < 0.05) & (self.lower < self.upper)
        return not (singular or stuck.any() or self._collisions(self.rest, ignored))

    def best(self, ignored: set[Pair]) -> Positions:
        margin = _MARGIN * np.minimum(self.upper - self.lower, 4)
        lower, upper = self.lower + margin, self.upper - margin
        neutral = np.clip(self.rest, lower, upper)
        parked = ~self.hinge & np.isinf(upper - lower)  # a mobile base stays where it is
        lower, upper = np.where(parked, neutral, lower), np.where(parked, neutral, upper)
        spread = np.random.default_rng(0).uniform(-2.5, 2.5, (len(_PLACES), len(neutral)))
        q = np.clip(neutral + spread * self.hinge, lower, upper)
        # A quarter of the tries may point anywhere, for wrists that cannot point down.
        aim = self.turns * np.repeat([0.4, 0.4, 0.4, 0.02], len(q) // 4)[:, None]
        for pull in np.geomspace(0.1, 1e-4, _ITERATIONS):
            pose, jacobian, _ = self._evaluate(q)
            pointing = rotations.rotate(pose[:, 3:], self.approach)
            error = np.hstack([(self.goals - pose[:, :3]) / self.reach, aim * (_DOWN - pointing)])
            jacobian[:, 3:] = aim[..., None] * np.cross(
                jacobian[:, 3:], pointing[..., None], axis=1
            )
            step = self._step(
                jacobian, error, pull * np.where(self.hinge, 1, 10) + 1e3 * parked, neutral - q
            )
            q = q + step
            unwound = q - 2 * np.pi * np.round((q - neutral) / (2 * np.pi))
            q = np.where(self.hinge & (lower < unwound) & (unwound < upper), unwound, q)
            q = np.clip(q, lower, upper)

        q = q.round(3)
        pose, jacobian, links = self._evaluate(q)
        around, cramped = self._around(q, pose)
        outwards = unit((pose[:, None, :3] - links[:, :1]) * [1, 1, 0])
        beyond = rotations.dot(links - pose[:, None, :3], outwards).max(axis=(1, 2))
        heading = unit((pose[:, :3] - self.centre) * [1, 1, 0])
        cost = (
            2 * rotations.norm(self.goals - pose[:, :3])[:, 0] / self.reach
            + self.turns
            * rotations.norm(_DOWN - rotations.rotate(pose[:, 3:], self.approach))[:, 0]
            + 3 * cramped
            - 2 * np.minimum(self._conditioning(jacobian) / _WELL_CONDITIONED, 1)
            + 0.15 * rotations.norm((q - neutral) / self.units)[:, 0]
            - 6 * (links[..., 2].mean(1) - pose[:, 2] * 0.6) / self.reach  # elbow and wrist up
            + 4 * np.maximum(beyond, 0) / self.reach  # no wrist folded back
            + np.abs(_PLACES - _PLACES[0]).clip(max=0.3) @ [0, 2, 2]
            + 1.5 * (1 - heading @ self.ahead)
        )
        best, lowest = q[0], np.inf
        for i in np.argsort(cost.round(2), kind="stable"):
            if cost[i] >= lowest:
                break
            hits = [len(self._collisions(row, ignored)) for row in (q[i], *around[i])]
            if (total := cost[i] + 10 * hits[0] + 2 * any(hits) - 0.01) < lowest:
                best, lowest = q[i], total
        return self._named(best)

    def _goals(self) -> tuple[Array, Array, Array]:
        """The way that the robot faces, the point that the places lie around, and the places."""
        probe, limb = self.probe, self.limb
        shoulder = probe.anchor(limb.joints[int(np.argmax(self.hinge))])
        root = probe.pose(probe.tree.lineage(limb.link)[0])
        ahead = rotations.rotate(root[3:], np.array([1.0, 0, 0]))
        quarters, distance, rise = _PLACES.T
        angle = np.arctan2(ahead[1], ahead[0]) + quarters * np.pi / 2
        above_mount = max(self.floor, root[2]) + 0.3 * self.reach
        origin = np.append(shoulder[:2], max(shoulder[2] - 0.15 * self.reach, above_mount))
        offsets = np.column_stack([distance * np.cos(angle), distance * np.sin(angle), rise])
        return unit(offsets[0] * [1, 1, 0]), origin, origin + self.reach * offsets

    def _around(self, q: Array, pose: Array) -> tuple[Array, Array]:
        """The joints after a move each way, (tries, ways, joints), and the share that fail."""
        goal = np.repeat(pose, len(_WAYS), axis=0)
        goal[:, :3] += min(_ROOM, self.reach / 5) * np.tile(_WAYS, (len(q), 1))
        moved = np.repeat(q, len(_WAYS), axis=0)
        # Below six joints, the orientation gives way.
        weights = np.repeat([1, 1 if q.shape[1] >= 6 else 0.02], 3)
        for _ in range(6):
            now, jacobian, _ = self._evaluate(moved)
            error = rotations.pose_error(goal[:, :3], goal[:, 3:], now[:, :3], now[:, 3:])
            error[:, :3] /= self.reach
            moved = moved + self._step(jacobian * weights[:, None], error * weights)
        margin = 0.05 * self.units
        failed = (
            (np.abs(error * weights).max(axis=1) > 0.01)
            | (self._conditioning(jacobian) < _WELL_CONDITIONED / 2)
            | ((moved < self.lower + margin) | (moved > self.upper - margin)).any(axis=1)
        ).reshape(len(q), -1)
        around = np.clip(moved, self.lower, self.upper).reshape(*failed.shape, -1)
        return around, (failed.any(axis=1) + failed.mean(axis=1)) / 2

    def _step(
        self, rows: Array, error: Array, pull: Array | float = 0.0, to_neutral: Array | float = 0.0
    ) -> Array:
        """A damped least-squares step that also pulls the joints towards neutral."""
        gradient = np.einsum("bij,bi->bj", rows, error) + pull * to_neutral / self.units
        hessian = rows.swapaxes(1, 2) @ rows + np.eye(len(self.units)) * (pull + 0.002)
        step = np.linalg.solve(hessian, gradient[..., None])[..., 0]
        return rotations.clip_norm(step, 0.4) * self.units

    def _evaluate(self, q: Array) -> tuple[Array, Array, Array]:
        """The tool's poses, its Jacobians without units, and the positions of the links."""
        model, joints = self.skeleton, len(self.limb.joints)
        dof_pos = np.tile(
            [self.positions.get(str(name), 0) for name in model.joint_names], (len(q), 1)
        )
        dof_pos[:, -joints:] = q
        data = self._worlds(len(q))
        data.set_dof_pos(dof_pos, model)
        model.forward_kinematic(data)
        jacobian = np.roll(self.kinematics.get_end_effector_jac(data), 3, axis=1) * self.units
        jacobian[:, :3] /= self.reach
        links = [joint.link_index for joint in model.joints[-joints:]]
        positions = model.get_link_poses(data, links)[..., :3]
        return self.kinematics.get_end_effector_pose(data).astype(float), jacobian, positions

    def _conditioning(self, jacobian: Array) -> Array:
        rows = jacobian if self.turns else jacobian[:, :3]
        return np.linalg.svd(rows, compute_uv=False)[:, -1]

    def _collisions(self, row: Array, ignored: set[Pair]) -> set[Pair]:
        pairs = self.probe.overlaps(self.positions | self._named(row)) - ignored
        return {pair for pair in pairs if self.moved.intersection(pair)}

    def _named(self, row: Array) -> Positions:
        return dict(zip(self.limb.joints, row.tolist(), strict=True))


def _skeleton(tree: Tree, tip: str) -> mx.SceneModel:
    """A model of only the links up to one, so that a search costs the same on any robot."""
    body = msd.Body()
    outer: list[msd.Link] = []
    for name in reversed(tree.lineage(tip)):
        source, link = tree.links[name], msd.Link()
        link.name, link.joints, link.children = name, list(source.joints), outer
        link.local_translation, link.local_rotation = (
            source.local_translation,
            source.local_rotation,
        )
        weigh_lightly(link)
        outer = [link]
    body.link, world = outer[0], msd.World()
    # The engine cannot take a batch of one position each, so a spare joint comes first.
    spare = msd.Body()
    spare.link.joints = [msd.Joint()]
    spare.link.joints[0].axis = np.array([0, 0, 1], np.float32)
    weigh_lightly(spare.link)
    world.hierarchy.bodies = [spare, body]
    return msd.build(world)
