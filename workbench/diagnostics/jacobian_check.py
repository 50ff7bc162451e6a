"""A Jacobian against finite differences, with the usual mistakes recognised."""

from collections.abc import Callable, Iterator

import numpy as np

from motrix_workbench import plugins
from motrix_workbench.controllers import rotations
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.diagnostics.jacobian import in_frame
from motrix_workbench.diagnostics.views import JacobianCheck
from motrix_workbench.envs import Env
from motrix_workbench.envs.arm import ArmHandle
from motrix_workbench.errors import InputError, summary

TOLERANCE = 1e-3
_STEP = 1e-2  # the engine's float32 poses drown a shorter one in rounding
_POSES = 32  # beside the present one

JacobianFunction = Callable[[Array], Array]


class JacobianFile:
    """A user's function, named as `file.py:function`, that follows the edits to its file."""

    def __init__(self, spec: str):
        self.__name__, self._spec = spec.rpartition(":")[2], spec
        self._function = plugins.resolve("function", spec, {})
        self._watch = plugins.FileWatch([spec])
        self._failure: InputError | SystemExit | None = None

    def __call__(self, joint_pos: Array) -> Array:
        if self._failure:
            raise self._failure.with_traceback(None)
        try:
            return self._function(joint_pos)
        except SystemExit as error:  # which is how a hang ends: once is enough
            self._failure = error
            raise

    def reload_if_saved(self) -> bool:
        if not self._watch.changed():
            return False
        try:
            self._function, self._failure = plugins.resolve("function", self._spec, {}), None
        except InputError as error:
            self._failure = error
        return True


def check_jacobian(
    env: Env, function: JacobianFunction | None = None, arm: int = 0
) -> JacobianCheck:
    """Check a user's function of the joint positions, or else the Jacobian in use.

    A function is tried at the first env's pose and at many others all over the joints' ranges,
    and the result is of the worst. The Jacobian in use is that of the present pose.
    """
    handle = env.arms[arm]
    joint_pos = handle.truth.joint_pos[:1].astype(float)
    if function:
        joint_pos = np.concatenate([joint_pos, _spread(handle, _POSES)])
    all_expected, tool_quats = _finite_differences(env, handle, joint_pos)
    subject = getattr(function, "__name__", "your function") if function else "the controller"

    def result(difference: Array, verdict: str, pose: int = 0) -> JacobianCheck:
        error = float(np.abs(difference).max())
        if pose and not error < TOLERANCE:
            verdict += f" (worst at q = {' '.join(f'{q:.2f}' for q in joint_pos[pose])})"
        return JacobianCheck(
            subject=subject,
            difference=difference,
            error=error,
            passed=error < TOLERANCE,
            verdict=verdict,
        )

    all_given, unknown = np.empty_like(all_expected), np.full(all_expected.shape[1:], np.nan)
    for pose, q in enumerate(joint_pos):
        try:
            given = np.asarray(function(q.copy()) if function else handle.state.jacobian[0], float)
        except (Exception, SystemExit) as error:
            return result(unknown, f"it raised {summary(error)}", pose)
        if given.shape != unknown.shape:
            return result(unknown, f"its shape is {given.shape}, and must be {unknown.shape}", pose)
        if not np.isfinite(given).all():
            return result(given - all_expected[pose], "it has cells that are not finite", pose)
        all_given[pose] = given

    errors = np.abs(all_given - all_expected).max(axis=(1, 2))
    pose = int(errors.argmax())
    given, expected = all_given[pose], all_expected[pose]
    if errors[pose] < TOLERANCE:
        where = f"{len(joint_pos)} poses" if len(joint_pos) > 1 else "this pose"
        return result(given - expected, f"it agrees with finite differences at {where}")
    frames = {"base": handle.spec.base_pose[3:], "tool": tool_quats[pose]}
    return result(given - expected, _mistake(given, expected, frames, handle.spec.joints), pose)


def _spread(arm: ArmHandle, count: int) -> Array:
    """The same poses each time, (count, n). A joint without limits gets a whole turn."""
    lower, upper = arm.limits.lower, arm.limits.upper
    lower = np.where(np.isfinite(lower), lower, np.minimum(upper, np.pi) - 2 * np.pi)
    upper = np.where(np.isfinite(upper), upper, lower + 2 * np.pi)
    return np.random.default_rng(0).uniform(lower, upper, (count, len(lower)))


def _finite_differences(env: Env, arm: ArmHandle, joint_pos: Array) -> tuple[Array, Array]:
    """The true tool's Jacobians, (poses, 6, n), from its poses alone, and its orientations."""
    count, joints = joint_pos.shape
    steps = _STEP * np.concatenate([np.eye(joints), -np.eye(joints), np.zeros((1, joints))])
    nearby = (steps[:, None] + joint_pos).reshape(-1, joints)
    pose, _ = env.kinematics.tool(arm.chain, nearby, env.sim.dof_pos[0])
    quat = pose[:, 3:].astype(float)
    pos = pose[:, :3] + rotations.rotate(quat, np.array(env.tool.offset))
    after, before = slice(joints * count), slice(joints * count, -count)
    change = rotations.pose_error(pos[after], quat[after], pos[before], quat[before])
    return change.reshape(joints, count, 6).transpose(1, 2, 0) / (2 * _STEP), quat[-count:]


def _mistake(
    given: Array, expected: Array, frames: dict[str, Array], joints: tuple[str, ...]
) -> str:
    for mistakes, variant in _conventions(expected, frames):
        swapped = any("swapped" in mistake for mistake in mistakes)
        own, variant = (np.roll(x, 3 * swapped, axis=0) for x in (given, variant))
        if (rest := _other_mistakes(own, variant, joints)) is not None:
            return "; ".join([*mistakes, *rest])
    row, column = np.unravel_index(np.abs(given - expected).argmax(), given.shape)
    return f"it is wrong in no usual way; the worst cell is row {row + 1}, {joints[column]}"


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
        if sign < 0:
            flipped.append(joints[other])
        if other != index:
            moved.append(f"column {index + 1} is {joints[other]}'s")
    found = {"wrong sign in the column of ": flipped, "columns out of order: ": moved}
    return [text + ", ".join(items) for text, items in found.items() if items]
