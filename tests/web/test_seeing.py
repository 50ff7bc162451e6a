"""Seeing what one does: the task, the axes in use, and places to go to."""

import numpy as np
import pytest
from web.clients import run_for, until

from motrix_workbench.panels.web import gizmos, pointing


def target(link):
    return link.frame.arms[0].target_pose[:3]


def arrives(link, pos, within=2e-3):
    until(lambda: np.linalg.norm(target(link) - pos) < within)


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_each_arrow_can_be_grabbed_from_the_first_camera(tab, link, axis):
    tab.move_goal(link, (0.2, -0.35, 0.3))
    start, way = link.frame.arms[0].target_pose, np.eye(3)[axis]
    tip = 0.7 * gizmos.ARROWS * link.layout.arms[0].reach * way
    tab.drag("/gizmos/arrows_0", start[:3], [tip, tip + 0.05 * way])
    tab.page.mouse.up()
    arrives(link, start[:3] + 0.05 * way, 5e-3)
    assert abs(link.frame.arms[0].target_pose[3:] @ start[3:]) > 0.9999


def test_the_page_says_the_task_the_grip_and_the_axes_and_keys_follow_the_view(tab, link):
    hud = tab.page.locator(".hud")
    for text in ("Bring the tool within 1 cm", "gripper open", "Jog along the world's axes"):
        hud.get_by_text(text).wait_for()
    tab.page.keyboard.type("ff")
    hud.get_by_text("Jog along the view's axes").wait_for()
    start = target(link)
    tab.page.keyboard.down("a")
    until(lambda: np.linalg.norm(target(link) - start) > 0.02)
    tab.page.keyboard.up("a")
    before, after = tab.pixels("/robot", [start, target(link)])
    assert before[0] - after[0] > 10 * abs(after[1] - before[1])  # straight to the left


def test_a_typed_place_a_named_pose_and_a_click_on_the_table(tab, link):
    tab.pane("Drive")
    keys, box = tab.page.keyboard, tab.page.get_by_label("Go", exact=True)
    until(lambda: box.input_value().startswith("0.450"))
    tab.click(box)
    keys.press("Control+a")
    keys.type("0.4 0.1 0.3\n")
    arrives(link, (0.4, 0.1, 0.3))
    run_for(link, 0.3)
    tab.click(tab.page.get_by_label("Save", exact=True))
    keys.type("wait\n")
    until(lambda: "wait" in link.frame.poses)

    keys.down("Shift")
    tab.page.mouse.click(*tab.pixels("/robot", [(0.35, -0.25, 0)])[0])
    keys.up("Shift")
    arrives(link, (0.35, -0.25, pointing.ABOVE * link.layout.arms[0].reach), 0.015)
    tab.click(tab.page.get_by_role("button", name="wait", exact=True))
    arrives(link, (0.4, 0.1, 0.3))


def test_the_drive_in_use_shows_and_a_joint_s_friction_is_one_box(tab, link):
    header = tab.page.locator("header")
    header.get_by_text("by the file's servos").wait_for()
    tab.pane("Plant")
    tab.click(tab.page.get_by_label("servos", exact=True))
    header.get_by_text("by torque").wait_for()
    tab.click(tab.page.locator("[title*='plant.friction.joint3'] [type=number]"))
    tab.page.keyboard.type("2.5\n")
    until(lambda: link.settings["plant.friction.joint3"] == 2.5)
