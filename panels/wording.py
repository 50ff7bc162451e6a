"""What both panels say of a run. They only place these words and colour them."""

from dataclasses import dataclass

from motrix_workbench.diagnostics.views import Severity
from motrix_workbench.loop.frames import Frame


@dataclass(frozen=True, kw_only=True)
class Words:
    """Each is empty while there is nothing to say."""

    reason: str  # why the arm is not moving
    severity: Severity  # of the reason
    warning: str
    plan: str
    driver: str


def words(frame: Frame) -> Words:
    loading = frame.loading and f"Loading {frame.loading}…"
    warnings = (loading, frame.warning, frame.pad and frame.pad.note)
    return Words(
        reason=frame.reason.text,
        severity=frame.reason.severity,
        warning=" · ".join(warning for warning in warnings if warning),
        plan=_plan(frame),
        driver=_driver(frame),
    )


def _plan(frame: Frame) -> str:
    if plan := frame.views.plan:
        return f"plan {1000 * plan.age:3.0f} ms old, {plan.rate:2.0f} Hz × {plan.samples}"
    return ""


def _driver(frame: Frame) -> str:
    if not frame.driver:
        return ""
    return f"{frame.driver} takes over" if frame.takeover else f"{frame.driver} drives"
