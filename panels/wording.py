"""What both panels say of a run. They only place these words and colour them."""

from dataclasses import dataclass

from motrix_workbench.diagnostics.views import Severity
from motrix_workbench.loop.frames import Frame
from motrix_workbench.loop.link import Link
from motrix_workbench.loop.remote import Latest

_FATAL = ("stuck", "ended")


@dataclass(frozen=True, kw_only=True)
class Words:
    """Each is empty while there is nothing to say."""

    reason: str  # why the arm is not moving
    severity: Severity  # of the reason
    warning: str
    plan: str
    driver: str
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
        restart="Restart with the same settings" if frame.reason.cause in _FATAL else "",
    )


def _plan(frame: Frame) -> str:
    if plan := frame.views.plan:
        return f"plan {1000 * plan.age:3.0f} ms old, {plan.rate:2.0f} Hz × {plan.samples}"
    return ""


def _driver(frame: Frame) -> str:
    if not frame.driver:
        return ""
    return f"{frame.driver} takes over" if frame.takeover else f"{frame.driver} drives"
