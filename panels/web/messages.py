"""The JSON that passes between the server and a tab's scripts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args

import msgspec
import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.diagnostics.views import ComparisonView
from motrix_workbench.errors import InputError, unknown
from motrix_workbench.loop import commands
from motrix_workbench.loop.commands import ACTIONS, Command, Topic
from motrix_workbench.loop.frames import Frame, Layout
from motrix_workbench.loop.offers import Offers
from motrix_workbench.loop.places import FORMS, spell_pose
from motrix_workbench.loop.remote import Latest
from motrix_workbench.panels import choices, colours
from motrix_workbench.panels.misses import miss_rows
from motrix_workbench.panels.web.overlays import OVERLAYS

MOST_SIGNALS = 400


@dataclass(frozen=True)
class Look:
    """What a tab's plots and open pane need."""

    signals: tuple[str, ...] = ()
    topics: frozenset[Topic] = frozenset()

    def __post_init__(self) -> None:
        if len(self.signals) > MOST_SIGNALS:
            raise InputError(f"a tab can plot at most {MOST_SIGNALS} signals")


@dataclass(frozen=True)
class Show:
    overlay: str
    on: bool

    def __post_init__(self) -> None:
        if self.overlay not in OVERLAYS:
            raise unknown("overlay", self.overlay, OVERLAYS)


@dataclass(frozen=True)
class ShowCamera:
    name: str
    on: bool


@dataclass(frozen=True)
class KeepView:
    """Make the tab's present view a camera."""

    name: str


@dataclass(frozen=True)
class Isolate:
    joint: int | None


@dataclass(frozen=True)
class Freeze:
    frozen: bool


@dataclass(frozen=True)
class Search:
    among: Literal["plots", "runs"]
    query: str

    def rows(self, layout: Layout, offers: Offers) -> Sequence[choices.Labelled]:
        if self.among == "plots":
            return choices.plots(layout, self.query)
        return choices.runs(offers, self.query)


TabMessage = Command | Look | Show | ShowCamera | KeepView | Isolate | Freeze | Search

_KINDS: dict[str, type[TabMessage]] = {
    kind.__name__: kind
    for kind in (*Command.__subclasses__(), *commands.Input.__subclasses__(), *get_args(TabMessage))
    if kind not in (Command, commands.Input, commands.Watch)
}


def decode(text: str | bytes, source: str) -> TabMessage:
    """`{"do": class name, ...its fields}`. A tab cannot choose its own `source`."""
    try:
        fields = msgspec.json.decode(text, type=dict[str, Any])
        if (name := str(fields.get("do"))) not in _KINDS:
            raise unknown("command", name, _KINDS)
        return msgspec.convert(fields | {"source": source}, _KINDS[name])
    except msgspec.DecodeError as error:
        raise InputError(f"the page sent a bad value: {error}") from None


def encode(value: object) -> bytes:
    """NaN and infinities become null, and bytes become base64."""
    return msgspec.json.encode(value, enc_hook=_plain)


def _plain(value: Array) -> object:
    return (np.round(value.astype(float), 6) if value.dtype.kind == "f" else value).tolist()


def layout_section(latest: Latest, source: str) -> dict[str, object]:
    """What a tab builds its controls from."""
    layout = latest.layout
    return _without(layout, "visuals", "cameras", "links", "signals", "plots") | {
        "run": latest.run,
        "source": source,
        "place_forms": FORMS,
        "tunables": [vars(t) | {"whole": type(t.default) is int} for t in layout.tunables],
        "joint_colours": colours.JOINTS,
        "overlays": {name: _without(overlay, "draw") for name, overlay in OVERLAYS.items()},
        "actions": {
            name: vars(action)
            | {"command": vars(action.command) | {"do": type(action.command).__name__}}
            for name, action in ACTIONS.items()
        },
    }


def frame_sections(frame: Frame) -> dict[str, object]:
    """Grouped by how often they change, since a section is sent only when it has."""
    views = frame.views
    return {
        "clock": _only(frame, "time timeline real_time_factor episode episode_time episode_return"),
        "mode": _only(
            frame, "decider controller loading paused success scrubbing recording refused"
        ),
        "arms": [_only(arm, "joint_pos joint_torque limit_nearness grip") for arm in frame.arms],
        "places": [spell_pose(arm.tool_pose) for arm in frame.arms],
        "poses": {commands.HOME: "Where an episode starts"} | frame.poses,
        "pad": frame.pad,
        "jacobian": [
            _only(view, "matrix singular_values condition manipulability damping")
            for view in views.jacobian or ()
        ],
        "check": views.check,
        "comparison": _comparison(views.comparison),
        "slice": views.reachability and views.reachability.progress,
    }


def _comparison(view: ComparisonView | None) -> dict[str, object] | None:
    if view is None:
        return None
    return _only(view, "progress notes fit") | {"rows": miss_rows(view)}


def packed(times: Array, values: Array) -> dict[str, bytes]:
    """Samples as little-endian floats, one signal after another."""
    return {"times": times.astype("<f8").tobytes(), "values": values.T.astype("<f4").tobytes()}


def _only(record: object, names: str) -> dict[str, object]:
    return {name: getattr(record, name) for name in names.split()}


def _without(record: object, *names: str) -> dict[str, object]:
    return {name: value for name, value in vars(record).items() if name not in names}
