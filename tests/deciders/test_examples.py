import numpy as np
import pytest
from support import EXAMPLES, ROOT, angle_between, drive

from motrix_workbench.controllers import rotations
from motrix_workbench.deciders import make_decider
from motrix_workbench.deciders.evaluation import run_episodes
from motrix_workbench.envs import make

PROPORTIONAL = f"{EXAMPLES}/decider.py:Proportional"


def succeeds(env, decider, steps=120):
    return run_episodes(env, make_decider(decider, env), steps).success.all()


def as_its_first_line_says(bench, name):
    """A session with the flags of the example's own command."""
    _, *words = (EXAMPLES / name).read_text().splitlines()[0].strip('"').split()
    flags = dict(zip(words[::2], words[1::2], strict=True))
    env = flags.pop("--env")
    return bench(env=env, **{flag[2:]: [f"{ROOT}/{spec}"] for flag, spec in flags.items()})


def test_the_decider_closes_in_on_the_goal_at_the_rate_of_its_gain(bench):
    run = as_its_first_line_says(bench, "decider.py")
    first, second = (np.linalg.norm(run.run(0.3).goal_pos - run.tool) for _ in range(2))
    assert np.log(first / second) / 0.3 == pytest.approx(4, rel=0.1) and not run.errors


def test_the_controller_goes_to_a_dragged_pose(bench):
    run = as_its_first_line_says(bench, "controller.py")
    turn = rotations.integrate(run.frame.arms[0].tool_pose[3:], np.array([0.2, 0, 0.4]))
    frame = run.drag([0.4, 0.15, 0.35], turn)
    assert frame.controller.endswith("PseudoInverse") and not run.errors
    np.testing.assert_allclose(run.tool, [0.4, 0.15, 0.35], atol=1e-3)
    assert angle_between(frame.arms[0].tool_pose[3:], turn) < 0.01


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
