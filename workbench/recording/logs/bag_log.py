"""ROS 1 and ROS 2 bags, through `rosbags`: no ROS has to be installed."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.highlevel import AnyReader
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from motrix_workbench.errors import InputError, summary, unknown
from motrix_workbench.log_hints import LogHints
from motrix_workbench.recording.logs.channels import Channel, Contents
from motrix_workbench.recording.logs.names import Names, is_command, listed

JOINT_STATE = "sensor_msgs/msg/JointState"
CONTROLLER_STATE = "control_msgs/msg/JointTrajectoryControllerState"
# Before Iron, a bag did not hold its types. A controller's state had these points in the arm's
# joints and in multi-DOF joints: in Humble, early in Humble, and until Galactic.
_OLD_LAYOUTS = (
    ("reference feedback error output desired actual",) * 2,
    ("desired actual error",) * 2,
    ("desired actual error", ""),
)


@dataclass(frozen=True)
class _Stream:
    """Messages of one topic that name the same joints."""

    topic: str
    of_controller: bool
    is_command: bool
    joints: tuple[str, ...]

    @property
    def rank(self) -> int:
        """Where several have a joint, the least is taken: a controller has both on one clock."""
        if self.of_controller:
            return 0
        return 1 if self.topic.strip("/") == "joint_states" else 2


def read_bag(path: Path, names: Names, hints: LogHints) -> Contents:
    try:
        with AnyReader([path], default_typestore=get_typestore(Stores.ROS2_HUMBLE)) as reader:
            streams = _read_streams(reader, hints)
    except InputError:
        raise
    except Exception as error:  # each storage format has errors of its own
        raise InputError(f"it cannot be read as a bag: {summary(error)}") from None

    found: dict[tuple[str, bool], list[tuple[_Stream, Channel]]] = defaultdict(list)
    for stream, (stamps, positions) in streams.items():
        time = np.frombuffer(stamps, np.int64)
        rows = np.frombuffer(positions).reshape(len(time), -1)
        for place, meaning in names.match(stream.joints).items():
            channel = Channel(
                label=stream.joints[place],
                meaning=replace(meaning, is_command=stream.is_command),
                time=time,
                values=rows[:, place],
            )
            found[meaning.joint, stream.is_command].append((stream, channel))
    if all(command for _joint, command in found):
        raise names.nothing_in(list(dict.fromkeys(j for stream in streams for j in stream.joints)))

    chosen = [_best(rivals) for rivals in found.values()]
    start = min(channel.time.min() for rivals in chosen for _, channel in rivals)
    contents = Contents()
    for rivals in chosen:
        time = np.concatenate([channel.time for _, channel in rivals])
        values = np.concatenate([channel.values for _, channel in rivals])
        contents.channels.append(replace(rivals[0][1], time=(time - start) / 1e9, values=values))
    for command, kind in ((False, "Measured positions"), (True, "Commands")):
        topics = {s.topic for rivals in chosen for s, _ in rivals if s.is_command == command}
        if topics:
            contents.notes.append(f"{kind} are from {', '.join(sorted(topics))}.")
    return contents


def _best(rivals: list[tuple[_Stream, Channel]]) -> list[tuple[_Stream, Channel]]:
    """Controllers take turns at a joint, so all of them count."""
    rank = min(stream.rank for stream, _ in rivals)
    best = [(stream, channel) for stream, channel in rivals if stream.rank == rank]
    stream, channel = best[0]
    if len(topics := sorted({each.topic for each, _ in best})) > 1 and not stream.of_controller:
        flag = "--command-topic" if stream.is_command else "--topic"
        raise InputError(f"{channel.joint} is in {' and '.join(topics)}; choose with {flag}")
    return best


def _read_streams(reader: AnyReader, hints: LogHints) -> dict[_Stream, tuple[array, array]]:
    """Each one's times in ns, and its positions row after row."""
    usable = [c for c in reader.connections if c.msgtype in (JOINT_STATE, CONTROLLER_STATE)]
    if not usable:
        others = listed(sorted(reader.topics)) or "none"
        raise InputError(f"it has no JointState or controller state; its topics are {others}")
    for topic in filter(None, (hints.topic, hints.command_topic)):
        if not any(_is(connection.topic, topic) for connection in usable):
            raise unknown("topic of joint positions", topic, sorted({c.topic for c in usable}))

    streams: dict[_Stream, tuple[array, array]] = defaultdict(lambda: (array("q"), array("d")))
    decoders: dict[str, Callable[[bytes], Any]] = {}
    for connection, received, data in reader.messages(usable):
        topic = connection.topic
        if topic not in decoders:
            decoders[topic] = _decoder(reader, connection.msgtype, data)
        message = decoders[topic](data)
        stamp = message.header.stamp.sec * 10**9 + message.header.stamp.nanosec
        for stream, position in _parts(topic, message, hints):
            wanted = hints.command_topic if stream.is_command else hints.topic
            if len(position) == len(stream.joints) > 0 and (not wanted or _is(topic, wanted)):
                stamps, positions = streams[stream]
                stamps.append(stamp or received)
                positions.frombytes(position.astype(float).tobytes())
    return streams


def _parts(topic: str, message: Any, hints: LogHints) -> Iterator[tuple[_Stream, Any]]:
    if hasattr(message, "name"):
        command = _is(topic, hints.command_topic) or (
            is_command(topic) and not _is(topic, hints.topic)
        )
        yield _Stream(topic, False, command, tuple(message.name)), message.position
        return
    for command, fields in ((False, ("feedback", "actual")), (True, ("reference", "desired"))):
        for field in fields:
            if point := getattr(message, field, None):
                yield _Stream(topic, True, command, tuple(message.joint_names)), point.positions


def _is(topic: str, named: str | None) -> bool:
    return named is not None and topic.strip("/") == named.strip("/")


def _decoder(reader: AnyReader, kind: str, sample: bytes) -> Callable[[bytes], Any]:
    if kind in reader.typestore.types:
        return partial(reader.deserialize, typ=kind)
    for points, multi_dof in _OLD_LAYOUTS:
        fields = ["std_msgs/Header header", "string[] joint_names"]
        fields += [f"trajectory_msgs/JointTrajectoryPoint {name}" for name in points.split()]
        if multi_dof:
            fields.append("string[] multi_dof_joint_names")
        for name in multi_dof.split():
            fields.append(f"trajectory_msgs/MultiDOFJointTrajectoryPoint multi_dof_{name}")
        store = get_typestore(Stores.ROS2_HUMBLE)
        store.register(get_types_from_msg("\n".join(fields), CONTROLLER_STATE))
        with suppress(SerdeError):
            store.deserialize_cdr(sample, kind)
            return partial(store.deserialize_cdr, typename=kind)
    raise InputError(f"it does not define {kind}, and no release of ROS 2 has it in that form")
