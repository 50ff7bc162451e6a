"""The order of the search: at a long time step, and at the real one only if the logs can tell."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.diagnostics.fitting.search import Point, Search
from motrix_workbench.diagnostics.fitting.segments import SIM_DT, Segments
from motrix_workbench.diagnostics.fitting.uncertainty import Uncertainty
from motrix_workbench.diagnostics.fitting.unknowns import Unknowns
from motrix_workbench.diagnostics.fitting.valley import Valley
from motrix_workbench.diagnostics.following import scene_for_logs
from motrix_workbench.diagnostics.log import Log
from motrix_workbench.errors import SimulationError
from motrix_workbench.robots.robot import Robot
from motrix_workbench.robots.tree import Tree
from motrix_workbench.sim.scene import Scene

FIRM = 0.999  # the impedance of friction that holds a joint still; MJCF's own 0.9 lets it creep
_CLEARLY = 0.15  # the share of the squared errors by which one model is clearly the better
_HARDLY = 0.02  # and by which it is hardly worse
_ROUGH_DTS = (0.01, 0.005)  # s; the longest that is stable is taken
_TRUSTED = 16  # times its own squared error: a long step cannot fit errors that are smaller
_FEW = 5  # a quick look takes one segment in so many
_WILD = 100.0  # rad/s or m/s


class Stages:
    """Searches for the `sought` unknowns; `joints` and `moved` are as for `Search`.

    Attributes:
        firm: The joints' friction needs the impedance `FIRM`.
        valley: Of the joints whose strength was tried, if any was.
    """

    def __init__(
        self,
        robot: Robot,
        parts: Sequence[Log],
        unknowns: Unknowns,
        sought: Array,
        joints: Sequence[str],
        moved: Sequence[str],
        stepped: Callable[[], None],
    ):
        self._robot, self._parts, self._unknowns, self._sought = robot, parts, unknowns, sought
        self._joints, self._moved, self._stepped = joints, moved, stepped
        self._free = sought & ~unknowns.doubts
        self.firm = True  # at first, since friction that creeps can pass for damping
        self._abrupt = False
        self.valley: Valley | None = None

    def best(self) -> Point:
        point, enough = self._roughly()
        return self._with_its_friction(point) if enough else self._finely(point)

    def plainer(self, point: Point, uncertainty: Uncertainty) -> tuple[Array, Array]:
        """Coordinates that keep the file's values where they can, and which those are."""
        if not (kept := uncertainty.needless()).any():
            return point.coordinates, kept
        self._free = self._free & ~kept & (self._unknowns.kinds != "delay")
        plainer = self._descend(point.search.point(uncertainty.without(kept, self._free)), steps=2)
        before, after = ((each.errors**2).sum(axis=(0, 1)) for each in (point, plainer))
        worse = ~(after < (before + point.search.floor) * (1 + _HARDLY))
        mattered = np.where(self._unknowns.joints == "", worse.any(), worse @ point.search.owned)
        return np.where(mattered, point.coordinates, plainer.coordinates), kept & ~mattered

    def _roughly(self) -> tuple[Point, bool]:
        """The best at a long time step, and whether that step's own error is lost in the logs'."""
        sim_dt = next(filter(self._is_stable, _ROUGH_DTS), SIM_DT)
        quick = self._search(sim_dt, _FEW)
        point = self._descend(self._search(sim_dt).point(quick.scan()), steps=2)
        if sim_dt == SIM_DT:
            return point, False
        rough, fine = (x.point(point.coordinates) for x in (quick, self._search(SIM_DT, _FEW)))
        own = ((rough.errors - fine.errors) ** 2).sum(axis=(0, 1)) / quick.samples.clip(1)

        def too_rough(at: Point) -> bool:
            shares = own * at.search.samples / at.squares
            return not np.median(shares[np.isin(self._joints, self._moved)]) < 1 / _TRUSTED

        if not too_rough(point):
            point = self._descend(point, steps=10, until=too_rough)
        return point, not too_rough(point)

    def _finely(self, rough: Point) -> Point:
        unknowns = self._unknowns
        # A servo's share of damping would make up for any error at the force limit, so it waits.
        shares = self._sought & (unknowns.kinds == "servo_share")
        self.firm, self._free = False, self._sought & ~shares & (unknowns.kinds != "limit_inertia")
        # The long step hid the rotors, and a servo without one chatters.
        values = unknowns.values(np.where(shares, 0, rough.coordinates))
        values = np.maximum(values, 2 * unknowns.inertia_of_step(values, SIM_DT) * self._sought)
        start = self._search(SIM_DT, _FEW).nearer_the_file(unknowns.coordinates(values))
        point = self._descend(self._search(SIM_DT).point(start), steps=5)
        self._free |= shares & Uncertainty(point, self._sought).pinned
        point = self._with_its_limits(self._descend(point, steps=5))
        point = self._with_its_friction(point)

        faint = Uncertainty(point, self._sought).faint & np.isin(unknowns.joints, self._moved)
        if faint.any():
            self.valley = Valley(point, self._free, faint, self._stepped)
            point = _better(point, self._descend(point.search.point(self.valley.best), steps=6))
        return point

    def _with_its_limits(self, point: Point) -> Point:
        """Logs from another simulator may have abrupt force limits, which would bend the values."""
        self._abrupt = True
        other = self._descend(self._search(SIM_DT).point(point.coordinates), steps=8)
        self._abrupt = _better(point, other) is other
        return other if self._abrupt else point

    def _with_its_friction(self, point: Point) -> Point:
        """Firm friction if that is clearly the better, or else the file's."""
        doubts, was_firm = self._unknowns.doubts, self.firm
        plain = replace(point, coordinates=point.coordinates * ~doubts) if point.doubted else point
        self.firm = not was_firm
        other = self._search(point.search.segments.scene.sim_dt).point(plain.coordinates)
        firm, stated = (
            each.search.outlook(each, self._free & ~doubts, point.independent)
            for each in ((plain, other) if was_firm else (other, plain))
        )
        self.firm = bool(firm < stated - _CLEARLY * point.independent.sum())
        return point if self.firm == was_firm else self._descend(other, steps=8)

    def _descend(
        self, point: Point, steps: int, until: Callable[[Point], bool] = lambda _: False
    ) -> Point:
        for following in islice(point.search.descent(point, self._free), steps):
            self._stepped()
            if until(point := following):
                break
        return point

    def _search(self, sim_dt: float, every: int = 1) -> Search:
        scene = fitting_scene(self._robot, sim_dt, self._joints if self.firm else ())
        segments = Segments(scene, self._parts[::every], self._abrupt)
        return Search(segments, self._unknowns, self._joints, self._moved)

    def _is_stable(self, sim_dt: float) -> bool:
        with suppress(SimulationError):
            as_stated = self._search(sim_dt, _FEW).point(np.zeros(len(self._sought)))
            return bool((np.abs(as_stated.dof_vel) < _WILD).all())
        return False


def _better(point: Point, other: Point) -> Point:
    return other if other.cost(point.independent) < point.cost(point.independent) else point


def fitting_scene(robot: Robot, sim_dt: float, firm: Sequence[str] = ()) -> Scene:
    world = robot.world.deepcopy()
    world.simulate_option.disable_contacts = True
    joints = Tree(world).joints
    for name in firm:
        friction = joints[name].friction_damping
        friction.impedance = FIRM
        joints[name].friction_damping = friction
    return scene_for_logs(replace(robot, world=world), sim_dt)
