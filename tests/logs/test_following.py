"""A log's commands, simulated."""

from dataclasses import replace

import numpy as np
from logs.motion import columns_of, write_csv

from motrix_workbench.diagnostics.following import follow
from motrix_workbench.recording.logs import read_log


def test_only_the_world_with_the_true_values_matches_mujoco(scene, motion, tmp_path):
    log = read_log(write_csv(tmp_path / "a.csv", columns_of(*motion)), scene.robot)
    friction = np.array([3, 0, 3, 3], np.float32)[:, None] * np.ones(6, np.float32)
    physics = replace(scene.joints.nominal, friction=friction)
    followed = follow(scene, log, physics, np.array([0, 0, 0, 1]), np.array([16, 16, 0, 16]) / 1e3)
    true, *wrong = followed.rms.max(axis=1)
    assert true < 5e-4 and min(wrong) > 4e-3


def test_the_simulation_starts_again_after_a_gap(scene, motion, tmp_path):
    kept = np.r_[:30, 70:100]
    columns = {name: values[kept] for name, values in columns_of(*motion).items()}
    log = read_log(write_csv(tmp_path / "a.csv", columns), scene.robot)
    assert log.starts == (0, 30) and "Gaps: 1, the first at 0.58 s" in log.notes[0]
    error = np.abs(follow(scene, log).error[0])
    assert error[30].max() < 1e-6 and error.max() < 0.05


def test_joints_without_commands_are_not_judged(scene, motion, tmp_path):
    columns = columns_of(*motion)
    del columns["lift_command"], columns["roll"], columns["roll_command"]
    log = read_log(write_csv(tmp_path / "a.csv", columns), scene.robot)
    followed = follow(scene, log)
    assert np.isnan(followed.rms[0]).tolist() == [False, True, False, False, False]
    assert np.abs(followed.position[0] - log.position).max() < 0.1
