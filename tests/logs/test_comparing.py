"""`compare`: a log played beside its simulation."""

import json

import numpy as np
import pytest
from logs.motion import HOME, JOINTS, columns_of, simulate, write_csv
from support import Bench, command_line

from motrix_workbench.diagnostics import comparison
from motrix_workbench.diagnostics.following import follow
from motrix_workbench.loop import commands as c
from motrix_workbench.loop import history
from motrix_workbench.recording.logs import read_log
from motrix_workbench.sim.simulation import Simulation


class Watcher(Bench):
    """Keeps the plotted rows, as a panel does."""

    def __init__(self, arm, log):
        super().__init__(robot=str(arm), ee=["tip"], log=log)
        self.send(c.Pause(True))

    def settle(self, *commands):
        self.send(*commands)
        self.session.use_spare_time(np.inf)
        return self.run().views.comparison

    def plotted(self, term):
        signals = self.session.layout.signals
        return self.rows[:, [i for i, signal in enumerate(signals) if signal.term == term]]

    def _kept(self, frame):
        if frame.past:
            self.times, self.rows = frame.past
        return super()._kept(frame)


@pytest.fixture
def csv(motion, tmp_path):
    return write_csv(tmp_path / "run.csv", columns_of(*motion))


def test_the_ghost_and_the_diagnostics_are_of_the_measured_arm(arm, scene, motion, csv):
    run, (_, measured, commands) = Watcher(arm, csv), motion
    run.settle(c.Scrub(1.0), c.Watch("test", frozenset({"jacobian"})))
    simulated = follow(scene, read_log(csv, scene.robot)).position[0]
    poses = run.env.kinematics.link_poses(np.stack([measured[50], simulated[50]]))
    np.testing.assert_allclose([run.frame.views.measured, run.frame.link_poses], poses, atol=1e-5)
    assert np.abs(poses[0] - poses[1]).max() > 0.005
    tool, jacobian = run.env.kinematics.tool(scene.chains[0], measured[50:51])
    np.testing.assert_allclose(run.frame.views.jacobian[0].world, jacobian[0], atol=1e-5)
    np.testing.assert_allclose(run.plotted("measured.ee_pos")[50], tool[0, :3], atol=1e-5)
    for group, values in (("measured", measured), ("simulated", simulated), ("command", commands)):
        np.testing.assert_allclose(run.plotted(f"{group}.joint_pos"), values, atol=1e-5)
    misses = run.plotted("sim_minus_measured.joint_pos")
    np.testing.assert_allclose(misses, 1000 * (simulated - measured), atol=0.01)


def test_moving_the_settings_to_the_true_values_closes_the_gap(arm, csv):
    run = Watcher(arm, csv)
    before = run.settle().misses
    true = [c.Set(f"plant.friction.{name}", 3.0) for name in JOINTS] + [c.Set("plant.delay", 0.016)]
    after = run.settle(*true)
    assert after.at_first == before and min(miss.rms for miss in before) > 4e-3
    assert max(miss.rms for miss in after.misses if miss.kind == "joint") < 5e-4
    assert np.abs(run.plotted("sim_minus_measured.joint_pos")).max() < 2.5
    assert max(miss.rms for miss in run.settle(c.Set("faults.payload", 2.0)).misses) > 0.01


def test_it_plays_to_the_end_and_nothing_can_move_it(arm, csv):
    run = Watcher(arm, csv)
    run.send(c.Pause(False), c.Reset(), c.GoOn(), c.MoveJoint("tab", 0, 1.0), c.Record())
    assert len(run.errors) == 4 and run.frame.mode == "comparing"
    assert run.run(2.5).paused and run.frame.time == pytest.approx(1.98)
    assert run.send(c.Pause(False)).time == 0


def test_a_log_without_commands_is_played_with_its_limits_and_gaps(arm, tmp_path):
    time = np.r_[0:1:0.02, 2:3:0.02]
    columns = {"time": time} | {name: np.full(100, q) for name, q in zip(JOINTS, HOME, strict=True)}
    columns["pan"][25:50], columns["flex"][75:] = 3.1, 0.0
    run = Watcher(arm, write_csv(tmp_path / "a.csv", columns))
    causes = [run.send(c.Scrub(at)).reason.cause for at in (0.2, 0.7, 1.5, 2.2, 2.7)]
    assert causes == ["none", "joint_limit", "no_input", "none", "singularity"]
    assert run.frame.views.measured is None and not run.settle().misses
    assert np.isnan(run.plotted("measured.joint_pos")[50:100]).all()


def test_a_long_log_is_simulated_first_where_it_is_shown(arm, scene, motion, tmp_path, monkeypatch):
    monkeypatch.setattr(comparison, "PIECE", 0.7)
    monkeypatch.setattr(comparison, "_LEAD_IN", 0.5)
    log = read_log(write_csv(tmp_path / "a.csv", columns_of(*motion)), scene.robot)
    pieces = comparison.Comparison(Watcher(arm, tmp_path / "a.csv").env, log)
    while pieces.progress < 0.25:
        pieces.advance(near=1.9)
    assert np.isnan(pieces.simulated[:70]).all()
    while pieces.advance():
        pass
    np.testing.assert_allclose(pieces.simulated, follow(scene, log).position[0], atol=1e-4)


def test_without_spare_time_it_takes_one_step_in_a_tick_and_still_ends(arm, csv, monkeypatch):
    run, steps, step = Watcher(arm, csv), [], Simulation.step
    monkeypatch.setattr(Simulation, "step", lambda sim: (steps.append(sim), step(sim)))
    for _ in range(20):
        run.session.use_spare_time(until=0)
    assert len(steps) == 20
    for _ in range(1100):
        run.session.use_spare_time(until=0)
    assert run.run().views.comparison.progress == 1
    assert np.isfinite(run.plotted("simulated.joint_pos")).all()


def test_the_plots_follow_a_scrub_beyond_them(arm, motion, csv, monkeypatch):
    monkeypatch.setattr(history, "SECONDS", 0.8)
    run = Watcher(arm, csv)
    run.settle(c.Scrub(1.2))
    assert run.times[[0, -1]] == pytest.approx([0.8, 1.58])
    np.testing.assert_allclose(run.plotted("measured.joint_pos"), motion[1][40:80], atol=1e-5)


def test_a_floor_that_the_file_lacks_is_not_in_the_way(arm, tmp_path):
    (solid := tmp_path / "solid.xml").write_text(
        arm.read_text().replace('type="sphere"', 'type="sphere" contype="1" conaffinity="1"')
    )
    time = np.arange(100) / 50
    path = HOME + np.outer(np.minimum(time, 1), [0, 1.3, -0.5, 0, -1, 0])
    run = Watcher(solid, write_csv(tmp_path / "a.csv", columns_of(time, path, path)))
    run.settle(c.Scrub(1.98))
    assert run.tool[2] < -0.1 and run.plotted("sim_minus_measured.ee_pos")[-1, 2] < 0


def test_json(arm, scene, csv):
    result = command_line("compare", csv, "--robot", arm, "--ee", "tip", "--json")
    figures, expected = json.loads(result.stdout), follow(scene, read_log(csv, scene.robot)).rms[0]
    assert [row["rms"] for row in figures["errors"][:6]] == pytest.approx(expected, rel=1e-3)
    assert figures["rms"] == pytest.approx(np.sqrt(np.mean(expected**2)), rel=1e-3)


def test_a_fit_runs_beside_the_loop_and_writes_a_new_file(arm, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    motion = simulate(arm, seconds=6, friction=3.0, delay_steps=8)
    (taken := tmp_path / f"{arm.stem}-fitted.xml").write_text("the user's")
    run = Watcher(arm, write_csv(tmp_path / "run.csv", columns_of(*motion)))
    assert run.settle(c.Fit(), c.Fit()).fit.outcome == "" and not run.errors
    run.send(c.Fit(payload=True))
    assert len(run.errors) == 1
    run.until(lambda: run.settle().fit.outcome, seconds=120)
    fit = run.settle().fit
    assert fit.outcome.endswith(f"{arm.stem}-fitted-2.xml") and taken.read_text() == "the user's"
    assert any("more friction" in line for line in fit.findings)
