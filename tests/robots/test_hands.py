"""Grippers and start poses that their files make hard to find."""

import numpy as np
import pytest
from robots.samples import (
    INERTIAL,
    SLIDERS,
    SOUND,
    TENDON,
    joint,
    mjcf,
    move_error,
    position,
    run,
    said,
    shape,
    urdf,
)

from motrix_workbench.envs import make
from motrix_workbench.robots.load import load_robot

LIGHT = INERTIAL.format(0.03, 1e-5, 1e-5, 1e-5)
LIMIT = '<limit lower="{}" upper="{}" effort="50" velocity="3"/>'


@pytest.mark.parametrize("kind", ["revolute", "continuous"])
@pytest.mark.parametrize("axis", [1, -1])
def test_jaws_whose_limits_say_nothing_close_until_they_meet(write, kind, axis):
    pad = LIGHT + shape("collision", '<box size="0.02 0.008 0.06"/>', "0 0 0.03")
    jaws = "".join(
        f'<link name="{name}">{pad}</link>'
        + joint(
            name,
            "l6",
            name,
            kind,
            f"0 {y} 0.04",
            f"{axis} 0 0",
            LIMIT.format(-6.283, 6.283) + mimic,
        )
        for name, y, mimic in (
            ("a", 0.015, ""),
            ("b", -0.015, '<mimic joint="a" multiplier="-1"/>'),
        )
    )
    env = make("sandbox", robot=write(urdf(jaws)))
    gripper = env.arms[0].gripper
    assert gripper.closed_pos == pytest.approx(axis * np.arcsin(0.011 / 0.06), abs=0.03)
    assert 0.05 < gripper.width < 0.1
    run(env, 1.5, grip=-1)
    assert position(env, "a") == pytest.approx(gripper.closed_pos, abs=0.03)


def test_a_jaw_without_a_telling_name_is_found_by_how_it_closes(write):
    palm = SOUND + shape("collision", '<box size="0.01 0.02 0.12"/>', "-0.005 0 0.06")
    jaw = LIGHT + shape("collision", '<box size="0.01 0.02 0.08"/>', "0.005 0 0.04")

    def arm(last):
        extra = joint("j6", "l5", "l6", xyz="0 0 0.04", axis="0 1 0", inner=LIMIT.format(0, 1))
        return load_robot(
            write(urdf(f'<link name="l6">{jaw}</link>{extra}', joints=5, l5=last))
        ).arms[0]

    assert arm(palm).gripper.joints == ("j6",)
    assert arm(SOUND).gripper is None  # with nothing to close on, it is a wrist


def test_a_gripper_goes_as_far_as_its_servos_range(write):
    drive = TENDON.replace('kp="1000"', 'kp="1000" ctrlrange="0.005 0.03"')
    gripper = load_robot(write(mjcf(SLIDERS, drive))).arms[0].gripper
    assert (gripper.closed_pos, gripper.open_pos) == pytest.approx((0.005, 0.03))


def test_a_gripper_that_is_welded_on_rides_on_the_flange(write):
    hand = f"""<body name="palm" pos="0 0 0.93" euler="0 0 0.5"><freejoint/>
        <geom type="box" size="0.03 0.04 0.01"/>{SLIDERS}</body>"""
    path = write(
        mjcf(world=hand, extra=TENDON + '<equality><weld body1="l6" body2="palm"/></equality>')
    )
    robot = load_robot(path, ["l6"])
    grasp = robot.arms[0].gripper.grasp
    assert said(robot, "welds", "palm on l6") and grasp[:3] == pytest.approx(
        [0, 0, 0.15], abs=0.011
    )
    assert 2 * np.arctan2(grasp[5], grasp[6]) == pytest.approx(0.5, abs=1e-3)
    assert move_error(path) < 1e-3


def test_an_arm_with_a_stiff_wrist_starts_facing_forward(write):
    rows = [
        ("0 0 0.12", "0 0 1", -2.6, 2.6),
        ("0 0 0", "0 1 0", 0, 3.1),
        ("-0.28 0 0.04", "0 1 0", -3, 0),
        ("0.25 0 0.04", "1 0 0.09", -1.75, 1.75),
        ("0 0 0", "0 1 0", -1.22, 1.22),
        ("0.2 0 0.018", "1 0 0.09", -2.1, 2.1),
    ]
    text = "".join(f'<link name="l{i}">{SOUND}</link>' for i in range(7)) + "".join(
        joint(f"j{i + 1}", f"l{i}", f"l{i + 1}", xyz=xyz, axis=axis, inner=LIMIT.format(*ends))
        for i, (xyz, axis, *ends) in enumerate(rows)
    )
    x, y, _ = run(make("sandbox", robot=write(f"<robot>{text}</robot>")), 0.02)["ee_pos"][0]
    assert abs(np.arctan2(y, x)) < 0.1


@pytest.mark.parametrize(("qpos", "used"), [("0 0.5 1 0 0.25 0", True), ("0 0 0 0 0 0", False)])
def test_a_keyframe_of_another_name_is_the_start_unless_it_is_singular(write, qpos, used):
    robot = load_robot(
        write(mjcf(extra=f'<keyframe><key name="neutral" qpos="{qpos}"/></keyframe>'))
    )
    start = np.concatenate([robot.home_pos[name] for name in robot.arms[0].joints])
    assert np.allclose(start, np.array(qpos.split(), float)) == used == said(robot, "neutral")
