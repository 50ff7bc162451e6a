"""Every plottable number of a run, by name."""

from collections.abc import Iterator

import numpy as np

from motrix_workbench.controllers import rotations
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.diagnostics.views import Views
from motrix_workbench.envs import Env, State, Term
from motrix_workbench.envs.spaces import XYZ
from motrix_workbench.loop.frames import Plot
from motrix_workbench.loop.mirror import Mirror
from motrix_workbench.recording.moment import Signal

LOOP = Term(("takeover", "success", "tick", "lateness", "decision"), ("", "", "ms", "ms", "ms"))
_ERROR = {
    "position": Term.of(("believed", "true"), "mm"),
    "rotation": Term.of(("believed", "true"), "deg"),
}


def _distinct(labels: tuple[str, ...]) -> list[str]:
    """Ours come first and keep their names: a task's reward called `total` becomes `total_`."""
    distinct: list[str] = []
    for label in labels:
        while label in distinct:
            label += "_"
        distinct.append(label)
    return distinct


class SignalTable:
    """Of the first env in a batch. It fits the env's present action space."""

    def __init__(self, env: Env, mirror: Mirror | None = None):
        self._env, self.mirror = env, mirror
        obs, space = env.state.obs, env.action_space
        self._shared = [name for name in obs.controller if name in obs.privileged]
        self._true = [name for name in obs.privileged if env.terms[name].is_signal]
        terms = {f"privileged.{name}": env.terms[name] for name in self._true}
        terms |= {f"controller.{name}": env.terms[name] for name in obs.controller}
        terms |= {f"difference.{name}": env.terms[name] for name in self._shared}
        flat = {name: term for name, term in env.policy_layout.terms.items() if term.is_signal}
        self._flat = np.r_[*(env.policy_layout.slices[name] for name in flat)]
        terms |= {f"policy.{name}": term for name, term in flat.items()}
        terms["action"] = Term(space.names, space.units)
        terms["reward"] = Term.of(("total", *env.state.reward_terms))
        for arm in env.arms:
            terms |= {f"error.{name}{arm.suffix}": term for name, term in _ERROR.items()}
        for arm in env.arms:
            count = min(6, len(arm.spec.joints))
            terms[f"jacobian.singular_values{arm.suffix}"] = Term.of(
                [str(i + 1) for i in range(count)]
            )
            for name in ("condition", "manipulability", "damping"):
                terms[f"jacobian.{name}{arm.suffix}"] = Term.of(["value"])
        terms["loop"] = LOOP

        joints = {name: i for arm in env.arms for i, name in enumerate(arm.spec.joints)}
        bounds = zip(space.low.tolist(), space.high.tolist(), strict=True)
        self.signals = tuple(
            Signal(
                f"{name}.{label}",
                unit,
                name,
                joints.get(label.rpartition("/")[2] if label not in joints else label),
                next(bounds) if name == "action" else None,
            )
            for name, term in terms.items()
            for label, unit in zip(_distinct(term.labels), term.units, strict=True)
        )
        if mirror:
            self.signals += mirror.signals
        self._minuend, self._subtrahend, self._difference = (
            np.array([i for name in self._shared for i in self._columns(f"{group}.{name}")])
            for group in ("controller", "privileged", "difference")
        )
        self._unmeasured = np.full(len(self._difference), np.nan, np.float32)

    def sample(self, state: State, views: Views, loop: tuple[float, ...]) -> Array:
        """`loop` is as `LOOP`. The Jacobian's figures are NaN unless they are watched."""
        env, obs = self._env, state.obs
        parts = [*(obs.privileged[name] for name in self._true), *obs.controller.values()]
        parts += [self._unmeasured, obs.policy[0, self._flat]]
        parts += [env.memory["action"], state.reward, *state.reward_terms.values()]
        figures: list[float] = []
        for arm in env.arms:
            pos = np.concatenate([arm.state.ee_pos, arm.truth.ee_pos])
            quat = np.concatenate([arm.state.ee_quat_xyzw, arm.truth.ee_quat_xyzw])
            error = rotations.pose_error(arm["target_pos"], arm["target_quat_xyzw"], pos, quat)
            sizes = rotations.norm(error.reshape(2, 2, 3))[..., 0] * (1000, 180 / np.pi)
            figures += sizes.T.ravel().tolist()
        for i, arm in enumerate(env.arms):
            if view := views.jacobian and views.jacobian[i]:
                figures += [*view.singular_values, view.condition, view.manipulability]
            else:
                figures += [np.nan] * (min(6, len(arm.spec.joints)) + 2)
            figures.append(arm.status.damping[0])
        mirrored = self.mirror.sample() if self.mirror else ()
        values = np.concatenate([*parts, figures, loop, mirrored], axis=None, dtype=np.float32)
        return self.with_differences(values)

    def with_differences(self, values: Array) -> Array:
        """Fill in `difference.*`: the controller's view minus the truth."""
        values[..., self._difference] = values[..., self._minuend] - values[..., self._subtrahend]
        return values

    def plots(self) -> tuple[Plot, ...]:
        own = tuple(Plot(title, tuple(names)) for title, names in self._plots() if names)
        return self.mirror.plots + own if self.mirror else own

    def _plots(self) -> Iterator[tuple[str, list[str]]]:
        def of(*terms: str) -> list[str]:
            return [self.signals[i].name for term in terms for i in self._columns(term)]

        arms = self._env.arms
        for arm in arms:
            s, which = arm.suffix, f" of {arm.spec.name}" if len(arms) > 1 else ""
            yield (
                f"Target and true position{which}",
                of(f"controller.target_pos{s}", f"privileged.ee_pos{s}"),
            )
            yield f"Tracking error{which}", of(f"error.position{s}")
            yield f"Turning error{which}", of(f"error.rotation{s}")
            yield f"Joint positions{which}", of(f"privileged.joint_pos{s}")
            yield f"Joint torques{which}", of(f"privileged.joint_torque{s}")
            yield (
                f"Controller against truth: position{which}",
                of(f"controller.ee_pos{s}", f"privileged.ee_pos{s}"),
            )
            yield (
                f"Controller minus truth: position{which}",
                [f"difference.ee_pos{s}.{x}" for x in XYZ],
            )
            yield f"Controller minus truth: joints{which}", of(f"difference.joint_pos{s}")
            yield (
                f"Contact force{which}",
                of(f"privileged.contact_force{s}", f"privileged.grip_force{s}"),
            )
            yield f"Wrench{which}", of(f"controller.wrench{s}")
            yield f"Clearance{which}", of(f"privileged.clearance{s}")
            yield f"Singular values{which}", of(f"jacobian.singular_values{s}")
            for figure in ("condition", "manipulability", "damping"):
                yield f"{figure.capitalize()}{which}", of(f"jacobian.{figure}{s}")
            yield (
                f"Policy's copy against truth{which}",
                of(f"policy.ee_pos{s}", f"privileged.ee_pos{s}"),
            )
        yield "Reward terms", of("reward") if self._env.state.reward_terms else []
        yield "Action", of("action")
        yield "Timing", ["loop.tick", "loop.lateness", "loop.decision"]

    def _columns(self, term: str) -> list[int]:
        return [i for i, signal in enumerate(self.signals) if signal.term == term]
