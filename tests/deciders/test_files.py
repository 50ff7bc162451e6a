"""Deciders that come from a file: ONNX and CSV."""

import json

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from support import EXAMPLES

from motrix_workbench.deciders import make_decider
from motrix_workbench.deciders.evaluation import run_episodes, wilson_interval
from motrix_workbench.deciders.waypoints import read_waypoints
from motrix_workbench.envs import make
from motrix_workbench.errors import InputError
from motrix_workbench.loop import commands as c


def linear_policy(path, weights, batch="batch", **metadata):
    graph = helper.make_graph(
        [helper.make_node("MatMul", ["x", "w"], ["y"])],
        "linear",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, [batch, len(weights)])],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, [batch, weights.shape[1]])],
        [numpy_helper.from_array(weights.astype(np.float32), "w")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    helper.set_model_props(model, metadata)
    onnx.save(model, path)
    return str(path)


def towards_goal(env, gain=4.0):
    weights = np.zeros((env.policy_layout.size, 7))
    weights[env.policy_layout.slices["tool_to_goal"], :3] = gain * np.eye(3)
    return weights


@pytest.mark.parametrize("batch", ["batch", 1, 2])
def test_a_users_onnx_file_reaches(tmp_path, batch):
    env = make("reach", 5)
    policy = make_decider(linear_policy(tmp_path / "p.onnx", towards_goal(env), batch), env)
    assert run_episodes(env, policy, 100).success.all()


@pytest.mark.parametrize(
    ("shape", "metadata", "message"),
    [
        ((5, 7), {}, r"\('batch', 5\).*\(1, \d+\)"),
        ((3, 4), {"observation_terms": json.dumps([["ee_pos", 3]])}, r"\(1, 4\).*\(1, 7\)"),
        ((3, 7), {"observation_terms": json.dumps([["camera", 3]])}, "camera.*ee_pos"),
        ((3, 7), {"observation_terms": "{"}, "malformed"),
        ((3, 7), {"env": "lift"}, "trained on lift"),
        ((3, 7), {"action_kind": "joint"}, "its action is joint"),
        ((3, 7), {"ctrl_dt": "0.1"}, "every 0.1 s"),
    ],
)
def test_a_policy_that_does_not_fit_is_refused(tmp_path, shape, metadata, message):
    with pytest.raises(InputError, match=message):
        make_decider(linear_policy(tmp_path / "p.onnx", np.zeros(shape), **metadata), make("reach"))


def test_a_refused_policy_leaves_the_decider_and_a_saved_one_reloads(bench, tmp_path):
    path = linear_policy(tmp_path / "p.onnx", np.zeros((5, 7)))
    run = bench(decider=["teleop", path])
    run.send(c.SetDecider(path))
    run.until(lambda: run.errors)
    assert run.frame.decider == "teleop" and run.frame.loading is None
    linear_policy(path, towards_goal(run.env, 0))
    run.switch(path)
    assert not run.run(1).success
    linear_policy(path, towards_goal(run.env))
    run.until(lambda: run.frame.success)


def test_a_trajectory_meets_its_waypoints_on_time(controller):
    env, points = make("sandbox", controller=controller), read_waypoints(EXAMPLES / "square.csv")
    decider = make_decider(str(EXAMPLES / "square.csv"), env)
    for pos, grip in zip(points.pos, points.grip, strict=True):
        for _ in range(50):
            truth = env.step(decider.act(env.state.obs)).obs.privileged
        np.testing.assert_allclose(truth["ee_pos"][0], pos, atol=5e-4)
        np.testing.assert_allclose(truth["grip"][0], grip, atol=0.08)


@pytest.mark.parametrize(
    "text",
    [
        "\ufefftime,x,y,z\r\n1.5,0.4,-0.1,0.2\r\n\r\n,,,\r\n",
        "id,time,speed,x,y,z,who\n7,1.5,fast,0.4,-0.1,0.2,me\n",
        "My path\n\nZ [m];Y [m];X [m];Time (s);\n0,2;−0,1;0,4;1,5;\n",
        '"t"\t"x"\t"y"\t"z"\t"note"\n# a remark\n 1.5\t4e-1\t-0.1\t.2\tabove the cube',
    ],
)
def test_csv_as_people_save_it(tmp_path, text):
    (tmp_path / "w.csv").write_bytes(text.encode())
    points = read_waypoints(tmp_path / "w.csv")
    assert points.time.tolist() == [1.5] and points.pos.tolist() == [[0.4, -0.1, 0.2]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,2,3,4", "no header"),
        ("x,y,z\n1,2,3", "lacks the column time"),
        ("time,x,y,height\n1,2,3,4", "lacks the column z; it has 'height'"),
        ("time,x,y,z,qx\n1,2,3,4,0", "qy, qz, qw"),
        ("time,x,y,z,grp\n1,2,3,4,0", "unknown column 'grp'"),
        ("time,x [mm],y,z\n1,2,3,4", "must be in m"),
        ("time,x,y,z\n1,0,0,0\n1,0,0,0", "line 3: times must rise"),
        ("time,x,y,z\n#N/A,0,0,0\n1,0,0,0", "line 2, time"),
        ("time,x,y,z\n1,0,nan,0", "line 2, y"),
        ("time,x,y,z\n1,0,4,0,0,2", "more cells"),
    ],
)
def test_a_bad_csv_names_the_cause(tmp_path, text, message):
    (tmp_path / "w.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_waypoints(tmp_path / "w.csv")


def test_wilson_interval_has_its_textbook_value():
    assert wilson_interval(90, 100) == pytest.approx((0.8256, 0.9448), abs=1e-4)
