import resource
import subprocess
import sys
from pathlib import Path

import av
import h5py
import numpy as np
import pytest
from mcap.reader import make_reader

from motrix_workbench.envs import make
from motrix_workbench.panels.cli import main
from motrix_workbench.recording.film import Film
from motrix_workbench.recording.reader import Recording

VERSION_1 = Path(__file__).parents[1] / "recording" / "version_1.mcap"
SMALL = ["--image-size", 48, 64]
TOP = "[cameras.top]\npose = [0.4, 0, 1, 1, 0, 0, 0]\nfovy = 0.9\n"


def run(*words):
    return main([str(word) for word in words])


@pytest.fixture(scope="module")
def demos(tmp_path_factory):
    """Recorded with no camera."""
    path = tmp_path_factory.mktemp("demos") / "demos.mcap"
    assert not run(
        "play", "--env", "reach", "--decider", "policy", "--episodes", 2, "--record", path
    )
    return path


def frames(path):
    with av.open(path) as video:
        assert video.streams.video[0].average_rate == 50
        return np.array([frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)])


def test_hdf5_pictures_and_the_video_show_each_rows_state(demos, tmp_path):
    both = ["--camera", "front", "--camera", "wrist", *SMALL]
    assert not run("export", demos, tmp_path / "demos.hdf5", *both)
    assert not run("export", demos, tmp_path / "demos.mp4", *both)
    env = make("reach", cameras=["wrist"], image_size=(48, 64))
    with h5py.File(tmp_path / "demos.hdf5") as file:
        demo = file["data/demo_1"]
        images, states = demo["obs/wrist_image"][:], demo["states"][:]
        assert images.shape == (len(states), 48, 64, 3) and (images[5] != images[6]).any()
        np.testing.assert_array_equal(demo["next_obs/wrist_image"][:-1], images[1:])
        sides = np.concatenate([demo["obs/front_image"], images], axis=2)
        total = file["data"].attrs["total"]
    link_poses = env.kinematics.link_poses(states[5:6, : env.sim.dof_pos.shape[1]])
    np.testing.assert_array_equal(env.cameras.at(link_poses).images["wrist"][0], images[5])
    video = frames(tmp_path / "demos.mp4")
    assert len(video) == total
    errors = np.abs(video[-len(sides) :].astype(float) - sides[8]).mean(axis=(1, 2, 3))
    assert errors.argmin() == 8 and errors[8] < 6


def test_a_first_release_recording_gains_a_presets_camera(tmp_path):
    (preset := tmp_path / "preset.toml").write_text(TOP)
    flags = ["--config", preset, "--camera", "top", "--image-size", 45, 45, "--partial"]
    assert not run("export", VERSION_1, tmp_path / "old.mp4", *flags)
    video = frames(tmp_path / "old.mp4")
    assert video.shape[1:] == (46, 46, 3) and video.max() > 200  # the white arm is in it
    assert np.abs(video[0].astype(int) - video).max() > 40


def unpacked_size(recording):
    """The file's own size depends on how often the clock had it flushed."""
    with recording.open("rb") as file:
        return sum(len(message.data) for *_, message in make_reader(file).iter_messages())


def test_a_recording_keeps_its_runs_cameras_and_no_pictures(demos, tmp_path):
    (preset := tmp_path / "preset.toml").write_text(TOP)
    flags = ["--decider", "policy", "--episodes", 2, "--config", preset, "--camera", "top", *SMALL]
    path = tmp_path / "seen.mcap"
    assert not run("play", *flags, "--record", path)
    preset.unlink()
    assert unpacked_size(path) < 1.05 * unpacked_size(demos)
    recording = Recording(path)
    assert Film(recording)(next(recording.moments()))["top"].shape == (48, 64, 3)


@pytest.mark.parametrize(
    ("name", "flags", "words"),
    [
        ("a.mp4", ["--camera", "hand"], "choose from: front, wrist"),
        ("a.mp4", ["--image-size", 0, 5], "a height and a width"),
        ("a.csv", ["--camera", "front"], "cannot hold pictures"),
        ("absent/a.mp4", [], "cannot be written"),
    ],
)
def test_a_slip_is_named_and_leaves_nothing(demos, tmp_path, capsys, name, flags, words):
    assert run("export", demos, tmp_path / name, *flags) == 2
    assert words in capsys.readouterr().err and not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["a.mp4", "a.hdf5"])
def test_a_full_disk_gives_one_line_and_leaves_nothing(demos, tmp_path, name):
    command = [Path(sys.executable).with_name("motrix-workbench"), "export", demos, tmp_path / name]
    result = subprocess.run(
        [*command, "--camera", "wrist", *map(str, SMALL)],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000)),
        capture_output=True,
        text=True,
    )
    assert result.returncode == 2 and len(result.stderr.splitlines()) == 1, result.stderr
    assert "cannot be written" in result.stderr and not list(tmp_path.iterdir())
