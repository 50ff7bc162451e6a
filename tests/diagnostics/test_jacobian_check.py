import numpy as np
import pytest
from support import EXAMPLES, command_line, six_joints

from motrix_workbench import assets
from motrix_workbench.controllers import rotations
from motrix_workbench.diagnostics.jacobian_check import check_jacobian
from motrix_workbench.envs import make
from motrix_workbench.loop import commands as c

# Right wherever the first joint is at zero, as it is at home
IGNORES_JOINT_1 = """
def mine(joint_pos):
    return jacobian([0, *joint_pos[1:]])
"""


def written(folder, text):
    (folder / "mine.py").write_text((EXAMPLES / "jacobian.py").read_text() + text)
    return f"{folder}/mine.py:mine"


def rotated(jacobian, quat):
    return np.kron(np.eye(2), rotations.to_matrix(quat).T) @ jacobian


def at_flange(jacobian, tool):
    lever = rotations.rotate(tool, np.array([0.03, 0, 0.04]))
    return jacobian + np.r_[np.cross(jacobian[3:].T, lever).T, np.zeros((3, 6))]


def test_jacobian_mistakes_are_recognised(tmp_path):
    env = make("sandbox", **six_joints(tmp_path, home="0.3 0.4 1.4 0.5 1.2 0.2"))
    arm, cell = env.arms[0], np.outer(np.eye(6)[1], np.eye(6)[3])
    planted = {
        "rows are swapped": lambda J, tool: np.roll(J, 3, axis=0),
        "in the tool frame": rotated,
        "in the base frame": lambda J, tool: rotated(J, arm.spec.base_pose[3:]),
        "swapped; wrong frame": lambda J, tool: np.roll(rotated(J, tool), 3, axis=0),
        "offset left out or wrong: it is of a point 50 mm": at_flange,
        "wrong sign in the column of j3": lambda J, tool: J * [1, 1, -1, 1, 1, 1],
        "out of order: column 1 is j6's": lambda J, tool: J[:, ::-1],
        "no usual way; the worst cell is row 2, j4": lambda J, tool: J + 0.1 * cell,
        "its shape is (3, 6)": lambda J, tool: J[:3],
    }
    for verdict, spoil in planted.items():

        def wrong(joint_pos, spoil=spoil):
            pose, jacobian = env.kinematics.tool(arm.chain, joint_pos[None])
            return spoil(jacobian[0], pose[0, 3:])

        check = check_jacobian(env, wrong)
        assert not check.passed and verdict in check.verdict
        assert check.verdict.count(";") == verdict.count(";")
    assert "ZeroDivisionError" in check_jacobian(env, lambda q: 1 / 0).verdict
    assert "SystemExit" in check_jacobian(env, lambda q: exit()).verdict
    assert check_jacobian(env).passed and check_jacobian(env).error < 1e-4
    env.configure({"tool.offset.x": 0.1})
    assert check_jacobian(env).passed
    env.configure({"faults.tool_error.y": 0.02})
    assert "20 mm" in check_jacobian(env).verdict


@pytest.mark.parametrize(
    ("function", "verdict"), [("jacobian", "agrees"), ("at_the_flange", "125 mm")]
)
def test_a_users_jacobian_is_checked_live(bench, function, verdict):
    run = bench(check_jacobian=f"{EXAMPLES}/jacobian.py:{function}")
    assert verdict in run.send(c.Watch("test", frozenset({"check"}))).views.check.verdict
    assert not run.send(c.Set("tool.offset.x", 0.05)).views.check.passed


def test_a_jacobian_that_is_right_only_at_home_fails(tmp_path):
    spec = written(tmp_path, IGNORES_JOINT_1)
    result = command_line("inspect", assets.ROBOT, "--ee", "tool", "--check-jacobian", spec)
    assert result.returncode == 1 and "worst at q =" in " ".join(result.stdout.split())


def test_the_checked_file_reloads_on_save_even_while_paused(bench, tmp_path):
    run = bench(check_jacobian=written(tmp_path, "mine = at_the_flange"))
    run.send(c.Watch("test", frozenset({"check"})), c.Pause(True))

    def says(words):
        run.session.use_spare_time(until=0)
        return words in run.frame.views.check.verdict

    assert says("125 mm")
    written(tmp_path, "mine = (")
    run.until(lambda: says("SyntaxError"), seconds=20)
    written(tmp_path, "mine = jacobian")
    run.until(lambda: says("agrees"), seconds=20)
