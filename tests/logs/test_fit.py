import json
from dataclasses import replace
from pathlib import Path

import mujoco
import numpy as np
import pytest
from logs.known import known_log
from logs.motion import JOINTS, columns_of, write_csv

from motrix_workbench import assets
from motrix_workbench.description import EnvDescription
from motrix_workbench.diagnostics.fitting import words
from motrix_workbench.diagnostics.fitting.estimate import estimate
from motrix_workbench.diagnostics.fitting.fit import fit, split
from motrix_workbench.diagnostics.fitting.moves import Moves
from motrix_workbench.diagnostics.fitting.segments import Segments, cut
from motrix_workbench.diagnostics.fitting.sensitivity import Sensitivity
from motrix_workbench.diagnostics.fitting.unknowns import DOUBTS, Unknowns
from motrix_workbench.diagnostics.following import follow, scene_for_logs
from motrix_workbench.diagnostics.log import Log
from motrix_workbench.errors import InputError
from motrix_workbench.panels.cli import main
from motrix_workbench.robots.load import load_robot

URDF = Path(__file__).parents[2] / "benchmarks" / "six_joints.urdf"


@pytest.fixture(scope="module")
def known():
    return known_log(load_robot(), seed=1, seconds=16, payload=1.5, still=["joint3"])


@pytest.fixture(scope="module")
def fitted(known, tmp_path_factory):
    shares, out = [], tmp_path_factory.mktemp("fit") / "fitted.xml"

    def progress(share):
        shares.append(share)
        assert share == 1 or not list(out.parent.iterdir())  # which a kill would leave behind

    found = fit(EnvDescription(), [known[0]], out, payload=True, progress=progress)
    assert shares == sorted(shares) and shares[-1] == 1 and len(shares) > 4
    return found


def in_mujoco(path, log):
    """Positions at the log's times, from the file as it is but for contacts."""
    model = mujoco.MjModel.from_xml_path(str(path))
    model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONTACT.value
    data, count, positions = mujoco.MjData(model), len(log.joints), []
    mujoco.mj_resetDataKeyframe(model, data, 0)
    data.qpos[:count], data.ctrl[:count] = log.position[0], log.command[0]
    for index in np.flatnonzero(model.actuator_delay):
        held = np.full(model.actuator_history[index, 0], data.ctrl[index])
        mujoco.mj_initCtrlHistory(model, data, index, None, held)
    for command in log.command:
        positions.append(data.qpos[:count].copy())
        data.ctrl[:count] = command
        mujoco.mj_step(model, data, round(log.time[1] / model.opt.timestep))
    return np.array(positions)


def test_it_finds_what_mujoco_was_given(known, fitted):
    values, truth = {(v.kind, v.joint): v for v in fitted.estimate.values}, known[1]
    assert values["delay", ""].value == pytest.approx(truth["delay", ""], abs=0.004)
    assert values["payload", ""].value == pytest.approx(1.5, rel=0.05)
    for key, value in values.items():
        if value.joint == "joint3":
            assert (value.verdict, value.interval) == ("never moved", None)
        else:
            assert value.interval[0] <= truth[key] <= value.interval[1], value
        if value.verdict in ("unknown", "never moved"):
            assert value.value == pytest.approx(value.stated)
        elif value.kind == "friction":
            assert value.value == pytest.approx(truth[key], rel=0.15)
    assert "Never moved, so unknown and left alone: joint3." in words.findings(fitted)
    assert max(fitted.after) < min(fitted.before) / 5


def test_mujoco_and_the_workbench_follow_the_log_alike_with_the_written_file(known, fitted):
    log, scene = known[0].part(0, 400), scene_for_logs(load_robot(fitted.out))
    assert scene.delay == pytest.approx(fitted.estimate.best.delay.item(), abs=1e-6)
    theirs = in_mujoco(fitted.out, log)[:400]
    ours = follow(scene, log, delay=scene.delay).position[0]
    assert np.sqrt(np.mean((theirs - ours)[50:] ** 2)) < 3e-4
    assert np.sqrt(np.mean(np.delete(theirs - log.position, 2, axis=1) ** 2)) < 1e-3


def test_sensitivities_agree_with_finite_differences(known):
    scene, truth = scene_for_logs(load_robot()), known[1]
    unknowns, segments = Unknowns(scene), Segments(scene, cut([known[0]])[3::12])
    keys = list(zip(unknowns.kinds, unknowns.joints, strict=True))
    at = unknowns.coordinates(np.array([truth.get(key, 0) for key in keys]))
    rollout = segments.run(unknowns.candidates(at[None]))
    slopes = Sensitivity(segments, unknowns)(at, rollout.dof_pos[:, 0], rollout.dof_vel[:, 0])
    chosen = [
        i for i, (kind, joint) in enumerate(keys) if joint in ("joint2", "") and kind not in DOUBTS
    ]
    chosen.remove(keys.index(("servo_share", "joint2")))
    nudges = 0.02 * np.eye(len(at))[chosen]
    errors = segments.errors(segments.run(unknowns.candidates(at + np.vstack([nudges, -nudges]))))
    for index, more, less in zip(chosen, *np.split(errors, 2), strict=True):
        differences = (more - less) / 0.04
        miss = np.nansum((slopes[..., index] - differences) ** 2) / np.nansum(differences**2)
        assert np.sqrt(miss) < 0.3, keys[index]


def test_a_move_of_a_stiffness_keeps_the_joints_ratios(known):
    unknowns = Unknowns(scene_for_logs(load_robot()))
    keys = list(zip(unknowns.kinds, unknowns.joints, strict=True))
    values = np.array([known[1].get(key, 0) for key in keys])
    moves = Moves(unknowns, unknowns.coordinates(values), np.ones(len(keys), bool))
    doubled = moves.to(0.5 * np.eye(len(keys))[keys.index(("servo_stiffness", "joint7"))])
    torques = (unknowns.joints == "joint7") & (unknowns.kinds != "servo_share")
    assert unknowns.values(doubled) == pytest.approx(values * np.where(torques, 2, 1))


def test_a_bump_does_not_bend_the_fit(known):
    log, truth = known
    position = log.position.copy()
    position[(log.time > 4.3) & (log.time < 4.7), 1] += 0.05
    found = estimate(load_robot(), split([replace(log, position=position)])[0], payload=True)
    for value in found.values:
        if value.joint == "joint2" and value.kind in ("servo_stiffness", "friction"):
            assert value.value == pytest.approx(truth[value.kind, "joint2"], rel=0.1)


def test_without_steps_the_strength_of_an_unloaded_joint_is_not_claimed():
    robot = load_robot()
    log, truth = known_log(robot, seed=2, seconds=16, jumps=False)
    values = {(v.kind, v.joint): v for v in estimate(robot, split([log])[0]).values}
    assert values["servo_stiffness", "joint7"].verdict in ("unknown", "loose")
    assert values["servo_stiffness", "joint2"].verdict == "fitted"
    for key, value in values.items():
        assert value.interval[0] <= truth[key] <= value.interval[1], value


def test_a_fit_that_the_held_out_data_contradicts_is_not_written(known, tmp_path):
    log = known[0].part(0, 620)
    position = log.position.copy()
    as_stated = follow(scene_for_logs(load_robot()), log).position[0]
    for part in split([log])[1]:
        held_out = np.isin(log.time, part.time)
        position[held_out] = as_stated[held_out]
    found = fit(EnvDescription(), [replace(log, position=position)], tmp_path / "fitted.xml")
    assert found.out is None and not list(tmp_path.iterdir())
    assert "Nothing was written" in words.outcome(found)


def test_a_urdf_becomes_mjcf_with_its_servos(tmp_path, capsys):
    robot, time = load_robot(URDF), np.arange(350) / 50
    scene, names = scene_for_logs(robot), robot.arms[0].joints
    command = scene.home_pos[:6] + 0.1 * (1 - np.cos(time[:, None] * np.linspace(2, 4, 6)))

    log = Log(
        name="", joints=names, time=time, position=command, command_time=time, command=command
    )
    softer = replace(scene.joints.nominal, servo_stiffness=scene.joints.nominal.servo_stiffness / 2)
    log = replace(log, position=follow(scene, log, softer, delay=0.03).position[0])
    path = write_csv(tmp_path / "run.csv", columns_of(time, log.position, command))
    matches = [f"--joint={ours}={theirs}" for ours, theirs in zip(JOINTS, names, strict=True)]
    out = tmp_path / "fitted.xml"
    assert (
        main(["fit", str(path), "--robot", str(URDF), "--out", str(out), "--json", *matches]) == 0
    )
    report = json.loads(capsys.readouterr().out)
    assert report["out"] == str(out)
    assert any("softer than the file says" in line for line in report["summary"])
    assert np.abs(in_mujoco(out, log) - log.position)[25:].max() < 2e-3
    again = load_robot(out)
    assert [(arm.name, arm.joints) for arm in again.arms] == [(robot.arms[0].name, names)]
    assert scene_for_logs(again).delay == pytest.approx(0.03, abs=0.004)


def test_what_cannot_be_fitted_is_refused(known, tmp_path):
    log, out, own = known[0], tmp_path / "fitted.xml", tmp_path / "arm.xml"
    own.write_bytes(assets.ROBOT.read_bytes())
    for logs, target, cause in (
        ([log], own, "robot's own files"),
        ([log], tmp_path / "missing" / "fitted.xml", "cannot write"),
        ([log.part(0, 200)], out, "too short"),
        ([replace(log, command=log.command * np.nan)], out, "has no commands"),
        ([replace(log, command=log.command * 0)], out, "nothing to fit"),
    ):
        with pytest.raises(InputError, match=cause):
            fit(EnvDescription(robot=str(own)), logs, target)
    assert list(tmp_path.iterdir()) == [own] and own.read_bytes() == assets.ROBOT.read_bytes()
