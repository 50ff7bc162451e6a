"""The real command, in processes of its own."""

import json
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import psutil
import pytest
from support import COMMAND, EXAMPLES, ROOT, command_line, gone
from web.clients import until

from motrix_workbench.errors import InputError
from motrix_workbench.panels.cli import main
from motrix_workbench.recording.reader import Recording
from motrix_workbench.recording.verify import rebuild, verify

PROPORTIONAL = f"{EXAMPLES}/decider.py:Proportional"


def test_envs_says_what_actions_mean():
    out = command_line("envs").stdout
    assert all(f"{name}: " in out for name in ("reach", "push", "lift", "sandbox"))
    assert "velocity of the tool's target" in out and "vx [m/s]" in out and "RL only" in out


def test_bench_runs_every_pairing_on_the_same_episodes():
    flags = [
        "--decider",
        "hold",
        "--decider",
        PROPORTIONAL,
        "--controller",
        "ik",
        "--controller",
        "osc",
    ]
    rows = json.loads(command_line("bench", *flags, "--episodes", 20, "--json").stdout)
    assert [(row["controller"], row["episodes"], row["success_rate"]) for row in rows] == [
        *(("ik", 20, 0), ("osc", 20, 0), ("ik", 20, 1), ("osc", 20, 1))
    ]
    assert rows[0]["mean_return"] == pytest.approx(rows[1]["mean_return"], abs=1e-4)
    assert rows[0]["time_to_success_s"] is None and 0.5 < rows[2]["time_to_success_s"] < 2
    assert "100% (51% to 100%) of 4" in command_line("bench", "--episodes", 4).stdout


NOISY = """
import ctypes, os
print("loading")
class Noisy:
    def __init__(self, env):
        assert (env.controller, env.settings["ik.gain"]) == ("osc", 7)
        assert env.settings["osc.stiffness.z"] == 300
    def reset(self, env_ids): os.write(1, b"raw")
    def act(self, obs):
        if os.name == "posix": ctypes.CDLL(None).puts(b"from C")
        return [[0] * 7]
"""


def test_bench_merges_presets_and_prints_only_results(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "noisy.py").write_text(NOISY)
    (tmp_path / "a.toml").write_text("controller = 'osc'\nik.gain = 3\nosc.stiffness.z = 300")
    (tmp_path / "b.toml").write_text("version = 1\nik.gain = 7")
    flags = "--decider noisy.py:Noisy --config a.toml --config b.toml --episodes 1 --seconds 0.1"
    done = command_line("bench", "--json", *flags.split())
    assert [row["controller"] for row in json.loads(done.stdout)] == ["osc"]
    assert "loading" in done.stderr and "raw" in done.stderr


def test_play_records_what_verifies(tmp_path):
    path = tmp_path / "run.mcap"
    assert "100% success" in command_line("play", "--episodes", 2, "--record", path).stdout
    assert "all 300 ticks agree" in command_line("replay", path, "--verify").stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--env reech", "choose from: reach"),
        ("--robot broken.xml", "broken.xml"),
        ("--decider missing.onnx", "missing.onnx"),
        ("play --ee nose", "tool"),
        ("play --controller pid", "ik, osc, joint"),
        ("play --robot missing.urdf", "missing.urdf"),
        ("play --decider teleop", "needs a person"),
        ("play --decider broken.xml:Name", "unknown decider"),
        ("play --config broken.xml", "not valid TOML"),
        ("play --record broken.xml", "exists"),
        ("bench --episodes 0", "--episodes"),
        ("replay broken.xml --verify", "not an MCAP file"),
        ("export missing.mcap out.csv", "missing.mcap"),
        ("dance", "choose from: view"),
    ],
)
def test_bad_input_gives_one_line(arguments, message, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    (tmp_path / "broken.xml").write_text("<mujoco><worldbody>")
    serving = ["--no-browser", "--port", "0"] * arguments.startswith("--")
    assert main(arguments.split() + serving) == 2
    out, err = capfd.readouterr()
    assert out == "" and len(err.splitlines()) == 1 and message in err


def steps_in(path):
    try:
        return Recording(path).steps
    except InputError:
        return 0


@contextmanager
def recording_under_mpc(path):
    flags = ["--no-browser", "--port", "0", "--decider", "mpc", "--record", path]
    command = psutil.Popen([COMMAND, *flags], stderr=subprocess.DEVNULL, start_new_session=True)
    family = [command]
    try:
        until(lambda: time.sleep(0.1) or steps_in(path) > 25)
        family += command.children(recursive=True)
        yield family
    finally:
        for process in psutil.wait_procs(family, 0)[1]:
            process.kill()


@pytest.mark.skipif(not psutil.POSIX, reason="sends POSIX signals")
@pytest.mark.parametrize(
    ("victim", "how"),
    [
        ("all", "SIGINT"),
        ("panels", "SIGTERM"),
        ("panels", "SIGKILL"),
    ],
)
def test_any_ending_leaves_no_process_and_a_recording_that_verifies(tmp_path, victim, how):
    path = tmp_path / "run.mcap"
    with recording_under_mpc(path) as family:
        written = steps_in(path)
        for process in {"all": family, "panels": family[:1]}[victim]:
            process.send_signal(getattr(signal, how))
        until(lambda: all(map(gone, family)))
    recording = Recording(path)
    verdict = verify(rebuild(recording), recording.moments())
    assert recording.whole and verdict.steps >= written and not verdict.difference


@pytest.mark.skipif(not psutil.POSIX, reason="sends POSIX signals")
def test_a_killed_planner_takes_the_other_along_and_the_recording_goes_on(tmp_path):
    path = tmp_path / "run.mcap"
    with recording_under_mpc(path) as family:
        planners = next(filter(None, (child.children() for child in family[0].children())))
        planners[0].kill()
        until(lambda: all(map(gone, planners)))
        written = steps_in(path)
        until(lambda: time.sleep(0.1) or steps_in(path) > written + 50)
        family[0].terminate()
        until(lambda: all(map(gone, family)))
    recording = Recording(path)
    assert recording.whole and not verify(rebuild(recording), recording.moments()).difference
    assert [*recording.moments()][-1].decider == "hold"


@pytest.mark.skipif(not psutil.POSIX, reason="needs a pseudo-terminal")
def test_a_short_soak():
    soak = [sys.executable, ROOT / "benchmarks/soak.py", "--seconds", "15"]
    done = subprocess.run(soak, capture_output=True, text=True, timeout=200)
    assert done.returncode == 0 and "no fault" in done.stdout, done.stdout + done.stderr
