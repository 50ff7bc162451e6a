"""What `--decider` makes of MotrixLab's files. None of it needs MotrixLab."""

import hashlib
import json

import numpy as np
import pytest
from bridges.networks import linear_policy

from motrix_workbench.deciders import make_decider
from motrix_workbench.envs import make
from motrix_workbench.errors import InputError


@pytest.fixture(scope="module")
def env():
    return make("reach")


@pytest.fixture(scope="module")
def weights(env):
    return np.random.default_rng(0).normal(size=(env.policy_layout.size, 7))


def artifact(folder, weights, **changes):
    onnx = linear_policy(folder / "policy/model.onnx", weights, "workbench-reach")
    digest = hashlib.sha256(onnx.read_bytes()).hexdigest()
    manifest = {
        "schema_version": "motrix-deploy/v1",
        "policy": {"payload_path": "policy/model.onnx", "sha256": digest},
        "control": {"period_s": 0.02},
    }
    (folder / "manifest.json").write_text(json.dumps(manifest | changes), "utf-8-sig")
    return folder


def test_a_file_a_run_and_an_artifact_all_act(env, weights, tmp_path):
    file = linear_policy(tmp_path / "0.5/checkpoints/policy.onnx", weights, "workbench-reach")
    for path in (file, file.parent, file.parent.parent, artifact(tmp_path / "a.deploy", weights)):
        actions = make_decider(str(path), env).act(env.state.obs)
        assert np.allclose(actions, env.state.obs.policy @ weights, atol=1e-4)


def test_an_artifact_that_motrix_deploy_writes_is_read(deploy, env, weights, tmp_path):
    from bridges.robots import simulated_robot
    from motrix_deploy.artifact import schema
    from motrix_deploy.artifact.io import write_artifact
    from motrix_deploy.contracts import JointControlMode, TensorSpec
    from motrix_deploy.errors import ValidationError

    class Reach(schema.TaskSpec):
        task_name = "reach/v1"

    payload = linear_policy(tmp_path / "p.onnx", weights, "workbench-reach").read_bytes()
    tensors = TensorSpec("obs", (1, len(weights))), TensorSpec("actions", (1, 7))
    digest = hashlib.sha256(payload).hexdigest()
    manifest = schema.DeploymentManifest(
        schema_version=schema.SCHEMA_VERSION,
        source=schema.SourceSpec("motrixlab", "run", "latest.pt"),
        policy=schema.PolicySpec("onnx/v1", "policy/model.onnx", digest, *tensors),
        robot=simulated_robot(env.scene).spec,
        task=Reach(),
        control=schema.ControlSpec(0.02, 0.1, mode=JointControlMode.TORQUE),
    )
    # It writes the artifact, and then cannot read it back, as the task is no installed plugin.
    with pytest.raises((ValidationError, ValueError), match="reach/v1"):
        write_artifact(tmp_path / "a.deploy", manifest, {"policy/model.onnx": payload})
    actions = make_decider(str(tmp_path / "a.deploy"), env).act(env.state.obs)
    assert np.allclose(actions, env.state.obs.policy @ weights, atol=1e-4)


def test_a_checkpoint_is_answered_with_how_to_export_it(env, tmp_path):
    (checkpoints := tmp_path / "checkpoints").mkdir()
    (checkpoints / "latest.pt").touch()
    (checkpoints / "manifest.json").write_text("{}")
    for path in (checkpoints / "latest.pt", checkpoints, tmp_path):
        with pytest.raises(InputError, match=f"`mxlab export-onnx run_dir={tmp_path}`"):
            make_decider(str(path), env)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"schema_version": "motrix-deploy/v2"}, "only motrix-deploy/v1 is known"),
        ({"policy": None}, "not a deploy manifest"),
        ({"policy": {"payload_path": "policy/model.onnx", "sha256": "0"}}, "has changed"),
        ({"policy": {"payload_path": "../out.onnx", "sha256": "0"}}, "not a file in the artifact"),
        ({"control": {"period_s": 0.01}}, "acts every 0.01 s"),
    ],
)
def test_a_wrong_artifact_is_refused(env, weights, tmp_path, changes, words):
    (tmp_path / "out.onnx").touch()
    with pytest.raises(InputError, match=words):
        make_decider(str(artifact(tmp_path / "a", weights, **changes)), env)


def test_another_folder_or_task_is_refused(env, weights, tmp_path):
    with pytest.raises(InputError, match="neither a MotrixLab run"):
        make_decider(str(tmp_path), env)
    path = linear_policy(tmp_path / "policy.onnx", weights, "workbench-push")
    with pytest.raises(InputError, match="--env motrixlab:workbench-push"):
        make_decider(str(path), env)
    assert make("motrixlab:workbench-push").name == "push"
