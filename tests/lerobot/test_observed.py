"""LeRobot's own driver of an SO-101 follower, over a serial line to stand-ins for its servos."""

import gc
from copy import deepcopy

import pytest
from feetech import JOINTS, TORQUE, Servos

from motrix_workbench.deciders.observed_robot import ObservedRobot

pytest.importorskip("lerobot.datasets")


def test_a_mirrored_robot_is_read_and_no_register_changes(tmp_path):
    servos, angles = Servos(tmp_path), [0.3, -0.4, 0.5, -0.6, 0.7]
    with pytest.raises(OSError, match="Could not connect"):
        ObservedRobot("so101_follower", **servos.options)
    servos.move(angles, opening=0.25)
    for table in servos.tables.values():
        table[TORQUE] = 1
    before = deepcopy(servos.tables)
    servos.plug()
    try:
        robot = ObservedRobot("so101_follower", **servos.options)
        gc.collect()
        reading = robot.read()
        robot.close()
    finally:
        servos.unplug()
    assert reading.joints == pytest.approx(dict(zip(JOINTS, angles, strict=False)), abs=2e-3)
    assert reading.opening == pytest.approx(0.25) and servos.tables == before
