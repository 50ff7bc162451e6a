"""Why an arm does not move as asked. To add a cause, write a function and list it in `CAUSES`.

The function's name is the cause's. It looks at a whole batch, and words are made only for the env
that somebody reads about.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from motrix_workbench.controllers import Limit
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.diagnostics.evidence import Evidence, size
from motrix_workbench.diagnostics.jacobian import joint_lines

_CONTACT_FORCE = 2.0  # N
_ON_THE_STOP = 2e-3  # rad or m; the laws stop a joint well before that
_FAR = 0.02  # m from the target
_SHORT = 1e-3  # m from the target, at rest
_IN_SIGHT = 0.5  # m: nothing further away slows an arm
_SWINGS = 5  # a well-damped arm turns fewer times


@dataclass(frozen=True)
class Words:
    text: str  # one plain line
    point: Array | None = None  # where to mark the culprit
    joint: int | None = None


# Where the cause holds, as (envs,) booleans, and the words for one of those envs
Finding = tuple[Array, Callable[[int], Words]]


def oscillation(seen: Evidence) -> Finding:
    def words(env: int) -> Words:
        advice = {
            "ik": "lower ik.gain",
            "joint": "lower ik.gain",
            "osc": "lower osc.stiffness, or raise osc.damping_ratio",
        }.get(seen.env.controller, "lower the controller's gains")
        return Words(f"Oscillation: the tool swings about its target; {advice}")

    return seen.swings >= _SWINGS, words


def too_weak(seen: Evidence) -> Finding:
    """It sinks until it lies on something or on a limit, so this comes before those."""
    arm = seen.arm
    load = arm.truth.bias * np.sign(arm["joint_torque"])
    weak = seen.saturated & (load > 0.95 * seen.force_limit)

    def words(env: int) -> Words:
        joint = int(weak[env].argmax())
        needed, given = (_effort(seen, joint, x[env, joint]) for x in (load, seen.force_limit))
        text = f"Too weak: {arm.spec.joints[joint]} needs {needed} to hold, and has {given}"
        return _at_joint(seen, env, joint, text)

    return weak.any(axis=1), words


def friction(seen: Evidence) -> Finding:
    """A joint is driven towards its command, but with less than it takes to move it."""
    arm, short = seen.arm, size(seen.lead[:, :3])
    dry = np.broadcast_to(seen.env.sim.physics.friction[..., arm.chain.rows], seen.stalled.shape)
    way = np.sign(arm["joint_command"] - arm.state.joint_pos)
    drive = (arm["joint_torque"] - arm.truth.bias) * way
    held = seen.stalled & (drive > 0) & (drive < 1.1 * dry)

    def words(env: int) -> Words:
        joint = int((held[env] * drive[env]).argmax())
        name, needed = arm.spec.joints[joint], _effort(seen, joint, dry[env, joint])
        gap = f"{1000 * short[env]:.0f} mm"
        text = f"Friction: {name} sticks with {needed}, and the tool is {gap} short"
        return _at_joint(seen, env, joint, text)

    free = size(seen.forces.sum(axis=1)) < _CONTACT_FORCE
    return held.any(axis=1) & free & (short > _SHORT), words


def contact(seen: Evidence) -> Finding:
    """A grasp's forces cancel, and what is left is the push of something in the way."""

    def words(env: int) -> Words:
        sim, forces = seen.env.sim, seen.mean_forces[env]
        net = forces.sum(axis=0)
        shares = forces @ net
        links = np.array(seen.arm.chain.links)[shares >= 0.2 * shares.max()].tolist()
        names = [sim.scene.link_names[link] for link in links]
        what, point = "something", sim.link_poses()[env, links[0], :3]
        if env == 0:  # the simulation lists the contacts of its first world alone
            others = {other for link in links for other in sim.touching(link)} - {*names}
            what, (points, _) = ", ".join(sorted(others)) or what, sim.contacts()
            if len(points):
                point = points[size(points - point).argmin()]
        who = f"{' and '.join(names)} {'presses' if len(names) == 1 else 'press'}"
        return Words(f"Contact: {who} on {what} with {float(f'{size(net):.2g}'):.0f} N", point)

    # What the law refuses to do comes first: the arm may well be carrying something too.
    pressed = size(seen.forces.sum(axis=1)) > _CONTACT_FORCE
    gentle = seen.at(Limit.CONTACT_FORCE)[0]
    if (watched := pressed & seen.at(Limit.CLEARANCE)[0]).any():
        gentle |= watched & seen.env.avoidance.constraints[seen.index].pressing().any(axis=1)
    return seen.stuck & pressed & (gentle | (seen.brake > 0.5)), words


def clearance(seen: Evidence) -> Finding:
    binds, points = seen.at(Limit.CLEARANCE)

    def words(env: int) -> Words:
        constraint = seen.env.avoidance.constraints[seen.index]
        skims = constraint.name not in seen.binding(Limit.CLEARANCE, env)
        point = constraint.in_use.point[env, points[env]]
        if skims:
            point = constraint.nearest_to_hand()[2][env]
        gaps = seen.env.scene.distances.gaps(seen.env.sim.dof_pos[env], _IN_SIGHT)
        if not gaps:
            return Words("Clearance: the controller believes that something is near", point)
        gap = min(gaps, key=lambda gap: size(gap.ends.mean(axis=0) - point))
        where = f"is {1000 * gap.distance:.0f} mm from" if gap.distance > 0 else "touches"
        text = f"Clearance: {gap.first} {where} {gap.second}"
        return Words(f"{text}, so it goes slowly" if skims else text, gap.ends.mean(axis=0))

    return seen.stuck & binds, words


def joint_limit(seen: Evidence) -> Finding:
    """A law stops short of the limit, and says so. A joint's own command may go right up to it."""
    arm, (binds, joints) = seen.arm, seen.at(Limit.JOINT_POSITION)
    position = arm.state.joint_pos
    below, above = position - arm.limits.lower, arm.limits.upper - position
    away = np.abs(position - arm.home.joint_pos) > _ON_THE_STOP
    on_stop = away & (np.minimum(below, above) < _ON_THE_STOP)

    def words(env: int) -> Words:
        joint = joints[env] if binds[env] else on_stop[env].argmax()
        end = "lower" if below[env, joint] < above[env, joint] else "upper"
        value = f"{getattr(arm.limits, end)[joint]:.3g} {'rad' if arm.spec.hinge[joint] else 'm'}"
        text = f"Joint limit: {arm.spec.joints[joint]} is at its {end} end, {value}"
        return _at_joint(seen, env, joint, text)

    return (seen.stuck & binds) | ((seen.stuck | seen.idle) & on_stop.any(axis=1)), words


def loop_limit(seen: Evidence) -> Finding:
    """The joint has no motor: a closed loop moves it."""
    arm, (binds, joints) = seen.arm, seen.at(Limit.CLOSED_LOOP)

    def words(env: int) -> Words:
        linkage, passive, joint = arm.spec.linkage, arm.state.passive, joints[env]
        assert linkage and passive
        ends = {"lower": linkage.lower[joint], "upper": linkage.upper[joint]}
        end = min(ends, key=lambda end: abs(ends[end] - passive.pos[env, joint]))
        value = f"{ends[end]:.3g} {'rad' if linkage.hinge[joint] else 'm'}"
        return Words(f"Joint limit: {linkage.passive[joint]} is at its {end} end, {value}")

    return seen.stuck & binds, words


def constraint(seen: Evidence) -> Finding:
    """One that a user added to the solver."""

    def words(env: int) -> Words:
        names = ", ".join(seen.binding(Limit.OTHER, env))
        return Words(f"Constraint: the tool is held back by {names}", seen.arm.truth.ee_pos[env])

    return seen.stuck & seen.at(Limit.OTHER)[0], words


def out_of_reach(seen: Evidence) -> Finding:
    """The edge of the workspace is the singularity whose lost direction points outward."""
    arm, found = seen.arm, seen.stuck & seen.at(Limit.SINGULARITY)[0]

    def words(env: int) -> Words:
        text = "Out of reach: the arm is stretched as far as it goes with the tool turned so"
        return Words(text, arm.truth.ee_pos[env])

    if found.any():
        origins, _ = joint_lines(arm, seen.env.sim.link_poses())
        shoulder = min(int(np.argmax(arm.spec.hinge)) + 1, len(arm.spec.joints) - 1)
        outward = (arm.truth.ee_pos - origins[:, shoulder])[found]
        outward /= size(outward)[:, None] + 1e-9
        pull = np.where(seen.idle[:, None], seen.lead, seen.wanted)[found, :3]
        along = np.abs((_lost_twist(seen, found)[:, :3] * outward).sum(axis=1))
        found[found] = (along > 0.75) & ((pull * outward).sum(axis=1) > 0)
    return found, words


def singularity(seen: Evidence) -> Finding:
    def words(env: int) -> Words:
        axis = int(np.abs(_lost_twist(seen, np.array([env]))).argmax())
        motion = f"{'turn about' if axis > 2 else 'move along'} {'xyz'[axis % 3]}"
        text = f"Singularity: joint axes line up, so the tool can barely {motion}; back away"
        return Words(text, seen.arm.truth.ee_pos[env])

    return seen.stuck & seen.at(Limit.SINGULARITY)[0], words


def torque_limit(seen: Evidence) -> Finding:
    arm, (binds, joints) = seen.arm, seen.at(Limit.TORQUE)

    def words(env: int) -> Words:
        joint = seen.saturated[env].argmax() if seen.saturated[env].any() else joints[env]
        value = _effort(seen, joint, seen.force_limit[env, joint])
        text = f"Torque limit: {arm.spec.joints[joint]} is saturated at {value}"
        return _at_joint(seen, env, joint, text)

    return (seen.stuck & binds) | seen.saturated.any(axis=1), words


def speed_limit(seen: Evidence) -> Finding:
    arm, (binds, joints) = seen.arm, seen.at(Limit.JOINT_SPEED)

    def words(env: int) -> Words:
        joint = joints[env]
        value = f"{arm.limits.speed[joint]:.3g} {'rad/s' if arm.spec.hinge[joint] else 'm/s'}"
        text = f"Speed limit: {arm.spec.joints[joint]} is at its {value}"
        return _at_joint(seen, env, joint, text)

    return seen.stuck & binds, words


def off_target(seen: Evidence) -> Finding:
    distance = size(seen.lead[:, :3])

    def words(env: int) -> Words:
        return Words(f"Nothing in the way, but {1000 * distance[env]:.0f} mm off target")

    return seen.stuck & (distance > _FAR), words


# Where several hold, the first is named: a cause comes before those that may be its symptoms.
CAUSES: list[Callable[[Evidence], Finding]] = [
    too_weak,
    oscillation,
    contact,
    clearance,
    joint_limit,
    loop_limit,
    constraint,
    out_of_reach,
    singularity,
    friction,
    torque_limit,
    speed_limit,
    off_target,
]


def _effort(seen: Evidence, joint: int, value: float) -> str:
    return f"{value:.3g} {'N m' if seen.arm.spec.hinge[joint] else 'N'}"


def _at_joint(seen: Evidence, env: int, joint: int, text: str) -> Words:
    origins, _ = joint_lines(seen.arm, seen.env.sim.link_poses())
    return Words(text, origins[env, joint], int(joint))


def _lost_twist(seen: Evidence, envs: Array) -> Array:
    """The unit twist that those envs' arms find hardest, (chosen envs, 6)."""
    arm = seen.arm
    jacobian = arm.state.jacobian[envs] / np.repeat([arm.spec.reach, 1], 3)[:, None]
    lost = np.zeros((len(jacobian), 6))
    directions = np.linalg.svd(jacobian[:, arm.firm_rows], full_matrices=False)[0]
    lost[:, arm.firm_rows] = directions[..., -1]
    return lost
