"""A motion as a bag, written by `rosbags`."""

import sqlite3
from contextlib import closing

import numpy as np
from logs.motion import JOINTS
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

JOINT_STATE = "sensor_msgs/msg/JointState"
CONTROLLER_STATE = "control_msgs/msg/JointTrajectoryControllerState"
START = 1_760_000_000 * 10**9
POINTS = {
    "noetic": "desired actual error",
    "foxy": "desired actual error",
    "humble": "reference feedback error output desired actual",
    "jazzy": "reference feedback error output",
}


class Bag:
    def __init__(self, release):
        self.release, self.ros1, self.messages = release, release == "noetic", []
        self.store = get_typestore(Stores[f"ROS{1 if self.ros1 else 2}_{release.upper()}"])
        self.points = POINTS[release].split()
        fields = ["std_msgs/Header header", "string[] joint_names"]
        fields += [f"trajectory_msgs/JointTrajectoryPoint {name}" for name in self.points]
        self.multi = [f"multi_dof_{name}" for name in self.points if len(self.points) > 3]
        if self.multi:
            fields.append("string[] multi_dof_joint_names")
            fields += [f"trajectory_msgs/MultiDOFJointTrajectoryPoint {n}" for n in self.multi]
        self.store.register(get_types_from_msg("\n".join(fields), CONTROLLER_STATE))

    def joint_states(self, topic, time, rows, names=JOINTS, stamped=True):
        for at, row in zip(time, rows, strict=True):
            nothing, header = np.empty(0), self._header(at if stamped else None)
            message = self.store.types[JOINT_STATE](
                header, list(names), row.copy(), nothing, nothing
            )
            self.messages.append((at + 0.003 * stamped, topic, JOINT_STATE, message))
        return self

    def controller_states(self, topic, time, positions, commands):
        types, nothing = self.store.types, np.empty(0)
        zero = types["builtin_interfaces/msg/Duration"](0, 0)
        point = types["trajectory_msgs/msg/JointTrajectoryPoint"]
        for at, position, command in zip(time, positions, commands, strict=True):
            rows = [command, position, *[nothing] * (len(self.points) - 2)]
            fields = [point(row, nothing, nothing, nothing, zero) for row in rows]
            if self.multi:
                multi = types["trajectory_msgs/msg/MultiDOFJointTrajectoryPoint"]([], [], [], zero)
                fields += [[], *[multi] * len(self.multi)]
            message = types[CONTROLLER_STATE](self._header(at), list(JOINTS), *fields)
            self.messages.append((at + 0.003, topic, CONTROLLER_STATE, message))
        return self

    def write(self, path):
        if self.ros1:
            writer, serialise = rosbag1.Writer(path), self.store.serialize_ros1
        else:
            storage = rosbag2.StoragePlugin["MCAP" if self.release == "jazzy" else "SQLITE3"]
            writer = rosbag2.Writer(path, version=8, storage_plugin=storage)
            serialise = self.store.serialize_cdr
        with writer:
            topics = {topic: kind for _, topic, kind, _ in self.messages}
            ends = {t: writer.add_connection(t, k, typestore=self.store) for t, k in topics.items()}
            for at, topic, kind, message in sorted(self.messages, key=lambda each: each[0]):
                writer.write(ends[topic], START + round(at * 1e9), serialise(message, kind))
        if self.release in ("foxy", "humble"):  # they kept no definitions in a bag
            with closing(sqlite3.connect(next(path.glob("*.db3")))) as database:
                database.executescript(
                    "DROP TABLE message_definitions; UPDATE schema SET schema_version = 3;"
                )
        return path

    def _header(self, at):
        stamp = divmod(0 if at is None else START + round(at * 1e9), 10**9)
        time = self.store.types["builtin_interfaces/msg/Time"](*stamp)
        sequence = [0] if self.ros1 else []
        return self.store.types["std_msgs/msg/Header"](*sequence, time, "")
