"""Named poses, and the inputs that take an arm to one or to a typed place."""

import numpy as np

from motrix_workbench.envs import Env
from motrix_workbench.errors import InputError, unknown
from motrix_workbench.loop import commands as c
from motrix_workbench.loop.places import Place, read_place, spell_joints, spell_pose

_MOST_POSES = 100
_LONGEST_NAME = 40
_SPELLING = 1e-4  # rad or m: a joint saved at its limit may be rounded past it


class Poses:
    def __init__(self, env: Env):
        self.named: dict[str, str] = {}  # places by name; a new dict whenever one has changed
        self._env = env

    def save(self, name: str, place: str | None, arm: int) -> None:
        """Without a place, it is where that arm is now."""
        name = name.strip()
        if not (name[:1].isalpha() and len(name) <= _LONGEST_NAME) or _is_notation(name):
            raise InputError(
                f"a pose's name starts with a letter, has at most {_LONGEST_NAME} characters, "
                f"and is not home or a place itself; {name!r} will not do"
            )
        if len(self.named.keys() | {name}) > _MOST_POSES:
            raise InputError(f"there are {_MOST_POSES} named poses already")
        if place is not None:
            read_place(place)
        self.named = self.named | {name: place or self._here(arm)}

    def forget(self, name: str) -> None:
        if name not in self.named:
            raise unknown("pose", name, self.named)
        self.named = {other: place for other, place in self.named.items() if other != name}

    def inputs(self, command: c.GoTo, arm: int) -> list[c.Drag] | list[c.MoveJoint]:
        """`arm` goes, unless the place names another."""
        place = self._place(command.place.strip(), arm)
        arm = arm if place.arm is None else place.arm
        if arm not in range(len(self._env.arms)):
            raise InputError(f"there is no arm {arm + 1}")
        handle = self._env.arms[arm]
        if place.pos is not None:
            quat = handle.target.quat_xyzw[0] if place.quat_xyzw is None else place.quat_xyzw
            return [c.Drag(command.source, tuple(place.pos), tuple(quat), held=False, arm=arm)]
        assert place.joint_pos is not None
        names, values = handle.spec.joints, place.joint_pos.tolist()
        if len(values) != len(names):
            raise InputError(f"{handle.spec.name} has {len(names)} joints, not {len(values)}")
        limits = handle.limits
        for name, value, low, high in zip(names, values, limits.lower, limits.upper, strict=True):
            if not low - _SPELLING <= value <= high + _SPELLING:
                raise InputError(f"{name} goes from {low:.3g} to {high:.3g}, not to {value:g}")
        return [c.MoveJoint(command.source, i, value, arm) for i, value in enumerate(values)]

    def _place(self, text: str, arm: int) -> Place:
        if text == c.HOME:
            home = self._env.arms[arm].home
            if self._by_joints:
                return Place(joint_pos=home.joint_pos[0])
            return Place(pos=home.ee_pos[0], quat_xyzw=home.ee_quat_xyzw[0])
        if text[:1].isalpha() and text not in self.named and not _is_notation(text):
            raise unknown("pose", text, [c.HOME, *self.named])
        return read_place(self.named.get(text, text))

    def _here(self, arm: int) -> str:
        state = self._env.arms[arm].state
        place = spell_pose(np.concatenate([state.ee_pos[0], state.ee_quat_xyzw[0]]))
        if self._by_joints:
            place = spell_joints(state.joint_pos[0])
        return f"arm {arm + 1}: {place}" if len(self._env.arms) > 1 else place

    @property
    def _by_joints(self) -> bool:
        """So that going to a saved pose keeps the controller that it was saved under."""
        return self._env.controller == "joint"


def _is_notation(text: str) -> bool:
    words = text.lower().replace(":", " : ").split()
    return text == c.HOME or words[:1] == ["joints"] or (text[:3].lower() == "arm" and ":" in words)
