"""Why is it not moving?"""

import numpy as np

from motrix_workbench.controllers import Limit, rotations
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.diagnostics.jacobian import joint_lines
from motrix_workbench.diagnostics.views import Reason
from motrix_workbench.envs import Env

MOVING = Reason("none", "Moving freely")

_PATIENCE = 0.15  # s for which the arm may fall short, as it does while it speeds up
_LINGER = 2.0  # s for which an obstacle is still named after the push ends, so that it can be read
_STILL = 2e-3  # m/s, or the like in rad/s
_LAGGING = 5e-3  # m from the target
_CONTACT_FORCE = 2.0  # N
_LEVER = np.repeat([1, 0.2], 3)  # m: makes a turn comparable with a shift


def explain(explainers: list["Explainer"], commanded: list[Array], decider: str) -> Reason:
    """Of all arms, the one with the most to tell."""
    idle_text = f"No input: {decider} asks for no motion"
    if decider == "teleop":
        idle_text = "No input: drag the gizmo, or use the pad or the keys"
    reasons = [e.explain(twist, idle_text) for e, twist in zip(explainers, commanded, strict=True)]
    return max(reasons, key=lambda reason: {"no_input": 0, "none": 1}.get(reason.cause, 2))


class Explainer:
    """Compares what one arm was asked to do with what it did. Call it after every step."""

    def __init__(self, env: Env, arm: int):
        self._env, self._index, self._arm = env, arm, env.arms[arm]
        self.restart()

    def restart(self) -> None:
        self._short_for = self._idle_for = 0.0
        self._met: Reason | None = None

    def explain(self, commanded: Array, idle_text: str) -> Reason:
        arm, scale = self._arm, _LEVER * self._arm.firm_rows
        target, state = arm.target, arm.state
        lead = rotations.pose_error(target.pos, target.quat_xyzw, state.ee_pos, state.ee_quat_xyzw)
        wanted, achieved, lead = commanded * scale, arm.truth.ee_twist[0] * scale, lead[0] * scale
        if idle := wanted @ wanted < _STILL**2:
            short = lead @ lead > _LAGGING**2
        else:
            short = achieved @ wanted < 0.85 * (wanted @ wanted)
        self._short_for = (self._short_for + arm.ctrl_dt) * short
        if self._short_for > _PATIENCE and (reason := self._obstacle(lead if idle else wanted)):
            self._met, self._idle_for = reason, 0.0
            return reason
        self._idle_for += arm.ctrl_dt if idle else _LINGER
        if self._met and self._idle_for < _LINGER:
            return self._met
        if idle and achieved @ achieved < (5 * _STILL) ** 2:
            return Reason("no_input", idle_text, arm=self._index)
        if (distance := np.linalg.norm(lead[:3])) > 4 * _LAGGING:
            return Reason("none", f"Nothing in the way, but {1000 * distance:.0f} mm off target")
        return MOVING

    def _obstacle(self, wanted: Array) -> Reason | None:
        arm, sim = self._arm, self._env.sim
        # What the law refuses to do comes first: the arm may well be carrying something too.
        if arm.status.brake[0] > 0.5 and (contact := self._contact()):
            return contact
        limit, joint = Limit(arm.status.limit[0]), int(arm.status.joint[0])
        if limit is Limit.NONE:
            return None
        origins, _ = joint_lines(arm, sim.link_poses()[0])
        if limit is Limit.SINGULARITY:
            return self._singular(wanted, origins)
        name, limits = arm.spec.joints[joint], arm.limits
        length, effort = ("rad", "N m") if arm.spec.hinge[joint] else ("m", "N")
        place = (origins[joint], self._index, joint)
        if limit is Limit.JOINT_SPEED:
            text = f"Speed limit: {name} is at its {limits.speed[joint]:.3g} {length}/s"
            return Reason("speed_limit", text, *place)
        if limit is Limit.TORQUE:
            text = f"Torque limit: {name} is saturated at {limits.torque[joint]:.3g} {effort}"
            return Reason("torque_limit", text, *place)
        position = arm.state.joint_pos[0, joint]
        ends = {"lower": limits.lower[joint], "upper": limits.upper[joint]}
        end = min(ends, key=lambda end: abs(ends[end] - position))
        text = f"Joint limit: {name} is at its {end} end, {ends[end]:.3g} {length}"
        return Reason("joint_limit", text, *place)

    def _contact(self) -> Reason | None:
        """A grasp's forces cancel, and what is left is the push of something in the way."""
        sim, links = self._env.sim, self._arm.chain.links
        forces = sim.contact_forces(links)[0]
        net = forces.sum(axis=0)
        link = links[int(np.argmax(forces @ net))]
        if (size := np.linalg.norm(net)) < _CONTACT_FORCE or not (others := sim.touching(link)):
            return None
        point, (points, _) = sim.link_poses()[0, link, :3], sim.contacts()
        if len(points):
            point = points[np.linalg.norm(points - point, axis=1).argmin()]
        name = sim.scene.link_names[link]
        text = f"Contact: {name} presses on {', '.join(others)} with {size:.0f} N"
        return Reason("contact", text, point, self._index)

    def _singular(self, wanted: Array, origins: Array) -> Reason:
        """The edge of the workspace is the singularity whose lost direction points outward."""
        arm, rows = self._arm, self._arm.firm_rows
        tool = arm.truth.ee_pos[0]
        jacobian = arm.state.jacobian[0] / np.repeat([arm.spec.reach, 1], 3)[:, None]
        lost = np.zeros(6)
        lost[rows] = np.linalg.svd(jacobian[rows], full_matrices=False)[0][:, -1]
        shoulder = origins[min(int(np.argmax(arm.spec.hinge)) + 1, len(origins) - 1)]
        outward = (tool - shoulder) / (np.linalg.norm(tool - shoulder) + 1e-9)
        if abs(lost[:3] @ outward) > 0.75 and wanted[:3] @ outward > 0:
            text = "Out of reach: the arm is stretched as far as it goes with the tool turned so"
            return Reason("out_of_reach", text, tool, self._index)
        axis = int(np.abs(lost).argmax())
        motion = f"{'turn about' if axis > 2 else 'move along'} {'xyz'[axis % 3]}"
        text = f"Singularity: joint axes line up, so the tool can barely {motion}; back away"
        return Reason("singularity", text, tool, self._index)
