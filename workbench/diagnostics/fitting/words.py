"""What the command line and both panels say of a fit."""

import math

from motrix_workbench.diagnostics.fitting.estimate import Value
from motrix_workbench.diagnostics.fitting.fit import Fit
from motrix_workbench.envs.simulated import JOINT_SETTINGS

_UNITS = {kind: (hinge, slider) for kind, (_, hinge, slider, _) in JOINT_SETTINGS.items()}
# For each kind: its name, its units for a hinge and for a slider, and what they are multiplied by.
KINDS = {
    "servo_stiffness": ("servo gain", *_UNITS["servo_stiffness"], 1),
    "damping": ("damping", *_UNITS["damping"], 1),
    "servo_share": ("servo's share of damping", "%", "%", 100),
    "friction": ("friction", *_UNITS["friction"], 1),
    "armature": ("rotor inertia", *_UNITS["armature"], 1),
    "delay": ("delay", "ms", "ms", 1000),
    "payload": ("payload", "kg", "kg", 1),
}
_LESS_AND_MORE = {
    "servo_stiffness": ("The servo is {}softer", "The servo is {}stiffer"),
    "friction": ("There is {}less friction", "There is {}more friction"),
    "damping": ("There is {}less damping", "There is {}more damping"),
    "armature": ("The rotor is {}lighter", "The rotor is {}heavier"),
}
_NOTABLE, _FAR = 1.2, 3.0  # factors by which a whole interval is off the file's value
HEADINGS = ("joint", "what", "unit", "file", "fitted", "interval", "")
_VERDICTS = {"fitted": "", "loose": "loose", "unknown": "unknown: left alone"}


def outcome(fit: Fit) -> str:
    before, after = (
        figure(1000 * math.hypot(*errors) / math.sqrt(len(errors)))
        for errors in (fit.before, fit.after)
    )
    unit = "mrad or mm" if set(fit.sliders) & set(fit.estimate.joints) else "mrad"
    judged = f"On the {fit.held_out_seconds:.0f} s that were not fitted,"
    if fit.out:
        return f"{judged} the RMS error falls from {before} to {after} {unit}. Wrote {fit.out}"
    return (
        f"{judged} the fit is no better than the file: {after} {unit} against {before}. "
        "Nothing was written."
    )


def findings(fit: Fit) -> list[str]:
    """Only what the intervals bear out."""
    values, said = fit.estimate.values, dict[str, list[str]]()
    lines = [_of_the_robot(value) for value in values if not value.joint]
    for value in values:
        if words := _difference(value):
            said.setdefault(words, []).append(value.joint)
    lines += [f"{words} than the file says: {', '.join(joints)}." for words, joints in said.items()]
    if fit.estimate.firm_friction:
        lines.append("Friction holds the joints still, where the file's would let them creep.")
    for joints, words in (
        (_joints(fit, "never moved"), "Never moved, so unknown and left alone"),
        (_joints(fit, "not logged"), "Not commanded in the logs, so unknown and left alone"),
    ):
        if joints:
            lines.append(f"{words}: {', '.join(joints)}.")
    for verdict, words in (
        ("unknown", "The logs cannot pin down, so it is left alone: the {} of {}."),
        ("loose", "Changed, but only loosely pinned down: the {} of {}."),
    ):
        for kind, (name, *_) in KINDS.items():
            if joints := _joints(fit, verdict, kind):
                lines.append(words.format(name, ", ".join(joints)))
    return lines


def rows(fit: Fit) -> list[tuple[str, ...]]:
    """Under `HEADINGS`, joint by joint."""
    table, order = [], ["", *fit.estimate.joints]
    shown = (value for value in fit.estimate.values if value.joint in order)
    for value in sorted(shown, key=lambda value: order.index(value.joint)):
        name, for_hinge, for_slider, scale = KINDS[value.kind]
        unit = for_slider if value.joint in fit.sliders else for_hinge
        figures = (figure(scale * number) for number in (value.stated, value.value))
        table.append((value.joint, name, unit, *figures, _span(value), _VERDICTS[value.verdict]))
    return table


def figure(number: float) -> str:
    return f"{float(f'{number:.3g}'):g}"


def _span(value: Value) -> str:
    return " to ".join(figure(KINDS[value.kind][3] * end) for end in value.interval or ())


def _joints(fit: Fit, verdict: str, kind: str = "friction") -> list[str]:
    values = fit.estimate.values
    return [v.joint for v in values if v.joint and (v.verdict, v.kind) == (verdict, kind)]


def _of_the_robot(value: Value) -> str:
    name, unit, _, scale = KINDS[value.kind]
    if value.verdict == "unknown":
        return f"The logs cannot pin down the {name}, so it is left alone."
    amount = f"{figure(scale * value.value)} {unit} ({_span(value)})"
    return f"Commands arrive after {amount}." if name == "delay" else f"The tool carries {amount}."


def _difference(value: Value) -> str:
    if value.kind not in _LESS_AND_MORE or not value.interval or value.value == value.stated:
        return ""
    (low, high), (less, more) = value.interval, _LESS_AND_MORE[value.kind]
    for factor, degree in ((_FAR, "far "), (_NOTABLE, "")):
        if high * factor < value.stated:
            return less.format(degree)
        if low > factor * value.stated:
            return more.format(degree if value.stated else "")
    return ""
