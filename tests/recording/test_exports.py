"""Files that go wrong, and what other tools need of ours."""

import csv
import json
import subprocess
from pathlib import Path

import gymnasium
import h5py
import jsonschema
import numpy as np
import psutil
import pytest
from mcap.reader import make_reader
from support import COMMAND, Bench, command_line, described

from motrix_workbench.loop import commands as c
from motrix_workbench.panels.cli.launch import start
from motrix_workbench.panels.cli.options import RecordOptions, RunOptions
from motrix_workbench.panels.cli.play import play
from motrix_workbench.recording.export import export
from motrix_workbench.recording.reader import Recording
from motrix_workbench.recording.verify import rebuild, verify

TASKS = """
import time
import numpy as np
from motrix_workbench.envs import Task, reward
from motrix_workbench.recording.format import Encoder

class Total(Task):
    @reward(1.0)
    def total(self, truth):
        return np.full(1, 50.0)

    @reward(1.0)
    def other(self, truth):
        return np.full(1, 100.0)

class Keeps(Task):
    def reset(self, rng, dof_pos):
        kinds = ("uint8", "int16", "uint64", "float16", "bool")
        kept = {kind: np.array([[0, 1, 200.5]]).astype(kind) for kind in kinds}
        odd = np.array([[np.inf, -np.inf, np.nan, 0.1]], np.float32)
        return kept | {"odd": odd, "half": odd.astype(np.float16), "none": np.zeros((1, 0, 2))}

class SlowDisk(Task):
    def __init__(self, env):
        super().__init__(env)
        encode = Encoder.encode
        Encoder.encode = lambda *args, **more: time.sleep(0.1) or encode(*args, **more)
"""


def task(name):
    Path("tasks.py").write_text(TASKS)
    return f"tasks.py:{name}"


@pytest.fixture(scope="module")
def marked(tmp_path_factory):
    """Eight successes of 25 steps, which turn the tool at 1.5 rad/s."""
    path = tmp_path_factory.mktemp("recordings") / "marked.mcap"
    run = Bench(record=path)
    run.session.handle(c.Set("teleop.spin", 3.0))
    for _ in range(8):
        run.run(0.5, c.Keys("tab", frozenset("wc")))
        run.session.handle(c.EndEpisode("success"))
    run.session.close()
    return path


def lengths(path):
    with h5py.File(path) as file:
        return [len(demo["actions"]) for demo in file["data"].values()]


def test_quitting_waits_for_a_slow_save(bench, capfd, caplog):
    link = start(described(env=task("SlowDisk")))
    link.ready()
    while link.next_frame(link.frame, 20).time < 0.6:
        pass
    link.send(c.SaveTimeline())
    link.close()
    (path,) = Path().glob("timeline-*.mcap")
    assert Recording(path).whole and Recording(path).steps >= 30
    assert path.name in capfd.readouterr().err + caplog.text


def test_a_flipped_bit_costs_only_its_chunk(marked, tmp_path):
    data, rng = marked.read_bytes(), np.random.default_rng(0)
    with marked.open("rb") as file:
        chunks = make_reader(file).get_summary().chunk_indexes
    starts = [chunk.chunk_start_offset for chunk in chunks]
    lengths_and_contents = (starts[1] + 3, starts[0] + 200, starts[-2] + 42, int(0.8 * len(data)))
    for at in (*lengths_and_contents, *rng.integers(starts[0], len(data), 4)):
        damaged = bytearray(data)
        damaged[at] ^= 4
        (path := tmp_path / "damaged.mcap").write_bytes(damaged)
        export(Recording(path), tmp_path / "out.h5", overwrite=True)
        written, losses = lengths(tmp_path / "out.h5"), Recording(path).losses
        assert set(written) == {25} and len(written) >= 4 and (len(written) == 8 or losses)
    assert not verify(rebuild(Recording(path)), Recording(path).moments()).difference


def test_a_cut_file_exports_what_is_whole_and_names_the_loss(marked, tmp_path):
    (path := tmp_path / "cut.mcap").write_bytes(marked.read_bytes()[: marked.stat().st_size // 2])
    done = command_line("export", path, tmp_path / "out.h5")
    assert f"nothing after {Recording(path).seconds:.2f} s" in done.stderr
    assert set(lengths(tmp_path / "out.h5")) == {25}


@pytest.mark.skipif(not psutil.POSIX, reason="limits the size of files")
@pytest.mark.parametrize("name", ["out.h5", "out.csv"])
def test_a_full_disk_gives_one_line_and_leaves_nothing(marked, tmp_path, name):
    limited = ["sh", "-c", 'ulimit -f 100; exec "$@"', "sh", COMMAND, "export", marked, name]
    done = subprocess.run(limited, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert done.returncode == 2 and not list(tmp_path.iterdir())
    assert done.stderr == f"motrix-workbench: {name} cannot be written: File too large\n"


def test_hdf5_actions_drive_the_env_that_it_names(marked, tmp_path):
    export(Recording(marked), tmp_path / "out.h5")
    with h5py.File(tmp_path / "out.h5") as file:
        args, demo = json.loads(file["data"].attrs["env_args"]), file["data/demo_0"]
        assert np.abs(demo["actions"]).max() == pytest.approx(0.5)
        env = gymnasium.make(args["env_name"], **args["env_kwargs"])
        assert env.reset(seed=0)[0].shape == demo["obs/flat"][0].shape
        for action in demo["actions"]:
            env.step(action)
        reached = env.unwrapped.workbench.state.obs.privileged["joint_pos"][0]
        np.testing.assert_allclose(reached, demo["next_obs/privileged_joint_pos"][-1], atol=1e-4)


def test_every_message_fits_its_schema(marked):
    with marked.open("rb") as file:
        messages = list(make_reader(file).iter_messages())
    schema = messages[0][0].data
    assert b"null" not in schema  # Foxglove's parser refuses a list of types
    validator = jsonschema.Draft202012Validator(json.loads(schema))
    for _, _, message in messages[:30]:
        validator.validate(json.loads(message.data))


def test_play_stops_at_success_and_exports_commands_but_no_matrices(tmp_path):
    path, out = tmp_path / "played.mcap", tmp_path / "out.h5"
    play(RunOptions(), RecordOptions(record=path), episodes=2, stop_at_success=True)
    assert export(Recording(path), out, successes_only=True) == 2
    with h5py.File(out) as file:
        demo = file["data/demo_1"]
        assert np.flatnonzero(demo["dones"]).tolist() == [len(demo["dones"]) - 1] < [120]
        assert not [name for name in demo["obs"] if "jacobian" in name or "inertia" in name]
        commanded, reached = demo["joint_commands"][:], demo["next_obs/privileged_joint_pos"][:]
        before = demo["obs/privileged_joint_pos"][:]
        assert np.abs(commanded - reached).mean() < np.abs(commanded - before).mean()
        assert np.array_equal(commanded, demo["next_obs/controller_joint_command"])
    export(Recording(path), out, matrices=True, overwrite=True)
    with h5py.File(out) as file:
        assert file["data/demo_0/obs/controller_jacobian"].shape[1] == 42


def test_a_reward_called_total_does_not_replace_the_total(bench):
    run = bench(env=task("Total"), record=Path("r.mcap"))
    run.run(0.1, c.Keys("tab", frozenset("w")))
    run.session.close()
    export(Recording(Path("r.mcap")), Path("r.csv"))
    with Path("r.csv").open(encoding="utf-8-sig") as file:
        row = next(csv.DictReader(file))
    assert float(row["reward.total"]) == 3 and float(row["reward.total_"]) == 1


def test_any_numeric_memory_comes_back_exactly(bench):
    run = bench(env=task("Keeps"), record=Path("r.mcap"))
    run.run(0.1)
    run.session.close()
    recording = Recording(Path("r.mcap"))
    *_, last = recording.moments()
    for name, rows in run.env.snapshot().items():
        again = last.snapshot[name]
        assert (again.dtype, again.shape, again.tobytes()) == (
            rows.dtype,
            rows.shape,
            rows.tobytes(),
        )
    agreement = verify(rebuild(recording, env=task("Keeps")), recording.moments())
    assert (agreement.steps, agreement.difference) == (5, "")
