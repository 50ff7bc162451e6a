"""A Jacobian against finite differences, with the usual mistakes recognised."""

from collections.abc import Callable, Iterator

import numpy as np

from motrix_workbench.controllers import rotations
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.diagnostics.jacobian import in_frame
from motrix_workbench.diagnostics.views import JacobianCheck
from motrix_workbench.envs import Env
from motrix_workbench.errors import summary

TOLERANCE = 1e-3
_STEP = 1e-2  # the engine's float32 poses drown a shorter one in rounding

JacobianFunction = Callable[[Array], Array]


def finite_differences(env: Env, arm: int = 0) -> Array:
    """The true tool's (6, n) Jacobian in the first env, from poses alone."""
    handle = env.arms[arm]
    steps = _STEP * np.eye(len(handle.spec.joints))
    joint_pos = handle.truth.joint_pos[0] + np.concatenate([steps, -steps])
    pose, _ = env.kinematics.tool(handle.chain, joint_pos, env.sim.dof_pos[0])
    quat = pose[:, 3:].astype(float)
    pos = pose[:, :3] + rotations.rotate(quat, np.array(env.tool.offset))
    (pos_after, pos_before), (after, before) = np.split(pos, 2), np.split(quat, 2)
    return rotations.pose_error(pos_after, after, pos_before, before).T / (2 * _STEP)


def check_jacobian(
    env: Env, function: JacobianFunction | None = None, arm: int = 0
) -> JacobianCheck:
    """Check a user's function of the joint positions, or else the Jacobian in use."""
    handle, expected = env.arms[arm], finite_differences(env, arm)
    subject = getattr(function, "__name__", "your function") if function else "the controller"

    def result(difference: Array, verdict: str) -> JacobianCheck:
        error = float(np.abs(difference).max())
        return JacobianCheck(
            subject=subject,
            difference=difference,
            error=error,
            passed=error < TOLERANCE,
            verdict=verdict,
        )

    unknown = np.full(expected.shape, np.nan)
    try:
        joint_pos = handle.truth.joint_pos[0].astype(float)
        given = np.asarray(function(joint_pos) if function else handle.state.jacobian[0], float)
    except Exception as error:
        return result(unknown, f"it raised {summary(error)}")
    if given.shape != expected.shape:
        return result(unknown, f"its shape is {given.shape}, and must be {expected.shape}")
    if not np.isfinite(given).all():
        return result(given - expected, "it has cells that are not finite")
    if _same(given, expected):
        return result(given - expected, "it agrees with finite differences")

    frames = {"base": handle.spec.base_pose[3:], "tool": handle.truth.ee_quat_xyzw[0]}
    for mistakes, variant in _conventions(expected, frames):
        swapped = any("swapped" in mistake for mistake in mistakes)
        own, variant = (np.roll(x, 3 * swapped, axis=0) for x in (given, variant))
        if (rest := _other_mistakes(own, variant, handle.spec.joints)) is not None:
            return result(given - expected, "; ".join([*mistakes, *rest]))
    row, column = np.unravel_index(np.abs(given - expected).argmax(), given.shape)
    where = f"row {row + 1}, {handle.spec.joints[column]}"
    return result(given - expected, f"it is wrong in no usual way; the worst cell is {where}")


def _same(a: Array, b: Array) -> bool:
    return bool(np.abs(a - b).max() < TOLERANCE)


def _conventions(expected: Array, frames: dict[str, Array]) -> Iterator[tuple[list[str], Array]]:
    """The right Jacobian as each mistaken convention would write it, fewest mistakes first."""
    variants: list[tuple[list[str], Array]] = [([], expected)]
    for name, quat in frames.items():
        mistake = f"wrong frame: it is in the {name} frame, not the world frame"
        variants.append(([mistake], in_frame(expected, quat)))
    yield from variants
    for mistakes, variant in variants:
        yield ["linear and angular rows are swapped", *mistakes], np.roll(variant, 3, axis=0)


def _other_mistakes(given: Array, expected: Array, joints: tuple[str, ...]) -> list[str] | None:
    """What else explains the difference: maybe nothing is needed, or None if nothing does."""
    if _same(given, expected):
        return []
    if _same(given[3:], expected[3:]):  # then look for one lever r with difference = ω × r
        spin = np.concatenate([np.cross(w, np.eye(3)).T for w in expected[3:].T])
        difference = (given - expected)[:3].T.ravel()
        lever = np.linalg.lstsq(spin, difference)[0]
        if _same(spin @ lever, difference):
            distance = 1000 * np.linalg.norm(lever)
            return [
                f"tool offset left out or wrong: it is of a point {distance:.0f} mm from the tool"
            ]

    flipped, moved = [], []
    for index, column in enumerate(given.T):
        others = sorted(range(len(joints)), key=lambda other: other != index)
        matches = [(o, s) for o in others for s in (1, -1) if _same(column, s * expected[:, o])]
        if not matches:
            return None
        other, sign = matches[0]
        flipped += [joints[other]] * (sign < 0)
        moved += [f"column {index + 1} is {joints[other]}'s"] * (other != index)
    found = {"wrong sign in the column of ": flipped, "columns out of order: ": moved}
    return [text + ", ".join(items) for text, items in found.items() if items]
