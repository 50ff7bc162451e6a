import numpy as np
import pytest
from support import EXAMPLES, drive

from motrix_workbench.deciders import make_decider
from motrix_workbench.deciders.evaluation import run_episodes
from motrix_workbench.envs import make

PROPORTIONAL = f"{EXAMPLES}/decider.py:Proportional"


def succeeds(env, decider, steps=120):
    return run_episodes(env, make_decider(decider, env), steps).success.all()


@pytest.mark.parametrize("name", ["decider.py", "controller.py"])
def test_is_under_twenty_lines(name):
    assert len((EXAMPLES / name).read_text().splitlines()) < 20


def test_decider_and_controller():
    assert succeeds(make("reach", 4, f"{EXAMPLES}/controller.py:PseudoInverse"), PROPORTIONAL)


def test_task():
    env = make(f"{EXAMPLES}/task.py:Chase", 4)
    assert succeeds(env, PROPORTIONAL) and env.state.reward_terms["far_from_goal"].max() < 0


def test_variable_stiffness():
    file = EXAMPLES / "variable_stiffness.py"
    env = make("reach", 4, f"{file}:VariableOsc", settings={"faults.payload": 0.5})
    assert succeeds(env, f"{file}:StiffenOnArrival", 150)
    env.reset()
    assert succeeds(env, "policy", 150)  # which knows nothing of stiffness
    sag = []
    for decades in (-1, 0):
        log = drive(env, [0] * 6 + [decades] * 3, 2)
        sag.append(np.linalg.norm(log["target_pos"][-1] - log["ee_pos"][-1]))
    assert sag[0] > 5 * sag[1]


def test_physics_step_override():
    env = make(f"{EXAMPLES}/physics_step.py:VirtualWall", controller="osc")
    assert drive(env, [0, 0, -0.1], 3)["ee_pos"][-1, 2] == pytest.approx(0.19, abs=0.01)


def test_entry_points(tmp_path, monkeypatch):
    (info := tmp_path / "mine-1.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: mine\nVersion: 1\n")
    (info / "entry_points.txt").write_text(
        "[motrix_workbench.envs]\nchase = task:Chase\n"
        "[motrix_workbench.deciders]\nproportional = decider:Proportional\n"
        "[motrix_workbench.controllers]\npinv = controller:PseudoInverse\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.syspath_prepend(EXAMPLES)
    assert succeeds(make("chase", controller="pinv"), "proportional")
