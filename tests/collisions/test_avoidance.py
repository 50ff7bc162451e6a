"""Links keep their margin and hands are gentle, in the real engine."""

from types import SimpleNamespace

import numpy as np
import pytest
from clutter import Clutter, hammer
from support import drive

from motrix_workbench import assets
from motrix_workbench.deciders.evaluation import run_episodes, summarise
from motrix_workbench.envs import Task, make
from motrix_workbench.loop import commands

DOWN, LEFT = [0, 0, -1], [0, 0.3]


class Post(Task):
    """It stands beside our arm's forearm."""

    @classmethod
    def props(cls, robot):
        return """<mujoco><worldbody><body name="post" pos="0.3 0.16 0.75">
            <geom type="cylinder" size="0.03 0.3"/></body></worldbody></mujoco>"""


def sizes(seen, name="contact_force"):
    return np.linalg.norm(seen[name], axis=1)


def test_a_jog_into_the_table_is_gentle_and_lets_go(controller):
    env = make("sandbox", controller=controller)
    pressing = sizes(drive(env, DOWN, seconds=1.2))
    assert pressing.max() < 40 and 20 < pressing[-10:].min() < 30
    assert sizes(drive(env, seconds=0.3))[5:].max() < 3


def test_the_force_limit_may_differ_from_env_to_env(controller):
    limits = np.array([10.0, 80.0])
    env = make("sandbox", 2, controller, settings={"contact.max_force": limits})
    drive(env, DOWN, seconds=1.4)
    assert env.state.obs.privileged["contact_force"][:, 2] == pytest.approx(0.9 * limits, rel=0.1)


def test_a_pressing_hand_slides(controller):
    env = make("sandbox", controller=controller)
    drive(env, DOWN, seconds=0.8)
    seen = drive(env, [0, 0.1, -0.1], seconds=1)
    assert seen["ee_pos"][-1, 1] > 0.05 and sizes(seen).max() < 45


def test_the_force_on_an_object_is_limited_too(controller):
    env = make("lift", controller=controller)
    above = env.state.obs.privileged["tips_to_object"][0] * [1, 1, 0]
    drive(env, [*above, 0, 0, 0, -1], seconds=1)
    assert 20 < sizes(drive(env, [0, 0, -0.2], seconds=1.8))[-10:].max() < 35
    assert sizes(drive(env, seconds=0.4))[-1] < 10


@pytest.mark.parametrize("margin", [0.01, 0.05])
def test_the_forearm_keeps_its_margin_and_the_tool_goes_on(controller, margin):
    env = make(Post, controller=controller, settings={"avoid.margin": margin})
    seen = drive(env, LEFT, seconds=1.5)
    gap = next(g for g in env.scene.distances.gaps(env.sim.dof_pos[0], 0.2) if g.second == "post")
    assert gap.distance == pytest.approx(margin, abs=2e-3) and seen["ee_pos"][-1, 1] > 0.2
    assert not seen["arm_contact_force"].any()


def test_a_pose_that_starts_too_close_holds_still_and_can_move_away(controller):
    env = make(Post, controller=controller, settings={"avoid.margin": 0.002})
    drive(env, LEFT, seconds=0.7)
    drive(env, seconds=0.5)
    env.configure({"avoid.margin": 0.04})
    held = drive(env, seconds=0.5)
    assert held["clearance"].max() < 4e-3 and np.ptp(held["ee_pos"], axis=0).max() < 1e-3
    assert drive(env, [0, -0.1], seconds=0.5)["clearance"][-1] > 0.012


@pytest.mark.parametrize("raised", [0.0, 0.12])  # hand to hand, or one hand above the other
def test_two_arms_that_go_at_each_other_stop_or_touch_gently(controller, raised, tmp_path):
    home = 2 * "0 0.39 0 1.85 0 0.5 0 0.04 0.04 "
    (path := tmp_path / "two.xml").write_text(f"""<mujoco>
        <asset><model name="arm" file="{assets.ROBOT}"/></asset><worldbody>
        <body pos="-0.55 0 0"><attach model="arm" body="base" prefix="left/"/></body>
        <body pos="0.55 0 {raised}" quat="0 0 0 1">
            <attach model="arm" body="base" prefix="right/"/></body>
        </worldbody><keyframe><key name="home" qpos="{home}"/></keyframe></mujoco>""")
    env = make("sandbox", controller=controller, robot=path, ee=["left/tool", "right/tool"])
    seen = drive(env, [0.1, 0, 0, 0, 0, 0, 0, -0.1], seconds=1.5)
    assert env.scene.distances.gaps(env.sim.dof_pos[0], within=0.012)
    assert not seen["arm_contact_force"].any() and not seen["arm_contact_force_2"].any()
    assert sizes(seen).max() < 60 and sizes(drive(env, seconds=0.3))[-1] < 10


def test_a_load_heavier_than_the_force_limit_is_carried(bench):
    run = bench(env="lift")
    run.env.configure({"contact.max_force": 2.0})
    run.env.shove("cube", np.array([0, 0, -5.0]), seconds=10)
    run.grasp_and_lift()
    assert run.holds_cube() and run.value("privileged.contact_force.z") < -5
    assert run.tool[2] > 0.14


def test_a_snapshot_taken_while_pressing_goes_on_exactly(controller):
    env = make("sandbox", controller=controller)
    drive(env, DOWN, seconds=0.6)
    snapshot, first = env.snapshot(), drive(env, [0.1, 0, -1], seconds=0.2)
    env.restore(snapshot)
    np.testing.assert_array_equal(drive(env, [0.1, 0, -1], 0.2)["joint_pos"], first["joint_pos"])
    assert first["contact_force"].any()


def test_the_status_line_names_what_is_in_the_way(bench):
    level = (0, 0.5**0.5, 0, 0.5**0.5)
    frame = bench(env="sandbox").drag([0.75, 0, 0], level, seconds=2.5)
    assert frame.reason.text == "Clearance: wrist is 10 mm from table"
    assert frame.reason.point[2] == pytest.approx(0.005, abs=1e-3)


def test_a_gizmo_that_is_left_inside_the_table_stops_pressing(bench):
    run = bench(env="sandbox")
    assert run.drag([0.45, 0, -0.1], seconds=1.5).reason.cause == "contact"
    run.run(1)
    assert run.value("privileged.contact_force.z") < 3


@pytest.mark.parametrize("avoiding", [True, False])
def test_a_score_counts_collisions_and_the_peak_force(avoiding):
    env = make(Post, 2, settings={"avoid.enabled": avoiding})
    actions = np.array([[*LEFT, 0, 0, 0, 0, 0], [0] * 7])
    decider = SimpleNamespace(reset=lambda env_ids: None, act=lambda obs: actions)
    score = summarise([run_episodes(env, decider, 40)])
    assert (score.collisions, score.peak_force_n > 50) == ((0, False) if avoiding else (1, True))


def test_the_page_is_told_the_nearest_points(bench):
    run = bench(env=f"{__file__}:Post")
    run.send(commands.Watch("tab", frozenset({"gaps"})))
    gaps = run.drag([0.45, 0.3, 0.25]).views.gaps
    gap = min(gaps, key=lambda gap: gap.distance)
    assert gap.second == "post" and np.linalg.norm(np.diff(gap.ends, axis=0)) == pytest.approx(
        0.01, abs=1e-3
    )


def test_violent_input_among_obstacles(controller):
    verdict = hammer(make(Clutter, 8, controller), seconds=4)
    assert not verdict.depth.any() and not verdict.link_force.any()
    assert verdict.unrest.max() < 0.02 and verdict.escape.min() > 0.5


def test_without_avoidance_that_input_makes_links_touch():
    verdict = hammer(make(Clutter, 8, settings={"avoid.enabled": False}), seconds=4)
    assert verdict.depth.any() and verdict.link_force.any()


def test_a_hand_goes_slowly_along_what_it_touches(controller):
    env = make("sandbox", controller=controller)
    drive(env, DOWN, seconds=0.8)
    seen = drive(env, [0, 1, -0.1], seconds=0.6)
    assert 0.02 < seen["ee_twist"][:, 1].mean() < 0.1 and sizes(seen).max() < 60


def test_a_weak_arm_presses_no_harder_than_its_motors_can_hold(tmp_path):
    weak = tmp_path / "weak.xml"
    weak.write_text(assets.ROBOT.read_text().replace('"-100 100"', '"-45 45"'))
    env = make("sandbox", robot=weak, settings={"contact.max_force": 500.0})
    seen = drive(env, DOWN, seconds=2.5)
    assert sizes(seen)[-10:].min() > 40
    assert (np.abs(seen["joint_torque"][-10:]) / env.arms[0].limits.torque).max() < 0.95


def test_joints_at_full_speed_brake_in_time():
    verdict = hammer(make(Clutter, 64, "joint"), seconds=2)
    assert not verdict.depth.any() and verdict.speed.max() < 1.1


def test_the_status_line_says_why_a_hand_is_slow(bench):
    run = bench(env="sandbox")
    x, y, _ = run.tool
    low = run.drag([x, y, -0.02], seconds=2).arms[0].tool_pose[2] + 0.002
    run.drag([x, y, low], seconds=1)
    text = run.drag([x, y + 0.3, low], seconds=0.6).reason.text
    assert text.startswith("Clearance:") and text.endswith("from table, so it goes slowly")
