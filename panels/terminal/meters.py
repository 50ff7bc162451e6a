"""The present values as bars: joints, reward terms and the gamepad."""

import math

from rich.cells import cell_len
from rich.style import Style

from motrix_workbench.loop.commands import PAD_AXES, PAD_BUTTONS
from motrix_workbench.panels.terminal import look
from motrix_workbench.panels.terminal.lines import (
    Line,
    Span,
    bar,
    flowed,
    heading,
    padded,
    paragraph,
    signed_bar,
    slider,
    spread,
)
from motrix_workbench.panels.terminal.pane import Pane
from motrix_workbench.panels.terminal.text import number, printable, without_common_stem

_ROOMY = 70  # cells from which limits and units are written out
_LEAST_TERM = 16  # cells for a reward term's name and value
_NEAR_LIMIT, _AT_LIMIT = 0.5, 0.95


class Joints(Pane):
    fits_its_lines = True

    def draw(self, width: int, height: int) -> list[Line]:
        board = self.board
        arm, now = board.layout.arms[board.arm], board.frame.arms[board.arm]
        roomy, reason = width >= _ROOMY, board.frame.reason
        joints = arm.joints if roomy else without_common_stem(arm.joints)
        names = min(max(cell_len(printable(n)) for n in (*joints, "gripper")), width // 5)
        room = max(width - names - (41 if roomy else 17), 6)
        torque_bar = room * 2 // 5 | 1
        track = room - torque_bar
        title = f"Joints of {arm.name}" if len(board.layout.arms) > 1 else "Joints"
        torques = now.joint_torque
        if torques is None:
            track = room + 8
        lines = [heading(title, width, "measured" if torques is None else "position and torque")]
        for i, name in enumerate(joints):
            position, limit = now.joint_pos[i], arm.torque_limit[i]
            low, high = arm.lower[i], arm.upper[i]
            if math.isfinite(high - low) and high > low:
                place = (position - low) / (high - low)
            else:
                place = (position / math.tau + 0.5) % 1
            colour = look.ink(look.joint_colour(i))
            culprit = (reason.arm, reason.joint) == (board.arm, i)
            units = ("rad", "N m") if arm.hinge[i] else ("m", "N")
            notes = (
                f" {units[0]:3} {low:6.2f} ",
                f" {high:<5.2f}",
                f" {units[1]:3} ±{limit:<3.0f}",
            )
            before, after, last = (Span(note if roomy else " ", look.MUTED) for note in notes)
            lines.append(
                [
                    Span(padded(name, names), look.WARN + look.CURSOR if culprit else colour),
                    Span(f"{position:z7.3f}", _alarm(now.limit_nearness[i])),
                    before,
                    *slider(place, track, colour),
                    after,
                ]
            )
            if torques is not None:
                load = torques[i] / limit if limit > 0 else 0.0
                figure = Span(f"{torques[i]:z7.1f}", _alarm(2 * abs(load) - 1))
                lines[-1] += [*signed_bar(load, torque_bar, colour), figure, last]
        if arm.has_gripper:
            label = [Span(padded("gripper", names), look.MUTED), Span(f"{now.grip:z7.0%}")]
            gap = Span(" open".ljust(12) if roomy else " ", look.MUTED)
            lines.append([*label, gap, *bar(now.grip, track, look.MUTED)])
        return [*lines, self._tool(names)]

    def _tool(self, names: int) -> Line:
        now = self.board.frame.arms[self.board.arm]
        line = [Span(padded("tool", names), look.MUTED)]
        for colour, value in zip(look.AXES.values(), now.tool_pose, strict=False):
            line.append(Span(f"{value:z7.3f}", look.ink(colour)))
        return [*line, Span(" m", look.MUTED)]


def _alarm(nearness: float) -> Style:
    return look.BAD if nearness > _AT_LIMIT else look.WARN if nearness > _NEAR_LIMIT else look.TEXT


class Reward(Pane):
    """Terms go in further columns, without their bars, when the rows run out."""

    _scale = 1e-3  # the largest term so far, so that the bars do not rescale as they move

    def on_mount(self) -> None:
        terms = max(len(self.board.reward_terms), 1)
        self.styles.height = 1 + (
            math.ceil(terms / 2) if terms > 5 and self.has_class("compact") else terms
        )

    def draw(self, width: int, height: int) -> list[Line]:
        board, names = self.board, self.board.reward_terms
        if not names:
            return [heading("Reward", width), [Span("This task has no reward.", look.MUTED)]]
        values = board.values(names)
        self._scale = max([self._scale, *(abs(v) for v in values if math.isfinite(v))])
        rows = max(height - 1, 1)
        columns = min(math.ceil(len(names) / rows), max(width // _LEAST_TERM, 1))
        rows = min(rows, math.ceil(len(names) / columns))
        size = (width + 1) // columns - 1
        label = max(min(max(len(name) for name in names) - len("reward."), size - 8), 1)
        lines: list[Line] = [[] for _ in range(rows)]
        for i, (name, value) in enumerate(zip(names[: rows * columns], values, strict=False)):
            term = [Span(padded(name.removeprefix("reward."), label), look.MUTED)]
            term.append(Span(f"{number(value):>8} "))
            if (room := size - label - 9) > 3:
                term += bar(abs(value) / self._scale, room, look.GOOD if value >= 0 else look.BAD)
            lines[i % rows] += spread(term, [], size + 1)
        left_out = len(names) - rows * columns
        title = f"Reward ({left_out} more terms)" if left_out > 0 else "Reward"
        return [heading(title, width, number(board.frame.reward)), *lines]


class Gamepad(Pane):
    fits_its_lines = True

    def draw(self, width: int, height: int) -> list[Line]:
        pad = self.board.frame.pad
        if pad is None:
            advice = "None. Plug one in here or at the browser's machine, or jog with the keys."
            return [heading("Gamepad", width), *paragraph(advice, width)]
        lines = [heading(f"{pad.name} ({pad.source})", width)]
        half = width // 2 - 1
        meters = [
            [
                Span(f"{name.replace('_', ' '):8}", look.MUTED),
                *(signed_bar if "_" in name else bar)(value, max(half - 9, 2) | 1, look.ACCENT),
            ]
            for name, value in zip(PAD_AXES, pad.axes, strict=False)
        ]
        lines += [spread(a, b, width) for a, b in zip(meters[::2], meters[1::2], strict=False)]
        buttons = [
            [Span(name, look.CURRENT if name in pad.buttons else look.FAINT)]
            for name in PAD_BUTTONS
        ]
        return lines + flowed(buttons, width, gap=1)
