"""The command palette's entries: every shortcut, switch and setting, and `name = value`."""

from collections.abc import Callable, Iterable
from functools import partial

from motrix_workbench.errors import InputError
from motrix_workbench.loop.commands import (
    HOME,
    ForgetPose,
    GoTo,
    SavePose,
    SetController,
    SetDecider,
    Shove,
)
from motrix_workbench.loop.places import FORMS, read_place, spell_joints, spell_pose
from motrix_workbench.panels import choices
from motrix_workbench.panels.terminal.board import SOURCE, Board
from motrix_workbench.panels.terminal.menu import Entry
from motrix_workbench.panels.terminal.shortcuts import Shortcut
from motrix_workbench.panels.terminal.text import spelled
from motrix_workbench.panels.terminal.tuning import allowed
from motrix_workbench.settings import Tunable

PROMPT = "a command, or setting = value"
PLACE_PROMPT = "a place, or a pose's name"
RUN_PROMPT = "a task, or a model in the working folder"


def search(
    board: Board, shortcuts: Iterable[Shortcut], type_value: Callable[[str], None], query: str
) -> list[Entry]:
    name, equals, text = (part.strip() for part in query.partition("="))
    if equals and name in board.tunables:
        return _assignments(board, board.tunables[name], text)
    layout, send = board.layout, board.link.send
    entries = []
    for shortcut in shortcuts:
        why = board.frame.refused.get(shortcut.action or "")
        run = None if why else shortcut.run
        entries.append(Entry(shortcut.label, why or shortcut.hint, run, shortcut.shown))
    for kind, options, command in (
        ("Decider", layout.deciders, SetDecider),
        ("Controller", layout.controllers, SetController),
    ):
        for option in options:
            why = layout.unavailable.get(option, "")
            entries.append(
                Entry(f"{kind}: {option}", why, None if why else partial(send, command(option)))
            )
    entries += [Entry(f"Shove {body}", "", partial(send, Shove(body))) for body in layout.objects]
    entries += [
        Entry(t.name, t.range.hint, partial(type_value, t.name), spelled(board.settings[t.name]))
        for t in layout.tunables
    ]
    return choices.matching(entries + runs(board, ""), name)


def runs(board: Board, query: str) -> list[Entry]:
    rows = choices.runs(board.link.offers, query)
    return [Entry(row.label, row.hint, partial(board.link.send, row.command)) for row in rows]


def places(board: Board, retype: Callable[[str], None], query: str) -> list[Entry]:
    send, text, poses = board.link.send, query.strip(), board.frame.poses
    named = [
        Entry(f"Go to {name}", place, partial(send, GoTo(SOURCE, name)))
        for name, place in ({HOME: ""} | poses).items()
    ]
    if not text:
        now = board.frame.arms[board.arm]
        starts = {
            "Edit the pose": spell_pose(now.tool_pose),
            "Edit the joints": spell_joints(now.joint_pos),
        }
        return named + [
            Entry(label, start, partial(retype, start)) for label, start in starts.items()
        ]
    try:
        read_place(text)
    except InputError:
        entries = choices.matching(named, text)
        if text[0].isalpha():
            entries.append(Entry(f"Save this pose as {text}", "", partial(send, SavePose(text))))
        if text in poses:
            entries.append(Entry(f"Forget {text}", "", partial(send, ForgetPose(text))))
        return entries or [Entry(FORMS)]
    return [Entry(f"Go to {text}", "", partial(send, GoTo(SOURCE, text)))]


def _assignments(board: Board, tunable: Tunable, text: str) -> list[Entry]:
    def assignment(value: bool | float | str) -> Entry:
        label = f"Set to {spelled(value)} {tunable.range.unit}"
        return Entry(label, now, partial(board.set, tunable.name, value))

    now = f"now {spelled(board.settings[tunable.name])}"
    if isinstance(tunable.default, bool | str):
        options = tunable.range.choices or (True, False)
        return [assignment(option) for option in options if spelled(option).startswith(text)]
    try:
        return [assignment(tunable.checked(float(text)))]
    except (ValueError, InputError):
        return [Entry(f"Type a number ({now})", f"from {allowed(tunable)}")]
