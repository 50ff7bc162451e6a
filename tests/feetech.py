"""Six STS3215 servos that answer Feetech's protocol on a pseudo-terminal, for LeRobot's drivers."""

import json
import math
import os
import select
import threading
import time
import tty

JOINTS = ("shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll", "gripper")
PING, READ, WRITE, SYNC_READ, SYNC_WRITE = 1, 2, 3, 0x82, 0x83
MODEL, LOWEST, HIGHEST, TORQUE, POSITION = 3, 9, 11, 40, 56  # addresses
LOW, HIGH = 548, 3548  # the calibrated range, in ticks


class Servos:
    """`port` exists while it is plugged in. `folder` gets the calibration of the id "test"."""

    def __init__(self, folder):
        self.port, self.delay, self.reads = folder / "port", 0.0, 0
        self.tables = {number: bytearray(256) for number in range(1, 7)}
        for number in self.tables:
            for address, value in ((MODEL, 777), (LOWEST, LOW), (HIGHEST, HIGH)):
                self._store(number, address, value)
        self.move([0] * 5, opening=1)
        shared = {"drive_mode": 0, "homing_offset": 0, "range_min": LOW, "range_max": HIGH}
        calibration = {name: {"id": i + 1} | shared for i, name in enumerate(JOINTS)}
        (folder / "test.json").write_text(json.dumps(calibration))
        self.options = {"port": str(self.port), "id": "test", "calibration_dir": str(folder)}

    def move(self, angles, opening=None):
        for number, angle in enumerate(angles, 1):
            self._store(number, POSITION, round((LOW + HIGH) / 2 + angle * 4095 / math.tau))
        if opening is not None:
            self._store(6, POSITION, round(LOW + opening * (HIGH - LOW)))

    def plug(self):
        self._ours, self._theirs = os.openpty()
        tty.setraw(self._theirs)
        self.port.symlink_to(os.ttyname(self._theirs))
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def unplug(self):
        if self.port.is_symlink():
            self.port.unlink()
            self._thread.join()
            os.close(self._ours)
            os.close(self._theirs)

    def _store(self, number, address, value):
        self.tables[number][address : address + 2] = value.to_bytes(2, "little")

    def _serve(self):
        data = b""
        while self.port.is_symlink():
            if select.select([self._ours], [], [], 0.02)[0]:
                data += os.read(self._ours, 1024)
            while len(data) > 3 and len(data) >= (end := 4 + data[3]):
                packet, data = data[:end], data[end:]
                assert packet[:2] == b"\xff\xff" and sum(packet[2:]) & 0xFF == 0xFF
                self._obey(packet[2], packet[4], packet[5:-1])

    def _obey(self, number, instruction, words):
        if instruction == SYNC_READ:
            time.sleep(self.delay)
            self.reads += 1
            for each in words[2:]:
                self._obey(each, READ, words[:2])
        elif instruction == SYNC_WRITE:
            address, size = words[:2]
            for at in range(2, len(words), size + 1):
                self.tables[words[at]][address : address + size] = words[at + 1 :][:size]
        elif table := self.tables.get(number):
            answer = table[words[0] :][: words[1]] if instruction == READ else b""
            if instruction == WRITE:
                table[words[0] : words[0] + len(words) - 1] = words[1:]
            body = bytes([number, len(answer) + 2, 0, *answer])
            os.write(self._ours, b"\xff\xff" + body + bytes([~sum(body) & 0xFF]))
