"""What both panels say of a run. They only place these words and colour them."""

import re
from dataclasses import dataclass

from motrix_workbench.diagnostics.views import Severity
from motrix_workbench.loop.frames import ArmFrame, Frame, Layout
from motrix_workbench.loop.link import Link
from motrix_workbench.loop.remote import Latest
from motrix_workbench.panels.misses import summary
from motrix_workbench.recording.attempts import tally

_FATAL = ("stuck", "ended")
_VERDICTS: dict[str, Severity] = {"success": "good", "no success": "warn", "discarded": "bad"}
_HOLDING = 1.0  # N


@dataclass(frozen=True, kw_only=True)
class Words:
    """Each is empty while there is nothing to say."""

    reason: str  # why the arm is not moving
    severity: Severity  # of the reason
    warning: str
    plan: str
    driver: str
    drive: str  # what the controller moves the joints by
    past: str  # which past is shown
    misses: str  # how far the simulation is from a log
    demos: str  # the recording's finished attempts, counted by verdict
    jogged: str  # the arm and the axes that the keys and the pad drive
    grippers: str
    restart: str  # an offer, once the loop cannot go on


@dataclass(frozen=True)
class AttemptRow:
    number: int
    label: str
    verdict: str
    severity: Severity
    finished: bool


def attempt_rows(layout: Layout, frame: Frame) -> list[AttemptRow]:
    """Newest first."""
    rows = []
    for attempt in reversed(frame.attempts):
        label = f"{attempt.number}. Episode {attempt.episode}"
        if attempt is frame.attempts[-1]:
            rows.append(AttemptRow(attempt.number, label, "under way", "calm", finished=False))
        else:
            label += f", {attempt.steps * layout.ctrl_dt:.1f} s"
            severity = _VERDICTS.get(attempt.verdict, "calm")
            rows.append(AttemptRow(attempt.number, label, attempt.verdict, severity, finished=True))
    return rows


def words(link: Link, latest: Latest) -> Words:
    frame = latest.frame
    loading = frame.loading and f"Loading {frame.loading}…"
    warnings = (link.opening, loading, frame.warning, frame.pad and frame.pad.note)
    return Words(
        reason=frame.reason.text,
        severity=frame.reason.severity,
        warning=" · ".join(warning for warning in warnings if warning),
        plan=_plan(frame),
        driver=_driver(frame),
        drive=f"by {frame.drive}",
        past=_past(link, frame),
        misses=summary(frame.views.comparison),
        demos=_demos(frame),
        jogged=_jogged(latest),
        grippers=_grippers(latest),
        restart="Restart with the same settings" if frame.reason.cause in _FATAL else "",
    )


def _past(link: Link, frame: Frame) -> str:
    if frame.mode == "replaying" and (file := link.current.run.replay):
        return f"Replay of {file.name}"
    if frame.mode == "comparing":
        return f"of {frame.timeline[1]:.0f} s"
    if frame.mode == "reviewing":
        return f"Review of episode {frame.episode}"
    if frame.scrubbing:
        return f"Looking back {frame.timeline[1] - frame.time:.2f} s"
    return ""


def _demos(frame: Frame) -> str:
    if not frame.attempts:
        return ""
    return tally(frame.attempts[:-1]) or "no attempt finished yet"


def jogged_arm(latest: Latest) -> int:
    return min(int(latest.settings["teleop.arm"]), len(latest.layout.arms)) - 1


def _arm_names(layout: Layout) -> list[str]:
    """`left/gripper` and `right/gripper` are `left` and `right`."""
    names = [arm.name for arm in layout.arms]
    stems = [re.split("[/_]", name)[0] for name in names]
    return stems if len(set(stems)) == len(names) and all(stems) else names


def _jogged(latest: Latest) -> str:
    names, axes = _arm_names(latest.layout), f"the {latest.settings['teleop.frame']}'s axes"
    if len(names) == 1:
        return f"Jog along {axes}"
    return f"Jog {names[jogged_arm(latest)]} along {axes}"


def _grippers(latest: Latest) -> str:
    layout = latest.layout
    arms = zip(_arm_names(layout), layout.arms, latest.frame.arms, strict=True)
    states = {name: _grip(now) for name, arm, now in arms if arm.has_gripper}
    if len(layout.arms) == 1:
        return "".join(f"gripper {state}" for state in states.values())
    return ", ".join(f"{name} gripper {state}" for name, state in states.items())


def _grip(arm: ArmFrame) -> str:
    if arm.grip < 0.03:
        return "closed"
    if arm.squeeze > _HOLDING:
        return f"holds with {arm.squeeze:.0f} N"
    return "open" if arm.grip > 0.97 else f"{arm.grip:.0%} open"


def _plan(frame: Frame) -> str:
    if not (plan := frame.views.plan):
        return ""
    figures = f"{1000 * plan.age:3.0f} ms old, {plan.rate:2.0f} Hz"
    return f"plan {figures} × {plan.samples}" if plan.samples else f"chunk {figures}"


def _driver(frame: Frame) -> str:
    if not frame.driver:
        return ""
    return f"{frame.driver} takes over" if frame.takeover else f"{frame.driver} drives"
