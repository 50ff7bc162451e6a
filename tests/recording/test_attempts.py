"""Which steps of a recording become demos."""

import csv
from dataclasses import dataclass, field, replace
from pathlib import Path

import h5py
import numpy as np
import pytest

from motrix_workbench.deciders import make_decider
from motrix_workbench.envs import make
from motrix_workbench.errors import InputError
from motrix_workbench.loop import commands as c
from motrix_workbench.recording.export import export
from motrix_workbench.recording.reader import Recording

SUCCESS, DISCARD = c.EndEpisode("success"), c.EndEpisode("discard")


def jog(run, steps, key="w"):
    """The joint positions after each step."""
    keys = c.Keys("tab", frozenset(key))
    return [run.send(keys).arms[0].joint_pos for _ in range(steps)]


def do(run, *commands):
    """Without a tick."""
    for command in commands:
        run.session.handle(command)


def demos(path, **options):
    out = Path(path).with_suffix(".h5")
    try:
        export(Recording(Path(path)), out, overwrite=True, **options)
    except InputError as error:
        assert "has no" in str(error)
        return []
    with h5py.File(out) as file:
        groups = [file[f"data/demo_{index}"] for index in range(len(file["data"]))]
        for group in groups:
            for name in group["obs"]:
                np.testing.assert_array_equal(group["next_obs"][name][:-1], group["obs"][name][1:])
            assert not group["obs/privileged_joint_vel"][0].any()  # an episode starts at rest
        return [(g["next_obs/privileged_joint_pos"][:], bool(g.attrs["success"])) for g in groups]


def drive_rewind_and_drive(run):
    first = jog(run, 50)
    do(run, c.Scrub(0.6), c.GoOn())
    return first[:30] + jog(run, 20, "a")


def test_a_demo_is_the_steps_that_led_to_its_mark(bench):
    run = bench(record=Path("r.mcap"))
    led_here = drive_rewind_and_drive(run)
    do(run, SUCCESS, c.SaveTimeline())
    run.session.close()
    for path in (Path("r.mcap"), *Path().glob("timeline-*.mcap")):
        ((joints, success),) = demos(path)
        assert success and np.array_equal(joints, led_here)
        assert Recording(path).steps == 70  # the abandoned branch is kept

    export(Recording(Path("r.mcap")), Path("r.csv"))
    with Path("r.csv").open(encoding="utf-8-sig") as file:
        times = [float(row["time [s]"]) for row in csv.DictReader(file)]
    np.testing.assert_allclose(times, 0.02 * np.arange(50))

    env = make("reach")
    decider = make_decider("r.mcap", env)
    decider.reset(np.arange(1))
    for _ in range(50):
        env.step(decider.act(env.state.obs))
    np.testing.assert_allclose(env.state.obs.privileged["joint_pos"][0], led_here[-1], atol=1e-4)


def test_discarding_after_a_rewind_leaves_nothing(bench):
    run = bench(record=Path("r.mcap"))
    drive_rewind_and_drive(run)
    run.send(DISCARD, c.Keys("tab", frozenset()))
    run.session.close()
    assert demos("r.mcap") == []


def test_no_demo_spans_a_trial_and_a_rewind_rescues_it(bench):
    run = bench(record=Path("r.mcap"))
    do(run, c.SaveTrialStart())
    before = jog(run, 30)
    run.send(c.RunTrial("step"))
    assert "trial" in run.run(0.2).warning
    assert not run.send(SUCCESS).warning and "is no demo" in run.events[-2].text
    do(run, c.Scrub(0.4), c.GoOn(), SUCCESS)
    run.session.close()
    ((joints, _),) = demos("r.mcap")
    assert np.array_equal(joints, before[:20])


@pytest.mark.parametrize("decider", ["teleop", "policy"])
def test_a_double_click_marks_once(bench, decider):
    run = bench(record=Path("r.mcap"), decider=[decider])
    jog(run, 30)
    run.send(c.Keys("tab", frozenset()), SUCCESS)
    run.run(0.3)
    assert run.send(SUCCESS).episode == 2
    run.session.close()
    assert [len(joints) for joints, _ in demos("r.mcap")] == [30]


def test_a_policy_recorded_from_and_to_mid_episode_gives_whole_attempts(bench):
    run = bench(decider=["policy"])
    run.run(2.5)
    run.send(c.Record())
    run.run(2.9)
    run.send(c.Record())
    run.session.close()
    (path,) = Path().glob("recording-*.mcap")
    assert [len(joints) for joints, _ in demos(path)] == [150]
    assert [success for _, success in demos(path, partial=True)] == [True, False]


def test_an_episode_that_began_too_long_ago_is_no_demo(bench, monkeypatch):
    monkeypatch.setattr("motrix_workbench.loop.timeline.SECONDS", 0.2)
    run = bench()
    jog(run, 20)
    assert "Reset to start a demo" in run.send(c.Record()).warning
    jog(run, 15)
    do(run, SUCCESS)
    whole = jog(run, 15)
    assert [attempt.verdict for attempt in run.frame.attempts] == ["partial", "partial"]
    assert run.send(SUCCESS, c.Pause()).attempts[1].verdict == "success"
    run.session.close()
    ((joints, _),) = demos(next(Path().glob("recording-*.mcap")))
    assert np.array_equal(joints, whole)


def test_a_mark_without_a_recording_is_only_a_notice(bench):
    run = bench()
    jog(run, 15)
    frame = run.send(SUCCESS)
    assert frame.episode == 1 and frame.episode_time > 0.3
    assert "nothing is being recorded" in frame.events[-1].text and "success" in frame.refused


@dataclass
class Expected:
    start: int
    whole: bool = True
    rows: list = field(default_factory=list)  # joint positions, and whether a key was down
    mark: str | None = None
    abandoned: bool = False

    @property
    def moved(self):
        return any(pressed for _, pressed in self.rows)

    @property
    def kept(self):
        wanted = self.mark == "success" if self.mark else not self.abandoned
        return self.whole and self.moved and wanted


@pytest.mark.parametrize("seed", range(8))
def test_the_demos_are_exactly_those_that_were_kept(bench, seed):
    rng, run = np.random.default_rng(seed), bench()
    line, files, tick = [Expected(0)], {}, 0
    everything, recorded = list(line), None

    def begin(attempt):
        line.append(attempt)
        everything.append(attempt)
        if recorded is not None:
            recorded.append(attempt)

    moves = "drive " * 6 + "idle success success discard rewind rewind trial reset swap goal record"
    for move in ["drive", "record", *rng.choice(moves.split(), 36)]:
        now = line[-1]
        if move in ("drive", "idle"):
            key = rng.choice(list("wsadq")) if move == "drive" else ""
            now.rows += [(joints, bool(key)) for joints in jog(run, rng.integers(3, 14), key)]
            tick = now.start + len(now.rows)
        elif move in ("success", "discard"):
            do(run, c.EndEpisode(move))
            too_soon = move == "success" and now.whole and not (now.moved and len(now.rows) >= 10)
            if recorded is not None and not too_soon:
                now.mark = move
                begin(Expected(tick))
        elif move == "rewind" and tick:
            tick = int(rng.integers(max(tick - 25, 0), tick))
            do(run, c.Scrub(0.02 * tick), c.GoOn())
            while (left := line.pop()).start > tick:
                left.abandoned = True
            begin(replace(left, rows=left.rows[: tick - left.start], mark=None, abandoned=False))
            left.abandoned = True
        elif move == "trial":
            do(run, c.RunTrial("circle"))
            begin(Expected(tick, whole=False, rows=[(run.run().arms[0].joint_pos, True)]))
            now.abandoned, tick = True, tick + 1  # it never ends, unless a rewind takes it up
        elif move == "reset":
            do(run, c.Reset())
            begin(Expected(tick))
        elif move == "swap":
            do(run, c.SetController())
        elif move == "goal":
            do(run, c.MoveGoal(tuple(rng.uniform(0.6, 0.7, 3))))
        elif move == "record":
            do(run, c.Record())
            if recorded is None:
                recorded = files[run.session.recordings.path] = [now]
            else:
                recorded[:] = [replace(attempt, rows=list(attempt.rows)) for attempt in recorded]
                recorded = None
    do(run, c.SaveTimeline())
    run.session.close()
    files[next(Path().glob("timeline-*.mcap"))] = everything

    for path, attempts in files.items():
        kept, exported = [attempt for attempt in attempts if attempt.kept], demos(path)
        assert [len(joints) for joints, _ in exported] == [len(attempt.rows) for attempt in kept]
        for attempt, (joints, success) in zip(kept, exported, strict=True):
            assert np.array_equal(joints, [row for row, _ in attempt.rows])
            assert success == (attempt.mark == "success")


def test_a_verdict_is_changed_afterwards_in_every_file(bench):
    run = bench()
    first = jog(run, 12)
    do(run, c.Reset(), c.Record())
    second = jog(run, 12, "a")
    do(run, DISCARD)
    jog(run, 12, "d")
    do(run, SUCCESS, c.Scrub(0.1))
    frame = run.send(c.Judge(1, "success"), c.Judge(2, "discard"), c.Judge(3, "discard"))
    assert [attempt.verdict for attempt in frame.attempts[:2]] == ["success", "discarded"]
    assert len(run.errors) == 1 and frame.time == 0.1
    do(run, c.SaveTimeline())
    run.session.close()
    for name, expected in (("recording", [second]), ("timeline", [first, second])):
        exported = demos(next(Path().glob(f"{name}-*.mcap")))
        assert np.array_equal([joints for joints, _ in exported], expected) and exported[-1][1]


def test_an_attempt_that_the_timeline_has_lost_is_reviewed(bench, monkeypatch):
    monkeypatch.setattr("motrix_workbench.loop.timeline.SECONDS", 0.9)
    run = bench(record=Path("r.mcap"))
    led_here = drive_rewind_and_drive(run)
    do(run, SUCCESS)
    now = jog(run, 50, "d")[-1]
    run.send(c.Pause())
    run.until(lambda: Recording(Path("r.mcap")).steps == 120)
    do(run, c.Review(2))
    frames = [run.run() for _ in led_here]
    assert np.array_equal([frame.arms[0].joint_pos for frame in frames], led_here)
    assert frames[-1].mode == "reviewing" and "go_on" in frames[-1].refused
    assert (run.run().mode, run.frame.time) == ("paused", 2.0)
    assert np.array_equal(run.frame.arms[0].joint_pos, now)
    assert run.send(c.Review(1)).time == 0.02 and run.send(c.Scrub(1.5)).mode == "looking_back"
    run.send(c.Scrub(None), c.Pause(False), SUCCESS)
    run.session.close()
    assert [len(joints) for joints, _ in demos("r.mcap")] == [50, 50] and not run.errors
