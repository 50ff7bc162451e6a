"""The scene from above and from the side, and the way from the tool to what matters."""

import math
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from motrix_workbench.controllers import rotations
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.panels.shapes import triangles
from motrix_workbench.panels.terminal import braille, look
from motrix_workbench.panels.terminal.chart import coloured
from motrix_workbench.panels.terminal.lines import Line, Span, heading, padded, spread
from motrix_workbench.panels.terminal.pane import Pane

# Each view's right and up in the world. From above, the keys' cross matches the picture's.
_VIEWS = {
    "Top: x up, y left": np.array([[0, -1, 0], [1, 0, 0]]),
    "Side: x right, z up": np.array([[1, 0, 0], [0, 0, 1]]),
}
_SCENERY, _OTHER_ARM, _ARM, _OBJECT, _GOAL, _TARGET, _TOOL = range(7)  # later ones cover earlier
_COLOURS = [look.faded(look.GREY, 0.7), look.SLATE, look.BLUE, look.AMBER]
_COLOURS += [look.GREEN, look.SERIES[3], look.WHITE]
_SIGNS = {_GOAL: "◎", _TARGET: "×", _TOOL: "+"}
_AROUND = np.array([[math.cos(a), math.sin(a)] for a in np.linspace(0.01, math.tau + 0.01, 25)])
_OUTWARD = np.array([way for way in product((-2, -1, 0, 1, 2), repeat=3) if any(way)])
_MOST_ZOOM = 3
_HAND = 0.1  # of the reach, from the tool
_MOST_OBJECTS = 2


class _Outlines(NamedTuple):
    links: Array  # the index of each one's link; the world comes after the last
    corners: Array  # (outlines, points, 3) that stick out most, in the link's frame


class Projections(Pane):
    """Zoomed out, it holds the arms, the objects and the goal; zoomed in, it follows the tool."""

    _zoom = 0
    _extent: Array | None = None  # the least and greatest corner of all seen so far

    def zoom(self, by: int) -> None:
        self._zoom = min(max(self._zoom + by, 0), _MOST_ZOOM)

    def draw(self, width: int, height: int) -> list[Line]:
        board, columns, rows = self.board, (width - 3) // 2, height - 2
        if columns < 4 or rows < 2:
            return []
        poses = np.vstack([board.frame.link_poses, [0, 0, 0, 0, 0, 0, 1]])[self._outlines.links]
        corners = self._outlines.corners @ rotations.to_matrix(poses[:, 3:]).swapaxes(1, 2)
        corners, kinds = corners + poses[:, None, :3], self._kinds()
        arm = board.frame.arms[board.arm]
        points = {
            _GOAL: board.frame.goal_pos,
            _TARGET: arm.gizmo_pose[:3],
            _TOOL: arm.tool_pose[:3],
        }
        marks = {kind: point for kind, point in points.items() if point is not None}

        low, high = self._grown(np.vstack([*corners[kinds != _SCENERY], *marks.values()]))
        dots = np.array([2 * columns, 4 * rows])
        pitch = max((np.abs(axes @ (high - low)) / dots).max() for axes in _VIEWS.values())
        pitch /= 2**self._zoom
        centre = marks[_TOOL] if self._zoom else (low + high) / 2
        if self._zoom:  # the rest of the arm would hide the fingers
            hand = _HAND * board.layout.arms[board.arm].reach
            apart = np.linalg.norm(corners - centre, axis=2).min(axis=1) > hand
            kept = ~(apart & (kinds == _ARM))
            corners, kinds = corners[kept], kinds[kept]

        pictures = []
        for title, axes in _VIEWS.items():
            to_dots = axes.T * (1, -1) / pitch
            flat = (corners - centre) @ to_dots + dots / 2
            ring = np.take_along_axis(flat, (flat @ _AROUND.T).argmax(axis=1)[..., None], axis=1)
            layers = np.repeat(kinds, len(_AROUND) - 1)
            ends = np.stack([ring[:, :-1], ring[:, 1:]], axis=2).reshape(-1, 2, 2)
            codes, owner = braille.strokes(ends, layers, columns, rows)
            for kind, point in marks.items():
                x, y = ((point - centre) @ to_dots + dots / 2) // (2, 4)
                if 0 <= x < columns and 0 <= y < rows:
                    codes[int(y), int(x)], owner[int(y), int(x)] = ord(_SIGNS[kind]), kind
            pictures.append([heading(title, columns), *coloured(codes, owner, _COLOURS)])
        lines = [
            [*top, Span(" │ ", look.FAINT), *side] for top, side in zip(*pictures, strict=True)
        ]
        scale = Span(f"{100 * pitch * dots[0]:.0f} cm across", look.MUTED)
        return [*lines, spread(_legend(), [scale], width)]

    @cached_property
    def _outlines(self) -> _Outlines:
        """One for each link of an arm, and one for each shape of the rest, which may be hollow."""
        layout = self.board.layout
        moving = {link for arm in layout.arms for link in arm.links}
        solid = {visual.link for visual in layout.visuals if visual.collides}
        groups: dict[tuple[str | None, int], list[Array]] = {}
        for number, visual in enumerate(layout.visuals):
            shown = visual.collides if visual.link in solid else visual.visible
            if shown and len(points := triangles(visual).reshape(-1, 3)):
                key = visual.link, -1 if visual.link in moving else number
                groups.setdefault(key, []).append(_outermost(points))
        links = [(*layout.links, None).index(link) for link, _ in groups]
        corners = [_outermost(np.vstack(parts)) for parts in groups.values()]
        return _Outlines(np.array(links, int), np.reshape(corners, (-1, len(_OUTWARD), 3)))

    def _kinds(self) -> Array:
        layout = self.board.layout
        kinds = dict.fromkeys(layout.objects, _OBJECT)
        kinds |= {link: _OTHER_ARM for arm in layout.arms for link in arm.links}
        kinds |= dict.fromkeys(layout.arms[self.board.arm].links, _ARM)
        of_links = [kinds.get(link, _SCENERY) for link in layout.links]
        return np.array([*of_links, _SCENERY])[self._outlines.links]

    def _grown(self, points: Array) -> Array:
        """The picture stands still, unless something leaves it. What has fallen is not followed."""
        arms = self.board.layout.arms
        bases, reach = np.array([arm.base_pose[:3] for arm in arms]), max(a.reach for a in arms)
        points = np.vstack([np.nan_to_num(points), bases])
        points = points.clip(bases.min(axis=0) - 1.3 * reach, bases.max(axis=0) + 1.3 * reach)
        low, high = points.min(axis=0), points.max(axis=0)
        if self._extent is None or (low < self._extent[0]).any() or (high > self._extent[1]).any():
            self._extent = np.array([low - 0.06 * reach, high + 0.06 * reach])
        return self._extent


def _outermost(points: Array) -> Array:
    return points[[(points @ way).argmax() for way in _OUTWARD]]


def _legend() -> Line:
    names = {
        _TOOL: "tool",
        _TARGET: "target",
        _GOAL: "goal",
        _OBJECT: "objects",
        _SCENERY: "scenery",
    }
    line = []
    for kind, name in names.items():
        sign = Span(_SIGNS.get(kind, "⠶"), look.ink(_COLOURS[kind]))
        line += [sign, Span(f" {name}  ", look.MUTED)]
    return line


class Offsets(Pane):
    """Along the axes that the keys move, each with the key that leads there."""

    fits_its_lines = True

    def draw(self, width: int, height: int) -> list[Line]:
        layout, frame = self.board.layout, self.board.frame
        tool = frame.arms[self.board.arm].tool_pose
        axes = np.eye(3)
        if self.board.settings["teleop.frame"] == "tool":
            axes = rotations.to_matrix(tool[3:])
        poses = {name: frame.link_poses[layout.links.index(name)] for name in layout.objects}
        nearest = sorted(poses, key=lambda name: float(np.linalg.norm(poses[name][:3] - tool[:3])))
        lines = []
        for name in sorted(nearest[:_MOST_OBJECTS]):
            turn = axes[2, 2] * ((_yaw(poses[name]) - _yaw(tool) + 45) % 90 - 45)
            squaring = [*self._step("turn about", "z", turn), Span("° to square", look.MUTED)]
            lines.append(
                self._way(name, look.AMBER, (poses[name][:3] - tool[:3]) @ axes) + squaring
            )
        if frame.goal_pos is not None:
            lines.append(self._way("goal", look.GREEN, (frame.goal_pos - tool[:3]) @ axes))
            if frame.goal_quat_xyzw is not None:
                left = rotations.multiply(frame.goal_quat_xyzw, rotations.conjugate(tool[3:]))
                for axis, angle in zip("xyz", rotations.to_rotvec(left) @ axes, strict=True):
                    lines[-1] += self._step("turn about", axis, math.degrees(angle))
                lines[-1].append(Span("°", look.MUTED))
        return lines

    def _way(self, name: str, colour: str, offset: Array) -> Line:
        line = [Span("to ", look.MUTED), Span(padded(name, 8), look.ink(colour))]
        for axis, metres in zip("xyz", offset, strict=True):
            line += self._step("move along", axis, 1000 * metres)
        return [*line, Span(" mm", look.MUTED)]

    def _step(self, motion: str, axis: str, amount: float) -> Line:
        keys = {meaning: key for key, meaning in self.board.layout.jog_keys.items()}
        key = keys.get(f"{motion} {'+' if amount > 0 else '-'}{axis}", " ")
        return [Span(f"   {key} ", look.ACCENT), Span(f"{abs(amount):4.0f}")]


def _yaw(pose: Array) -> float:
    """In degrees, of whichever of its x and y axes lies flatter."""
    x, y, _ = min(rotations.to_matrix(pose[3:]).T[:2], key=lambda axis: abs(axis[2]))
    return math.degrees(math.atan2(y, x))
