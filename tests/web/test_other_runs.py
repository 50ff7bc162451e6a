"""Opening another task or robot from the page, a loop that hangs or dies, and a replay."""

from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from support import HANGS, six_joints
from web.clients import Tab, until

from motrix_workbench.loop import commands
from motrix_workbench.panels.cli.launch import start
from motrix_workbench.panels.cli.options import RunOptions
from motrix_workbench.panels.web.page import Page

DRAWN = r"""Object.fromEntries(Object.entries(__viserMutable.nodeRefFromName)
    .filter(([name, node]) => node && /^.robot.\d/.test(name))
    .map(([name, node]) => [name, node.position.toArray()]))"""


@pytest.fixture(scope="module")
def used(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("work")
    six_joints(folder)
    (folder / "hangs.py").write_text(HANGS)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        options = RunOptions(env="lift", decider=["teleop", "hangs.py:Hangs"])
        with closing(start(options.describe())) as link, closing(Page(link, port=0)) as page:
            link.ready()
            tab = Tab(browser, page.url)
            tab.ready()
            yield tab, link
            assert tab.errors == []


def choose(tab, words):
    tab.click(tab.page.locator(".subject"))
    tab.page.keyboard.type(words)
    tab.page.keyboard.press("Enter")


def test_a_hang_is_named(used):
    tab, link = used
    link.send(commands.SetDecider("hangs.py:Hangs"))
    tab.page.locator(".hud").get_by_text("hangs.py").get_by_text("6").first.wait_for()
    until(lambda: link.frame.decider == "hold")
    link.send(commands.SetDecider("teleop"))


def test_a_dead_loop_says_why_and_restarts_with_its_settings(used):
    tab, link = used
    link.send(commands.Set("ik.gain", 7.0))
    until(lambda: link.settings["ik.gain"] == 7)
    run = link.latest.run
    link.current.process.kill()
    tab.page.locator(".status[data-severity=bad]").get_by_text("was killed").wait_for()
    tab.click(tab.page.get_by_role("button", name="Restart with the same settings"))
    until(
        lambda: tab.state("state.layout.run > " + str(run) + " && state.settings['ik.gain'] == 7")
    )
    assert tab.page.get_by_role("button", name="Restart with").count() == 0


def test_another_task_and_robot_replace_the_whole_page(used):
    tab, link = used
    tab.pane("Drive")
    choose(tab, "task reach")
    tab.page.locator(".subject", has_text="reach · arm.xml").wait_for()
    until(lambda: "six.xml" in link.offers.robots)
    choose(tab, "six")
    tab.page.locator(".subject", has_text="reach · six.xml").wait_for()
    assert tab.page.locator("header").count() == 1
    assert tab.page.locator("figure.plot:visible").count() == 2
    assert tab.page.locator(".drawer .slider:visible").count() == 6
    shaped = {visual.link for visual in link.layout.visuals if visual.visible}
    poses = enumerate(zip(link.layout.links, link.frame.link_poses, strict=True))
    expected = {f"/robot/{i}": pose[:3] for i, (name, pose) in poses if name in shaped}
    until(lambda: tab.page.evaluate(DRAWN).keys() == expected.keys())
    tab.await_paint()
    drawn = tab.page.evaluate(DRAWN)
    np.testing.assert_allclose([drawn[name] for name in expected], [*expected.values()], atol=0.01)

    paused = link.frame.paused
    tab.page.keyboard.press("Space")  # one listener, however many pages were built
    until(lambda: link.frame.paused != paused)


def test_attempts_are_judged_and_reviewed_and_their_replay_offers_what_works(used, browser):
    tab, link = used
    keys = tab.page.keyboard
    for command in (commands.Pause(False), commands.Reset(), commands.Record(True)):
        link.send(command)
    file = until(lambda: link.frame.recording)
    for verdict in "yu":
        count, height = len(link.frame.attempts), link.frame.arms[0].tool_pose[2]
        keys.down("e")
        until(lambda height=height: link.frame.arms[0].tool_pose[2] < height - 0.03)
        keys.up("e")
        keys.press(verdict)
        until(lambda count=count: len(link.frame.attempts) > count)
    tab.click(tab.page.locator(".steps").get_by_text("1 success, 1 discarded"))
    tab.click(tab.page.get_by_label("Keep 2"))
    tab.page.locator(".steps").get_by_text("2 success").wait_for()
    link.send(commands.Set("loop.speed", 0.1))
    tab.click(tab.page.get_by_label("Review 1"))
    tab.page.locator(".steps").get_by_text("Review of episode").wait_for()
    link.send(commands.Record(False))
    until(lambda: not link.frame.writing)
    tab.page.close()

    replay = RunOptions().describe(env="", replay=Path(file))
    with closing(start(replay)) as link, closing(Page(link, port=0)) as page:
        link.ready()
        link.send(commands.Pause(True))
        tab = Tab(browser, page.url)
        tab.ready()
        tab.page.locator(".steps").get_by_text(f"Replay of {Path(file).name}").wait_for()
        for name in ("Record", "Reset", "Save the last minute", "Back to now"):
            assert tab.page.get_by_role("button", name=name, exact=True).is_disabled()
        assert tab.page.locator(".marks i").count() == len(link.marks) >= 2
        tab.page.keyboard.press("r")
        tab.page.locator(".notices").get_by_text("this is a replay").wait_for()
        assert link.frame.mode == "replaying"
        tab.page.close()
