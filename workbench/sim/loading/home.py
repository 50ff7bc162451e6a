"""The pose that a robot starts in."""

import numpy as np

from motrix_workbench.controllers import rotations
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.sim.engine import ik, mx
from motrix_workbench.sim.loading import frames
from motrix_workbench.sim.loading.contacts import height_below
from motrix_workbench.sim.loading.probe import Pair, Positions, Probe
from motrix_workbench.sim.loading.tools import Chain, approach
from motrix_workbench.sim.loading.tree import Tree

_SEEDS = 48
_ITERATIONS = 40
_MARGIN = 0.12  # of a joint's range, kept free at each end
_WELL_CONDITIONED = 0.05  # smallest singular value, with lengths in units of the reach
_DOWN = np.array([0.0, 0, -1])


def read_keyframe(tree: Tree, qpos: Array) -> dict[str, Array]:
    """Split MJCF's qpos by joint, or by link for a free body. What it leaves out is not set."""
    sizes = {}
    for root, body in tree.bodies.items():
        if body.free is not None:
            sizes[root] = 7
        sizes |= {j: 4 if tree.is_ball(j) else 1 for j in tree.joints_of(tree.subtree(root))}
    parts = dict(zip(sizes, np.split(qpos, np.cumsum(list(sizes.values()))), strict=False))
    parts = {name: part for name, part in parts.items() if len(part) == sizes[name]}
    for part in parts.values():
        if len(part) > 1:
            part[-4:] = frames.unit(np.roll(part[-4:], -1))
    return parts


def rest_positions(tree: Tree, keyframe: dict[str, Array]) -> Positions:
    """Each hinge and slider at its keyframe, or else as the file draws it, within its limits."""
    return {
        name: float(np.clip(keyframe.get(name, [joint.ref_])[0], *tree.limits(name)))
        for name, joint in tree.joints.items()
        if not tree.is_ball(name)
    }


def reach(probe: Probe, chain: Chain) -> float:
    """The length of the arm from its first hinge, with its sliders drawn out."""
    tree = probe.tree
    first = next((i for i, joint in enumerate(chain.joints) if tree.is_hinge(joint)), 0)
    tool = frames.to_parent(probe.pose(chain.link), chain.offset[:3])
    # The first link mostly lies along its hinge, where it adds nothing.
    points = [*map(probe.anchor, chain.joints[first:]), tool]
    legs = np.diff(points, axis=0)
    axis = rotations.rotate(
        probe.pose(tree.link_of[chain.joints[first]])[3:], tree.joints[chain.joints[first]].axis
    )
    legs[0] -= axis * (legs[0] @ axis)
    travel = [np.ptp(tree.limits(j)) for j in chain.joints[first:] if not tree.is_hinge(j)]
    return max(float(rotations.norm(legs).sum() + np.minimum(travel, 1).sum()), 0.05)


class PoseSearch:
    """Finds a pose with the tool in front and pointing down, far from limits and singularities."""

    def __init__(
        self, probe: Probe, chain: Chain, positions: Positions, floor: float | None
    ) -> None:
        self.probe, self.chain, self.positions = probe, chain, positions
        tree = probe.tree
        self.moved = tree.subtree(tree.link_of[chain.joints[0]])
        self.floor = height_below(probe, positions, self.moved) if floor is None else floor
        probe.place(positions)
        self.reach, self.approach = reach(probe, chain), approach(probe, chain)
        self.columns = [probe.index[joint] for joint in chain.joints]
        self.hinge = np.array([tree.is_hinge(joint) for joint in chain.joints])
        self.units = np.where(self.hinge, 1, self.reach)
        self.kinematics = ik.IkChain(
            probe.model, chain.link, tree.link_of[chain.joints[0]], chain.offset.astype(np.float32)
        )
        self.rest = np.array([positions[joint] for joint in chain.joints])
        lower, upper = np.transpose([tree.limits(joint) for joint in chain.joints])
        swing = np.where(self.hinge, 1.3 * np.pi, 0.3)
        lower, upper = (
            np.maximum(lower, self.rest - 2 * swing),
            np.minimum(upper, self.rest + 2 * swing),
        )
        margin = _MARGIN * np.minimum(upper - lower, 4)
        self.lower, self.upper = lower + margin, upper - margin
        self.neutral = np.clip(self.rest, self.lower, self.upper)

    def is_good(self, ignored: set[Pair]) -> bool:
        """Whether the given positions can stay."""
        _, jacobian = self._evaluate(self.rest[None])
        clear = not self._collisions(self.rest, ignored)
        return clear and self._conditioning(jacobian)[0] > _WELL_CONDITIONED / 2

    def best(self, ignored: set[Pair]) -> Positions:
        goals = self._goals()
        spread = np.random.default_rng(0).uniform(-2, 2, (_SEEDS, len(self.rest)))
        q = np.clip(self.neutral + spread * self.hinge, self.lower, self.upper)
        for pull in np.geomspace(0.1, 1e-4, _ITERATIONS):
            error, rows, _ = self._residual(q, goals)
            stiffness = pull * np.where(self.hinge, 1, 10)
            gradient = np.einsum("bij,bi->bj", rows, error)
            gradient += stiffness * (self.neutral - q) / self.units
            hessian = rows.swapaxes(1, 2) @ rows + np.diag(stiffness + 0.01)
            step = np.linalg.solve(hessian, gradient[..., None])[..., 0]
            q = np.clip(q + rotations.clip_norm(step, 0.5) * self.units, self.lower, self.upper)
        q = q.round(3)
        error, _, jacobian = self._residual(q, goals)
        conditioning = np.minimum(self._conditioning(jacobian) / (2 * _WELL_CONDITIONED), 1)
        heights = self._link_heights(q)
        cost = (
            3 * rotations.norm(error)[:, 0]
            - 2 * conditioning
            + 0.15 * rotations.norm((q - self.neutral) / self.units)[:, 0]
            - 3 * heights.mean(1) / self.reach  # elbow up
            + 0.3 * (np.arange(_SEEDS) % 8 > 4)  # straight ahead, if that is as good
        )
        ranked = q[np.argsort(cost.round(2), kind="stable")]
        best = next((row for row in ranked if not self._collisions(row, ignored)), None)
        if best is None:
            best = min(ranked[:8], key=lambda row: len(self._collisions(row, ignored)))
        return self._named(best)

    def _goals(self) -> Array:
        """A place for the tool for each seed: most ahead of the base, a few to the other sides."""
        probe, chain = self.probe, self.chain
        probe.place(self.positions)
        first = int(np.argmax(self.hinge))
        shoulder = probe.anchor(chain.joints[first])
        root = probe.pose(probe.tree.lineage(chain.link)[0])
        ahead = rotations.rotate(root[3:], np.array([1.0, 0, 0]))
        quarters = np.resize([0, 0, 0, 0, 0, 1, -1, 2], _SEEDS)
        angle = np.arctan2(ahead[1], ahead[0]) + quarters * np.pi / 2
        goals = shoulder + 0.45 * self.reach * np.stack(
            [np.cos(angle), np.sin(angle), 0 * angle], 1
        )
        goals[:, 2] = max(
            shoulder[2] - 0.15 * self.reach, max(self.floor, root[2]) + 0.28 * self.reach
        )
        return goals

    def _evaluate(self, q: Array) -> tuple[Array, Array]:
        """The tool's poses, and its Jacobians without units, linear rows first."""
        model = self.probe.model
        dof_pos = np.tile(self.probe.dof_pos, (len(q), 1))
        dof_pos[:, self.columns] = q
        self._data = mx.SceneData(model, batch=[len(q)])
        self._data.set_dof_pos(dof_pos, model)
        model.forward_kinematic(self._data)
        jacobian = np.roll(self.kinematics.get_end_effector_jac(self._data), 3, axis=1) * self.units
        jacobian[:, :3] /= self.reach
        return self.kinematics.get_end_effector_pose(self._data).astype(float), jacobian

    def _residual(self, q: Array, goals: Array) -> tuple[Array, Array, Array]:
        """What is left to go, its derivative with the sign reversed, and the Jacobian."""
        pose, jacobian = self._evaluate(q)
        pointing = rotations.rotate(pose[:, 3:], self.approach)
        turning = np.cross(jacobian[:, 3:], pointing[..., None], axis=1)
        weight = 0.4 if len(self.rest) > 3 else 0  # a short arm cannot choose
        error = np.hstack([(goals - pose[:, :3]) / self.reach, weight * (_DOWN - pointing)])
        return error, np.hstack([jacobian[:, :3], weight * turning]), jacobian

    def _conditioning(self, jacobian: Array) -> Array:
        rows = jacobian if len(self.rest) > 3 else jacobian[:, :3]
        return np.linalg.svd(rows, compute_uv=False)[:, -1]

    def _link_heights(self, q: Array) -> Array:
        self._evaluate(q)
        model, link_of = self.probe.model, self.probe.tree.link_of
        links = [self.probe.links[link_of[joint]].index for joint in self.chain.joints]
        return model.get_link_poses(self._data, links)[..., 2]

    def _collisions(self, row: Array, ignored: set[Pair]) -> set[Pair]:
        pairs = self.probe.overlaps(self.positions | self._named(row)) - ignored
        return {pair for pair in pairs if set(pair).intersection(self.moved)}

    def _named(self, row: Array) -> Positions:
        return dict(zip(self.chain.joints, row.tolist(), strict=True))
