from pathlib import Path

import pytest
from logs.motion import named_arm, simulate
from support import six_joints

from motrix_workbench.robots.load import load_robot
from motrix_workbench.sim.scene import Scene


@pytest.fixture(scope="package")
def arm(tmp_path_factory):
    path = Path(six_joints(tmp_path_factory.mktemp("arm"), base="")["robot"])
    named_arm(path)
    return path


@pytest.fixture(scope="package")
def scene(arm):
    return Scene(load_robot(str(arm), ["tip"]))


@pytest.fixture(scope="package")
def motion(arm):
    """Of an arm with more friction than its file says, whose commands come 16 ms late."""
    return simulate(arm, friction=3.0, delay_steps=8)
