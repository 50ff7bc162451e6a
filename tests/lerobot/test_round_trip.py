"""Record, export, train and run, with the real LeRobot."""

import json
import resource
import shutil
import sys

import numpy as np
import pytest
from support import ROOT

from motrix_workbench.deciders import make_decider
from motrix_workbench.deciders.adapter import Adapter
from motrix_workbench.envs import make
from motrix_workbench.errors import InputError
from motrix_workbench.loop import commands as c
from motrix_workbench.panels.cli import main
from motrix_workbench.recording.demos import Demos
from motrix_workbench.recording.film import Film
from motrix_workbench.recording.reader import Recording

datasets = pytest.importorskip("lerobot.datasets")
PICTURES = ("--camera", "wrist", "--image-size", 64, 96)
JOINTS = [f"joint{number}" for number in range(1, 8)]


def run(*arguments):
    return main([str(argument) for argument in arguments])


def exported(*arguments):
    """The last path is the dataset's."""
    assert run("export", "--format", "lerobot", *arguments) == 0
    root = [each for each in arguments if hasattr(each, "parent")][-1]
    return datasets.LeRobotDataset("local/test", root, video_backend="pyav")


@pytest.fixture(scope="module")
def demos(tmp_path_factory):
    path = tmp_path_factory.mktemp("lerobot") / "demos.mcap"
    assert run("play", "--env", "lift", "--episodes", 2, "--stop-at-success", "--record", path) == 0
    return path


@pytest.fixture(scope="module")
def dataset(demos):
    return exported(demos, demos.with_name("dataset"), "--fps", 30, *PICTURES)


@pytest.fixture(scope="module")
def training(dataset):
    """The folder of a few steps of `lerobot-train`."""
    from lerobot.scripts.lerobot_train import main as train

    out = dataset.root.with_name("training")
    flags = f"""--dataset.repo_id=local/test --dataset.root={dataset.root} --output_dir={out}
        --dataset.video_backend=pyav --trackio.enable=false --steps=2 --batch_size=2 --num_workers=0
        --policy.type=act --policy.device=cpu --policy.push_to_hub=false --policy.dim_model=32
        --policy.dim_feedforward=32 --policy.n_encoder_layers=1 --policy.use_vae=false
        --policy.chunk_size=6 --policy.n_action_steps=3 --policy.pretrained_backbone_weights=null"""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "argv", ["lerobot-train", *flags.split()])
        train()
    return out


def steps_of(path, episode):
    demos = Demos(Recording(path))
    demos.choose()
    return list(demos.steps(demos.chosen[episode]))


def test_a_frames_picture_state_and_action_are_of_one_tick(demos, dataset):
    names = [f"{name}.pos" for name in (*JOINTS, "gripper")]
    assert dataset.features["action"]["names"] == names
    assert dataset.features["observation.state"]["names"] == names
    assert (dataset.num_episodes, dataset.fps) == (2, 30)
    steps, film = steps_of(demos, 1), Film(Recording(demos), ["wrist"], (64, 96))
    for index in (2, 5, 7, 10):
        frame = dataset[dataset.meta.episodes[1]["dataset_from_index"] + index]
        tick = round(float(frame["timestamp"]) / 0.02)
        state = [steps[tick].seen.value(f"controller.joint_pos.{name}") for name in JOINTS]
        assert frame["observation.state"][:7].tolist() == state
        assert (
            frame["action"][:7].tolist() == steps[tick].result.snapshot["joint_command"][0].tolist()
        )
        picture = 255 * frame["observation.images.wrist"].permute(1, 2, 0).numpy()
        errors = [np.abs(picture - film(steps[tick + n].seen)["wrist"]).mean() for n in (-1, 0, 1)]
        assert np.argmin(errors) == 1 and errors[1] < 4
        assert frame["task"].startswith("Grasp the cube") and not frame["intervention"]


@pytest.mark.parametrize("flags", [(), ("--twists",)])
def test_the_actions_do_the_task_again(demos, tmp_path, flags):
    dataset = exported(demos, tmp_path / "out", *flags)

    class Actions:
        action_kind = "twist" if flags else "joint_position"

        def act(self, obs):
            return dataset[int(env.memory["steps"][0])]["action"][None].numpy()

    env = make("lift")
    env.restore(steps_of(demos, 0)[0].seen.snapshot)
    adapter = Adapter(env)
    for _ in range(dataset.meta.episodes[0]["length"]):
        state = env.step(adapter.act(Actions(), env.state.obs))
    assert np.linalg.norm(state.obs.privileged["object_to_goal"]) < 0.02


def test_takeovers_are_flagged_and_can_be_episodes_of_their_own(bench, demos, tmp_path):
    b = bench(env="lift", decider=["policy"], record=tmp_path / "fixes.mcap")
    for _ in range(2):
        b.run(0.2)
        pose = tuple(map(float, b.target)), tuple(b.frame.arms[0].target_pose[3:])
        b.run(0.2, c.Drag("tab", *pose, held=True))
        b.send(c.Drag("tab", *pose, held=False))
        b.until(lambda: not b.frame.takeover)
    b.session.close()
    both = exported(demos, tmp_path / "fixes.mcap", tmp_path / "both", "--partial")
    flags = np.array(both.hf_dataset["intervention"])
    assert both.num_episodes == 3 and 20 <= flags.sum() < len(flags)
    fixes = exported(tmp_path / "fixes.mcap", tmp_path / "fixes", "--takeovers-only")
    assert (fixes.num_episodes, fixes.num_frames) == (2, flags.sum())


def test_short_episodes_join_longer_ones_and_single_frames_are_left_out(demos, tmp_path, capsys):
    one, two = tmp_path / "one.mcap", tmp_path / "two.mcap"
    assert run("play", "--env", "lift", "--seconds", 0.04, "--record", one) == 0
    assert run("play", "--env", "lift", "--seconds", 0.14, "--record", two) == 0
    dataset = exported(two, one, demos, two, tmp_path / "out", "--fps", 10, *PICTURES)
    assert dataset.num_episodes == 4 and "single frame" in capsys.readouterr().err
    first, last = (dataset[i]["observation.images.wrist"] for i in (1, len(dataset) - 1))
    assert (first - last).abs().mean() < 0.01


@pytest.mark.parametrize("flags", [(), PICTURES])
def test_a_full_disk_is_one_line_and_leaves_nothing(demos, tmp_path, capsys, flags):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))
    try:
        assert run("export", demos, tmp_path / "out", "--format", "lerobot", *flags) == 2
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "cannot be written" in capsys.readouterr().err and not list(tmp_path.iterdir())


def test_a_recording_of_the_first_release_gets_estimated_commands(tmp_path, capsys):
    dataset = exported(ROOT / "tests/recording/version_1.mcap", tmp_path / "out", *PICTURES)
    lead = dataset[3]["action"][:7] - dataset[3]["observation.state"][:7]
    moved = dataset[4]["observation.state"][:7] - dataset[3]["observation.state"][:7]
    assert moved.abs().max() > 1e-3 and lead.numpy() == pytest.approx(2 * moved.numpy(), abs=1e-5)
    assert "estimated" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--fps", 60), "from 1 to 50"),
        (("--observe", "cube"), "unknown observation 'cube'"),
        (("--image-size", 63, 64), "even sides"),
        (("--takeovers-only", *PICTURES), "no takeover"),
        ((ROOT / "tests/recording/version_1.mcap",), "one dataset has one observation.env"),
    ],
)
def test_a_failed_export_leaves_nothing(demos, tmp_path, capsys, flags, message):
    files = [demos, *(flag for flag in flags if hasattr(flag, "parent"))]
    flags = [flag for flag in flags if flag not in files]
    assert run("export", *files, tmp_path / "out", "--format", "lerobot", *flags) == 2
    assert message in capsys.readouterr().err and not list(tmp_path.iterdir())


def test_an_interrupted_export_spoils_no_old_dataset(demos, dataset, tmp_path, monkeypatch):
    def interrupted(film, moment):
        if moment.time > 2:  # in the second episode
            raise KeyboardInterrupt
        return {"wrist": np.zeros((64, 96, 3), np.uint8)}

    out = shutil.copytree(dataset.root, tmp_path / "out")
    monkeypatch.setattr(Film, "__call__", interrupted)
    assert run("export", demos, out, "--format", "lerobot") == 2
    assert run("export", demos, tmp_path, "--format", "lerobot", "--overwrite") == 2
    assert run("export", demos, out, "--format", "lerobot", "--overwrite", *PICTURES) == 130
    assert list(tmp_path.iterdir()) == [out]
    assert json.loads((out / "meta/info.json").read_text())["fps"] == 30
    assert exported(demos, out, "--overwrite").fps == 50


def test_a_checkpoint_acts_as_it_does_in_lerobot(demos, dataset, training):
    from lerobot.policies.act.modeling_act import ACTPolicy
    from lerobot.policies.factory import make_pre_post_processors
    from lerobot.policies.utils import prepare_observation_for_inference

    folder = training / "checkpoints/last/pretrained_model"
    policy = ACTPolicy.from_pretrained(folder)
    before, after = make_pre_post_processors(policy.config, folder)
    env, seen = make("lift"), steps_of(demos, 0)[10].seen
    env.restore(seen.snapshot)
    inputs = {key: dataset[6][key].numpy() for key in policy.config.input_features}
    inputs["observation.images.wrist"] = Film(Recording(demos), ["wrist"], (64, 96))(seen)["wrist"]
    expected = after(policy.select_action(before(prepare_observation_for_inference(inputs, "cpu"))))
    actions = make_decider(f"lerobot:{training}", env).act(env.state.obs)
    assert actions == pytest.approx(expected.numpy(), abs=1e-4)


def test_a_checkpoint_drives_the_arm_off_the_loop(bench, training):
    b = bench(env="lift", decider=[f"lerobot:{training}"])
    start = b.tool
    b.until(lambda: np.linalg.norm(b.tool - start) > 0.03, 120)
    assert not b.errors


def test_a_policy_that_needs_each_frame_gets_it(training, tmp_path, capsys):
    folder = shutil.copytree(training / "checkpoints/last/pretrained_model", tmp_path / "model")
    config = json.loads((folder / "config.json").read_text())
    ensemble = {"n_action_steps": 1, "temporal_ensemble_coeff": 0.01}
    (folder / "config.json").write_text(json.dumps(config | ensemble))
    flags = ("--env", "lift", "--episodes", 2, "--seconds", 0.2, "--json")
    assert run("bench", "--decider", f"lerobot:{folder}", *flags) == 0
    assert json.loads(capsys.readouterr().out)[0]["effort_nm"] > 0.1


def test_a_checkpoint_that_does_not_fit_is_refused(dataset, training, tmp_path):
    with pytest.raises(InputError, match=r"has \(goal_pos.x.*and the env has \(joint_pos"):
        make_decider(f"lerobot:{training}", make("sandbox"))
    with pytest.raises(InputError, match="is no LeRobot checkpoint"):
        make_decider(f"lerobot:{tmp_path}", make("lift"))

    folder = shutil.copytree(training / "checkpoints/last/pretrained_model", tmp_path / "model")
    config = json.loads((folder / "train_config.json").read_text())
    config["dataset"]["root"] = str(root := tmp_path / "moved")
    (folder / "train_config.json").write_text(json.dumps(config))
    with pytest.raises(InputError, match=r"no longer at.*Copy the meta/info.json"):
        make_decider(f"lerobot:{folder}", make("lift"))
    exported(dataset.root.with_name("demos.mcap"), root, "--fps", 10)
    with pytest.raises(InputError, match="has changed since the training"):
        make_decider(f"lerobot:{folder}", make("lift"))
    shutil.copy(dataset.root / "meta/info.json", folder)
    make_decider(f"lerobot:{folder}", make("lift"))
