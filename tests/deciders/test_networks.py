"""ONNX files with named inputs, recurrent state, pictures and chunks."""

import numpy as np
import onnx
import pytest

from motrix_workbench.deciders import make_decider
from motrix_workbench.deciders.evaluation import run_episodes
from motrix_workbench.envs import make
from motrix_workbench.errors import InputError

TO_TWIST = f"float[3,7] w = {{{', '.join(map(str, 3 * np.eye(3, 7).ravel()))}}}"


def saved(folder, graph, **metadata):
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 17]> net {graph}')
    onnx.helper.set_model_props(model, metadata)
    onnx.save(model, folder / "net.onnx")
    return str(folder / "net.onnx")


@pytest.mark.parametrize("batch", ["N", 2])
def test_named_inputs_and_chunks_reach(tmp_path, batch):
    graph = f"""(float[{batch},3] goal_pos, float[{batch},3] ee_pos) => (float[{batch},4,7] y)
        <{TO_TWIST}, int64[1] axis = {{1}}, int64[3] repeats = {{1, 4, 1}}> {{
        error = Sub(goal_pos, ee_pos)  twist = MatMul(error, w)
        one = Unsqueeze(twist, axis)  y = Tile(one, repeats) }}"""
    env = make("reach", 3)
    policy = make_decider(saved(tmp_path, graph, fps="25"), env)
    assert run_episodes(env, policy, 120).success.all()


@pytest.mark.parametrize(("batch", "state"), [("N", "N,7"), ("N", "1,N,7"), (1, "1,1,7")])
def test_recurrent_state_is_kept_for_each_env_and_reset(tmp_path, batch, state):
    env = make("reach", 3)
    graph = f"""(float[{batch},{env.policy_layout.size}] obs, float[{state}] h_in)
        => (float[{state}] h_out, float[{batch},7] y)
        <float step = {{0.1}}, int64[2] rows = {{-1, 7}}>
        {{ h_out = Add(h_in, step)  y = Reshape(h_out, rows) }}"""
    policy = make_decider(saved(tmp_path, graph), env)
    policy.act(env.state.obs)
    policy.reset(np.array([1]))
    assert policy.act(env.state.obs)[:, 0] == pytest.approx([0.2, 0.1, 0.2])


def test_a_picture_is_that_of_the_observation(tmp_path):
    graph = f"""(float[N,3,24,32] wrist) => (float[N,7] y) <{TO_TWIST}> {{
        colour = ReduceMean<axes = [2, 3], keepdims = 0>(wrist)  y = MatMul(colour, w) }}"""
    seen = make("lift", 2, cameras=["wrist"], image_size=(24, 32)).reset(seed=0).obs.images["wrist"]
    env = make("lift", 2)
    env.reset(seed=0)
    actions = make_decider(saved(tmp_path, graph), env).act(env.state.obs)
    assert actions[:, :3] == pytest.approx(3 * seen.mean(axis=(1, 2)) / 255, rel=1e-4)


def test_joint_positions_work_off_the_loop(tmp_path, bench):
    graph = """(float[N,8] "observation.state") => (float[N,1,8] y)
        <float[8] turn = {0.02, 0, 0, 0, 0, 0, 0, 0}, int64[1] axis = {1}> {
        moved = Add("observation.state", turn)  y = Unsqueeze(moved, axis) }"""
    b = bench(env="sandbox", decider=[saved(tmp_path, graph, action_kind="joint_position")])
    b.until(lambda: b.env.arms[0].truth.joint_pos[0, 0] > 0.1)
    assert not b.errors


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ("float[N,3] a, float[N,3] b", "a, b are unknown.*goal_pos"),
        ("float[N,3] ee_pos, float[N,4] goal_pos", r"goal_pos of shape \('N', 4\).*\(1, 3\)"),
        ("float[N,3] ee_pos, uint8[N,8,8,3] top", r"through \(top\).*front"),
        ("float[N,3] ee_pos, int64[N] step", "float or uint8"),
    ],
)
def test_inputs_that_the_env_lacks_are_refused(tmp_path, inputs, message):
    first = inputs.split()[1].rstrip(",")
    graph = f"({inputs}) => (float[N,7] y) <{TO_TWIST}> {{ y = MatMul({first}, w) }}"
    with pytest.raises(InputError, match=message):
        make_decider(saved(tmp_path, graph), make("reach"))
