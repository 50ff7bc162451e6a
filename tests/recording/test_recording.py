import csv
import json
import shutil
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pytest
from mcap.reader import make_reader
from mcap.writer import Writer
from support import EXAMPLES, ROOT, Bench, command_line, our_arm

from motrix_workbench.deciders import make_decider
from motrix_workbench.description import EnvDescription
from motrix_workbench.envs import make
from motrix_workbench.errors import InputError
from motrix_workbench.loop import commands as c
from motrix_workbench.recording.export import export
from motrix_workbench.recording.reader import Recording
from motrix_workbench.recording.verify import rebuild, verify


def verified(path, **trusted):
    recording = Recording(path)
    return verify(rebuild(recording, **trusted), recording.moments())


@pytest.fixture(scope="module")
def eventful(tmp_path_factory):
    """30 s of lift, a success, an abandoned episode, and a discarded branch of the first."""
    path = tmp_path_factory.mktemp("recordings") / "lift.mcap"
    run = Bench(env="lift", record=path)
    run.grasp_and_lift()
    run.send(c.Set("loop.auto_reset", False), c.SetController("osc"), c.Shove())
    run.switch("policy")
    run.run(1, c.Keys("tab", frozenset("a")))
    run.send(c.Set("osc.stiffness.z", 500.0), c.Set("faults.noise", 0.001), c.Shove("cube"))
    run.run(15)
    run.send(c.SetDecider("teleop"), c.SetController("joint"))
    run.run(1, c.Keys("tab", frozenset("q")))
    run.send(c.SetController("ik"), c.EndEpisode("success"))
    run.run(1)
    run.send(c.Scrub(2.0), c.GoOn())
    run.run(9, c.Keys("tab", frozenset("e")))
    run.send(c.EndEpisode("discard"), c.Pause(True))
    run.session.close()
    assert not run.errors and Recording(path).seconds > 30
    return path


@pytest.mark.parametrize("start", [0, 15])
def test_it_replays_bit_for_bit_in_a_new_process(eventful, start):
    done = command_line("replay", eventful, "--verify", "--start-at", start)
    assert (
        done.returncode == 0
        and f"all {Recording(eventful).steps - 50 * start} ticks agree" in done.stdout
    )


def test_a_difference_is_found_at_its_tick(eventful):
    def tampered(moments):
        for moment in moments:
            if moment.time == 1.0:
                moment = replace(
                    moment, snapshot=moment.snapshot | {"action": moment.snapshot["action"] + 1e-3}
                )
            yield moment

    recording = Recording(eventful)
    verdict = verify(rebuild(recording), tampered(recording.moments()))
    assert verdict.steps == 49 and verdict.difference.startswith(
        "tick 50 (1.00 s) differs: dof_pos by"
    )


def test_the_mcap_library_reads_it(eventful):
    with eventful.open("rb") as file:
        reader = make_reader(file, validate_crcs=True)
        rows = [(s, json.loads(m.data)) for s, _, m in reader.iter_messages(["/moments"])]
    schema, last = rows[-2]  # the reset after it comes last
    described = json.loads(schema.data)["properties"]["signals"]["properties"]["privileged"]
    assert described["properties"]["ee_pos"]["properties"]["z"] == {
        "type": "number",
        "description": "m",
    }
    assert last["signals"]["privileged"]["ee_pos"]["z"] < 0.1 and last["outcome"] == "discard"
    driven = [row for _, row in rows if row.get("driver") == "tab"]
    assert any(row["signals"]["loop"]["takeover"] for row in driven)
    texts = [event["text"] for _, row in rows for event in row["events"]]
    assert "osc.stiffness.z = 500" in texts and "Went on from 2.00 s" in texts
    assert {row["episode"] for _, row in rows} == {1, 2, 3}  # the abandoned one too


def test_csv_export(eventful, tmp_path):
    assert export(Recording(eventful), tmp_path / "all.csv") == 1
    with (tmp_path / "all.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert {(row["episode"], row["episode_success"]) for row in rows} == {("1", "1")}
    assert sum(row["loop.takeover"] == "1" for row in rows) >= 50
    assert "privileged.ee_quat_xyzw.qw" in rows[0] and rows[0]["action.joint1 [rad]"] == ""
    # A row has what the decider saw, and then what it did.
    moved = float(rows[21]["controller.target_pos.z [m]"]) - float(
        rows[20]["controller.target_pos.z [m]"]
    )
    assert moved == pytest.approx(0.02 * float(rows[20]["action.vz [m/s]"]), abs=1e-7) and moved < 0
    with pytest.raises(InputError, match="exists"):
        export(Recording(eventful), tmp_path / "all.csv")


def test_hdf5_export(bench, tmp_path):
    run = bench(record=tmp_path / "demos.mcap")
    for seconds, outcome in ((6, "success"), (1, "discard"), (0.5, None), (0.4, "success")):
        run.run(seconds, c.Keys("tab", frozenset("w")))
        run.session.handle(c.EndEpisode(outcome) if outcome else c.Reset())
    run.session.close()
    assert command_line("export", "demos.mcap", "demos.hdf5", "--successes-only").returncode == 0
    with h5py.File("demos.hdf5") as file:
        data = file["data"]
        assert [data[name].attrs["num_samples"] for name in data] == [300, 20] and data.attrs[
            "total"
        ] == 320
        demo = data["demo_0"]
        assert demo["actions"].shape == (300, 7) and demo["takeover"].shape == demo[
            "rewards"
        ].shape == (300,)
        assert (demo["obs/privileged_ee_pos"][1:] == demo["next_obs/privileged_ee_pos"][:-1]).all()
        assert (demo["states"][:, :7] == demo["obs/privileged_joint_pos"]).all()
        assert demo["dones"][-1] == 1


def test_hdf5_refuses_mixed_actions(eventful, tmp_path):
    with pytest.raises(InputError, match="controllers with different actions"):
        export(Recording(eventful), tmp_path / "mixed.h5")
    assert not list(tmp_path.iterdir())


def test_names_stay_text_in_a_spreadsheet(bench, tmp_path):
    run = bench(record=tmp_path / "r.mcap")
    run.run(0.1, c.Keys("=cmd|'/c calc'!A1", frozenset("w")))
    run.session.close()
    export(Recording(tmp_path / "r.mcap"), tmp_path / "r.csv")
    assert ",'=cmd" in (tmp_path / "r.csv").read_text()


def test_replay_scrubs_and_goes_on(eventful, bench):
    run, moments = bench(replay=eventful), [m for m in Recording(eventful).moments() if m.stepped]
    assert run.run(0.5).scrubbing and run.frame.timeline[1] > 30 and run.frame.values is not None
    frame = run.send(c.Scrub(15.0))
    assert frame.past[0][-1] == frame.time == 15 and frame.settings["osc.stiffness.z"] == 500
    assert (run.env.sim.dof_pos == moments[749].snapshot["dof_pos"]).all() and run.holds_cube()
    run.send(c.GoOn())
    assert not run.run(0.5, c.Keys("tab", frozenset("q"))).scrubbing and run.holds_cube()


def test_the_last_minute_is_saved_and_plays_as_a_decider(bench, tmp_path):
    run = bench()
    run.drag([0.4, 0.2, 0.4])
    end = run.tool
    run.send(c.SaveTimeline())
    run.until(lambda: any(event.text.startswith("Saved") for event in run.events))
    (path,) = tmp_path.glob("timeline-*.mcap")
    assert verified(path).steps == 76
    env = make("reach", 2, "osc")
    decider = make_decider(str(path), env)
    decider.reset(np.arange(2))
    for _ in range(100):
        env.step(decider.act(env.state.obs))
    np.testing.assert_allclose(env.state.obs.privileged["ee_pos"], [end, end], atol=1e-3)


def test_a_file_is_not_overwritten_unasked(bench, tmp_path):
    (path := tmp_path / "precious.mcap").write_text("mine")
    with pytest.raises(InputError, match="exists"):
        bench(record=path)
    assert path.read_text() == "mine"


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_stops_the_recording_and_not_the_run(bench):
    run = bench(record=Path("/dev/full"), overwrite=True)
    run.until(lambda: run.frame.warning)
    assert "No space left" in run.frame.warning and run.frame.recording is None
    assert run.frame.time < run.run().time


def test_a_cut_file_opens_up_to_the_cut(eventful, tmp_path):
    data = eventful.read_bytes()
    (path := tmp_path / "cut.mcap").write_bytes(data[: len(data) // 8])
    verdict = verified(path)
    assert not Recording(path).whole and verdict.steps > 50 and not verdict.difference


def test_bad_files_get_a_clear_message(eventful, tmp_path):
    data, path = eventful.read_bytes(), tmp_path / "bad.mcap"
    with path.open("wb") as file:
        writer = Writer(file)
        writer.start()
        writer.finish()
    cases = {
        "no recording of motrix-workbench": path.read_bytes(),
        "not an MCAP file": b"",
        "damaged in its header": data.replace(
            b"ctrl_dt\x04\x00\x00\x000", b"ctrl_dt\x04\x00\x00\x00x", 1
        ),
        "format version 7": data.replace(
            b"version\x01\x00\x00\x002", b"version\x01\x00\x00\x007", 1
        ),
    }
    for message, content in cases.items():
        path.write_bytes(content)
        with pytest.raises(InputError, match=message):
            Recording(path)


def test_code_that_a_recording_names_is_not_run(bench, tmp_path):
    for kind, file, name in (
        ("env", "task.py", "Chase"),
        ("controller", "controller.py", "PseudoInverse"),
    ):
        code, path = shutil.copy(EXAMPLES / file, tmp_path / file), tmp_path / f"{kind}.mcap"
        code.write_text(code.read_text() + "\nopen('ran', 'w').close()\n")
        spec = f"{code}:{name}"
        run = bench(record=path, **{kind: spec if kind == "env" else [spec]})
        run.run(0.2)
        run.session.close()
        Path("ran").unlink()
        with pytest.raises(InputError, match=f"name it with --{kind}"):
            verified(path)
        assert not Path("ran").exists()
        assert command_line("replay", path, "--verify", f"--{kind}", spec).returncode == 0


def test_a_changed_model_is_named(bench, tmp_path):
    run = bench(record=tmp_path / "r.mcap", **our_arm(tmp_path))
    run.run(0.2)
    run.session.close()
    assert verified(tmp_path / "r.mcap").steps == 10
    our_arm(tmp_path, ('mass="3.6"', 'mass="3.7"'))
    with pytest.raises(InputError, match="the model has changed"):
        verified(tmp_path / "r.mcap")


def test_a_xacro_file_is_expanded_only_if_the_user_names_it(bench, tmp_path):
    urdf = (ROOT / "benchmarks/six_joints.urdf").read_text().replace('"7.5"', '"${5 + 2.5}"')
    macros = '<robot name="a" xmlns:xacro="http://www.ros.org/wiki/xacro">'
    (path := tmp_path / "arm.urdf").write_text(
        urdf.replace('<robot name="six_joints">', macros), "utf-16"
    )
    run = bench(record=tmp_path / "r.mcap", robot="arm.urdf", ee=["wrist3"])
    run.run(0.2)
    run.session.close()
    with pytest.raises(InputError, match="name it with --robot"):
        verified(tmp_path / "r.mcap")
    assert verified(tmp_path / "r.mcap", named=EnvDescription(robot=str(path))).steps == 10
