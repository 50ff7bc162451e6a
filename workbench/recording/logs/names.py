"""Which of the robot's joints a log's name means, and whether it is a command."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from motrix_workbench.errors import InputError, unknown
from motrix_workbench.log_hints import LogHints
from motrix_workbench.recording.logs.joints import Joint

_COMMANDS = {"action", "cmd", "command", "commanded", "ctrl", "des", "desired", "goal", "ref"}
_COMMANDS |= {"reference", "setpoint", "target", "commands", "actions"}
_FILLERS = {"actual", "angle", "feedback", "field", "j", "joint", "joints", "meas", "measured"}
_FILLERS |= {"obs", "observation", "pos", "position", "positions", "present", "q", "qpos", "state"}
_FILLERS |= {"states", "theta"}
_UNITS = {"deg", "degrees", "rad", "radians", "mm", "m"}
_OTHER_QUANTITIES = {"acc", "acceleration", "current", "ddq", "dq", "effort", "err", "error"}
_OTHER_QUANTITIES |= {"force", "load", "qd", "qdd", "qvel", "speed", "tau", "temp", "temperature"}
_OTHER_QUANTITIES |= {"torque", "vel", "velocities", "velocity", "voltage", "sim", "simulated"}
_UNLIKE, _ALIKE, _IDENTICAL = (0, 0), (1000, 0), (1000, 1)

Key = tuple[str, ...]


@dataclass(frozen=True)
class Meaning:
    joint: str
    is_command: bool
    sign: int = 1


def words(name: str) -> list[str]:
    """`shoulderPan_joint1` has shoulder, pan, joint and 1."""
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def unit_in(name: str) -> str | None:
    """As in `elbow_deg`."""
    return next((word for word in words(name)[1:] if word in _UNITS), None)


def is_command(name: str) -> bool:
    return bool(_COMMANDS & set(words(name)))


def _key(name: str) -> Key:
    """The words that tell one joint from another."""
    telling = (word for word in words(name) if word not in _COMMANDS | _FILLERS | _UNITS)
    return tuple(word.lstrip("0") or "0" for word in telling)


class Names:
    """Matches names as they are, then without a prefix such as `panda_`, or else by number."""

    def __init__(self, joints: Mapping[str, Joint], hints: LogHints):
        self.joints, self._hints = joints, hints
        self._guesses: dict[str, str] = {}
        self._keys = {name: _key(name) for name in joints}
        for target in (*hints.joint.values(), *hints.command.values()):
            if target and target.removeprefix("-") not in joints:
                raise unknown("joint", target, joints)

    def match(self, labels: Sequence[str]) -> dict[int, Meaning]:
        """By the label's place. Those that mean no joint are left out."""
        told = {place: self._told(label, labels) for place, label in enumerate(labels)}
        found = {place: meaning for place, meaning in told.items() if meaning and meaning.joint}
        for command in (False, True):
            keys = {
                place: _key(label)
                for place, label in enumerate(labels)
                if told[place] is None
                and self._is_command(label) == command
                and (label in self.joints or not _OTHER_QUANTITIES & set(words(label)))
            }
            taken = {meaning.joint for meaning in found.values() if meaning.is_command == command}
            for place, joint in self._recognise(labels, keys).items():
                if joint not in taken:
                    found[place] = Meaning(joint, command)
                    if not (command or _same(keys[place], self._keys[joint])):
                        self._guesses.setdefault(joint, labels[place])
        seen: dict[tuple[str, bool], int] = {}
        for place, meaning in found.items():
            if (other := seen.setdefault((meaning.joint, meaning.is_command), place)) != place:
                raise InputError(
                    f"both {labels[other]!r} and {labels[place]!r} could be {meaning.joint}; "
                    f"choose with --joint NAME={meaning.joint}, and name a column of commands "
                    f"with --command NAME={meaning.joint}"
                )
        return dict(sorted(found.items()))

    def notes(self) -> list[str]:
        """The matches that were not plain."""
        pairs = ", ".join(f"{label} as {joint}" for joint, label in self._guesses.items())
        return [f"Names are read so: {pairs}."] if pairs else []

    def nothing_in(self, labels: Sequence[str]) -> InputError:
        return InputError(
            f"none of its names ({listed(labels)}) is a measured joint of the robot "
            f"({', '.join(self.joints)}); match them with --joint NAME=JOINT"
        )

    def _is_command(self, label: str) -> bool:
        return label not in self.joints and is_command(label)

    def _told(self, label: str, labels: Sequence[str]) -> Meaning | None:
        hints, command = self._hints, self._is_command(label)
        # A hint about `motor_a` holds for `motor_a_command`, and for `motor_a.pos` if it must.
        alike = [
            target
            for name, target in hints.joint.items()
            if _same(_key(name), _key(label)) and (command or name not in labels)
        ]
        if label in hints.command:
            target, command = hints.command[label], True
        elif label in hints.joint:
            target = hints.joint[label]
        elif alike:
            target = alike[0]
        else:
            return None
        return Meaning(target.removeprefix("-"), command, -1 if target.startswith("-") else 1)

    def _recognise(self, labels: Sequence[str], keys: dict[int, Key]) -> dict[int, str]:
        found, likeness = {}, {}
        for place, key in keys.items():
            label = labels[place]
            scores = {name: _likeness(key, own) for name, own in self._keys.items()}
            if label in scores:
                scores[label] = _IDENTICAL
            best = max(scores.values())
            fitting = [name for name, score in scores.items() if score == best != _UNLIKE]
            if len(fitting) > 1:
                raise InputError(
                    f"{label!r} could be {' or '.join(fitting)}; choose with --joint {label}=JOINT"
                )
            if fitting:
                found[place], likeness[place] = fitting[0], best
        closest = {
            place: joint
            for place, joint in found.items()
            if all(likeness[place] >= likeness[rival] for rival in found if found[rival] == joint)
        }
        return self._by_number(labels, keys, closest)

    def _by_number(
        self, labels: Sequence[str], keys: dict[int, Key], found: dict[int, str]
    ) -> dict[int, str]:
        """`q0` to `q5`, or `q1` to `q6`, are the six joints of any arm, in order."""
        series: dict[Key, dict[int, int]] = {}
        for place, key in keys.items():
            if key and key[-1].isdecimal():
                series.setdefault(key[:-1], {})[int(key[-1])] = place
        arm = [name for name, joint in self.joints.items() if joint.of_arm]
        for prefix, places in series.items():
            first, named = min(places), [place in found for place in places.values()]
            from_zero = first == 0 and places[0] not in found and any(named)
            if from_zero or not (prefix or found):
                if first <= 1 and sorted(places) == list(range(first, first + len(arm))):
                    return {places[first + index]: name for index, name in enumerate(arm)}
                raise InputError(
                    f"{listed([labels[place] for place in places.values()])} do not number the "
                    f"robot's joints ({', '.join(arm)}); match them with --joint NAME=JOINT"
                )
        return found


def listed(labels: Sequence[str], most: int = 12) -> str:
    shown = ", ".join(map(repr, labels[:most]))
    return shown if len(labels) <= most else f"{shown} and {len(labels) - most} more"


def _same(logged: Key, joint: Key) -> bool:
    return bool(logged) and "".join(logged) == "".join(joint)


def _likeness(logged: Key, joint: Key) -> tuple[int, int]:
    """Greater for a closer match. One name may have a prefix that the other lacks."""
    if _same(logged, joint):
        return _ALIKE
    short, long = sorted((logged, joint), key=len)
    if short and long[-len(short) :] == short:
        return len(short), len(short) - len(long)
    return _UNLIKE
