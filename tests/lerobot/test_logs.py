"""A dataset that LeRobot itself wrote, as a log."""

from pathlib import Path

import numpy as np
import pytest
from logs.motion import JOINTS, columns_of, named_arm, simulate, write_csv
from support import six_joints

from motrix_workbench.diagnostics.following import follow
from motrix_workbench.errors import InputError
from motrix_workbench.log_hints import LogHints
from motrix_workbench.recording.logs import read_log
from motrix_workbench.robots.load import load_robot
from motrix_workbench.sim.scene import Scene

datasets = pytest.importorskip("lerobot.datasets")


def test_a_dataset_in_degrees_gives_the_figures_of_a_csv(tmp_path):
    named_arm(arm := Path(six_joints(tmp_path, base="")["robot"]))
    scene, motion = Scene(load_robot(str(arm), ["tip"])), simulate(arm, friction=3, delay_steps=8)
    feature = {"dtype": "float32", "shape": (6,), "names": [f"{name}.pos" for name in JOINTS]}
    features, root = {"observation.state": feature, "action": feature}, tmp_path / "dataset"
    dataset = datasets.LeRobotDataset.create("local/log", 50, features, root, use_videos=False)
    for _episode in range(2):
        for state, action in zip(*np.degrees(motion[1:], dtype=np.float32), strict=True):
            dataset.add_frame({"observation.state": state, "action": action, "task": "swing"})
        dataset.save_episode()
    dataset.finalize()

    csv = read_log(write_csv(tmp_path / "a.csv", columns_of(*motion)), scene.robot)
    for hints in (LogHints(units="deg"), LogHints(units="deg", episode=1)):
        log = read_log(root, scene.robot, hints)
        np.testing.assert_allclose(follow(scene, log).rms, follow(scene, csv).rms, rtol=1e-3)
    with pytest.raises(InputError, match="its episodes are 0 to 1"):
        read_log(root, scene.robot, LogHints(episode=2))
