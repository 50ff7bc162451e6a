"""What both panels say of a run. They only place these words and colour them."""

from dataclasses import dataclass

from motrix_workbench.diagnostics.views import Severity
from motrix_workbench.loop.frames import ArmFrame, Frame
from motrix_workbench.loop.link import Link
from motrix_workbench.loop.remote import Latest

_FATAL = ("stuck", "ended")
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
    jogged: str  # the arm and the axes that the keys and the pad drive
    grippers: str
    restart: str  # an offer, once the loop cannot go on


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
        jogged=_jogged(latest),
        grippers=_grippers(latest),
        restart="Restart with the same settings" if frame.reason.cause in _FATAL else "",
    )


def _past(link: Link, frame: Frame) -> str:
    if frame.mode == "replaying" and (file := link.current.run.replay):
        return f"Replay of {file.name}"
    if frame.scrubbing:
        return f"Looking back {frame.timeline[1] - frame.time:.2f} s"
    return ""


def jogged_arm(latest: Latest) -> int:
    return min(int(latest.settings["teleop.arm"]), len(latest.layout.arms)) - 1


def _jogged(latest: Latest) -> str:
    arms, axes = latest.layout.arms, f"the {latest.settings['teleop.frame']}'s axes"
    if len(arms) == 1:
        return f"Jog along {axes}"
    return f"Jog {arms[jogged_arm(latest)].name} along {axes}"


def _grippers(latest: Latest) -> str:
    arms = latest.layout.arms
    return ", ".join(
        f"{arm.name if len(arms) > 1 else 'gripper'} {_grip(now)}"
        for arm, now in zip(arms, latest.frame.arms, strict=True)
        if arm.has_gripper
    )


def _grip(arm: ArmFrame) -> str:
    if arm.grip < 0.03:
        return "closed"
    if arm.squeeze > _HOLDING:
        return f"holds with {arm.squeeze:.0f} N"
    return "open" if arm.grip > 0.97 else f"{arm.grip:.0%} open"


def _plan(frame: Frame) -> str:
    if plan := frame.views.plan:
        return f"plan {1000 * plan.age:3.0f} ms old, {plan.rate:2.0f} Hz × {plan.samples}"
    return ""


def _driver(frame: Frame) -> str:
    if not frame.driver:
        return ""
    return f"{frame.driver} takes over" if frame.takeover else f"{frame.driver} drives"
