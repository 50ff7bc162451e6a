"""The page in real Chromium, used with a mouse, a keyboard and a scripted gamepad."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from web.clients import HOSTILE, run_for, until

from motrix_workbench.loop import commands
from motrix_workbench.panels.web import gizmos

ASIDE = (0.2, -0.35, 0.3)  # for the goal, whose gizmo could else be in front of the tool's
PLUG_IN_PAD = """() => {
    const buttons = Array.from({ length: 17 }, () => ({ pressed: false, value: 0 }));
    window.pad = { id: "Scripted pad", mapping: "standard", axes: [0, 0, 0, 0], buttons };
    navigator.getGamepads = () => [null, window.pad];
}"""


def tool(link):
    return link.frame.arms[0].tool_pose


def target(link):
    return link.frame.arms[0].target_pose[:3]


def assert_target_rests(link):
    until(lambda: link.frame.driver is None)
    before = target(link)
    run_for(link, 0.3)
    np.testing.assert_allclose(target(link), before, atol=1e-4)


def test_the_first_view_is_calm_and_nothing_covers_the_scene(tab):
    assert tab.page.locator("figure.plot:visible").count() == 2
    assert tab.page.locator(".status").inner_text().strip()
    assert tab.page.locator("[data-floating-window]").count() == 1  # viser's own panel
    assert not tab.page.locator("[data-floating-window]").is_visible()
    scene, plots = (tab.page.locator(part).bounding_box() for part in ("#root", "aside.plots"))
    assert scene["width"] > 500
    assert scene["x"] + scene["width"] <= plots["x"] + 1
    unexplained = """[...document.querySelectorAll("button, input, select")]
        .filter((control) => !control.closest("#root, [data-portal]"))
        .filter((control) => !control.closest("[title]")).map((control) => control.outerHTML)"""
    assert tab.page.evaluate(unexplained) == []


def test_dragging_the_gizmo_moves_the_tool_there(tab, link):
    tab.move_goal(link, ASIDE)
    start, size = tool(link)[:3], gizmos.ARROWS * link.layout.arms[0].reach
    upward = [(0, 0, 0.85 * size + way) for way in (0, 0.05, 0.1)]
    tab.drag("/gizmos/arrows_0", start, upward)
    tab.page.mouse.up()
    until(lambda: np.linalg.norm(tool(link)[:3] - start - (0, 0, 0.1)) < 0.005)
    tab.page.get_by_text("No input").wait_for()


def test_turning_the_gizmo_a_quarter_about_x_turns_the_tool_so(tab, link):
    tab.move_goal(link, ASIDE)
    start, radius = tool(link), 0.65 * gizmos.ARCS * link.layout.arms[0].reach
    angles = np.radians([45, 75, 105, 135])
    tab.drag(
        "/gizmos/arcs_0", start[:3], [(0, radius * np.cos(a), radius * np.sin(a)) for a in angles]
    )
    tab.page.mouse.up()
    wanted = Rotation.from_euler("x", 90, degrees=True) * Rotation.from_quat(start[3:])
    until(lambda: (wanted.inv() * Rotation.from_quat(tool(link)[3:])).magnitude() < np.radians(4))
    np.testing.assert_allclose(tool(link)[:3], start[:3], atol=0.005)


def test_the_goal_can_be_dragged(tab, link):
    start, size = np.array(ASIDE), gizmos.GOAL_ARROWS * link.layout.arms[0].reach
    tab.move_goal(link, ASIDE)
    tab.drag("/gizmos/goal", start, [(0, 0, 0.8 * size + way) for way in (0, 0.1)])
    tab.page.mouse.up()
    until(lambda: np.linalg.norm(link.frame.goal_pos - start - (0, 0, 0.1)) < 0.005)


def test_keys_jog_until_the_window_loses_focus_and_leave_the_camera(tab, link):
    camera = "__viserMutable.camera.position.toArray()"
    start, view = target(link), tab.page.evaluate(camera)
    tab.page.keyboard.down("a")
    until(lambda: target(link)[1] > start[1] + 0.02)
    tab.page.evaluate("dispatchEvent(new Event('blur'))")
    assert_target_rests(link)
    assert target(link)[1] < 0.5  # it was stopped, and did not just run out of reach
    tab.page.keyboard.up("a")
    assert tab.page.evaluate(camera) == pytest.approx(view)


def test_typing_moves_nothing_but_the_pad_still_does(tab, link):
    start, episode = target(link), link.frame.episode
    tab.press("Add plot")
    tab.page.keyboard.type("reward q", delay=40)
    run_for(link, 0.1)
    np.testing.assert_allclose(target(link), start, atol=1e-5)
    assert (link.frame.episode, link.frame.paused) == (episode, False)

    tab.page.evaluate(PLUG_IN_PAD)
    until(lambda: link.frame.pad)
    tab.page.evaluate("pad.axes[3] = -1")  # right stick up
    until(lambda: target(link)[2] > start[2] + 0.02)
    tab.page.evaluate("pad = null")
    tab.page.keyboard.press("Escape")
    assert_target_rests(link)


def test_switches_and_settings_reach_the_loop_and_come_back(tab, link):
    tab.press("osc")
    until(lambda: link.frame.controller == "osc")
    tab.page.keyboard.press("Space")
    until(lambda: link.frame.paused)
    tab.pane("Settings")
    speed = tab.page.locator("[title*='loop.speed'] [type=number]")
    speed.fill("2")
    speed.press("Enter")
    until(lambda: link.settings["loop.speed"] == 2)
    link.send(commands.Set("loop.speed", 0.5))
    until(lambda: speed.input_value() == "0.5")
    until(lambda: "Controller: osc" in tab.state("state.marks.map((mark) => mark.text)"))


def test_names_stay_text(tab, link):
    link.send(commands.Set(HOSTILE, 1.0))  # comes back in an error
    tab.page.locator(".notices").get_by_text(HOSTILE).wait_for()
    tab.pane("Drive")
    tab.page.locator(".slider:visible").get_by_text(HOSTILE).wait_for()
    tab.press("Add plot")
    tab.page.keyboard.insert_text("privileged.joint_pos onerror")
    tab.page.keyboard.press("Enter")
    tab.page.locator(".legend").get_by_text(HOSTILE).wait_for()
    assert tab.page.locator("img[src=x]").count() == 0
    assert tab.page.evaluate("window.injected") is None


def test_arrows_show_through_links_and_the_camera_resets(tab):
    """Both reach into viser's client."""
    tab.pane("Jacobian")
    tab.page.get_by_label("Joint axes").dispatch_event("click")
    tab.wait("""() => {
        const materials = [], arrows = __viserMutable.nodeRefFromName["/overlays/arrows"];
        arrows?.traverse(({ material }) => material && materials.push(material));
        return materials.length && materials.every(({ depthTest }) => !depthTest);
    }""")
    tab.page.get_by_label("Joint axes").dispatch_event("click")
    distance = tab.page.evaluate("__viserMutable.cameraControl.distance")
    tab.page.evaluate("__viserMutable.cameraControl.distance += 0.02")
    tab.press("View")
    tab.wait("(was) => Math.abs(__viserMutable.cameraControl.distance - was) < 0.005", distance)


def test_a_spike_of_one_tick_is_drawn(tab):
    highest_ink = """async () => {
        const { drawChart } = await import("/workbench/chart.js");
        const canvas = document.body.appendChild(document.createElement("canvas"));
        canvas.style = "position: fixed; width: 300px; height: 100px";
        const times = Array.from({ length: 6000 }, (_, i) => i / 50);
        const values = times.map((_, i) => Number(i === 3011));
        const curves = [{ times, values, from: 0, to: 6000, colour: "#f00" }];
        drawChart(canvas, { start: 0, end: 120, curves });
        const { data } = canvas.getContext("2d").getImageData(0, 0, 300, 100);
        canvas.remove();
        return data.findIndex((red, i) => i % 4 === 0 && red > 200 && data[i + 1] < 60) / 4 / 300;
    }"""
    assert 15 < tab.page.evaluate(highest_ink) < 25


def test_freeze_holds_the_plots_while_the_run_goes_on(tab, link):
    picture = "document.querySelector('.cards canvas').toDataURL()"
    tab.press("Freeze")
    run_for(link, 0.5)
    tab.await_paint()
    frozen, then = tab.page.evaluate(picture), link.frame.time
    until(lambda: tab.state("state.clock.time") > then + 0.3)
    tab.await_paint()
    assert tab.page.evaluate(picture) == frozen

    tab.press("Add plot")
    tab.page.keyboard.insert_text("Joint torques")
    tab.page.keyboard.press("Enter")
    readout = tab.page.locator("figure", has_text="Joint torques").locator("output").first
    until(lambda: readout.inner_text() not in ("", "–"))
    assert tab.state("state.curves.kept.times.at(-1)") < then + 0.2
    tab.press("Freeze")
    until(lambda: tab.page.evaluate(picture) != frozen)


def test_the_timeline_rewinds_and_keeps_the_other_branch(tab, link):
    run_for(link, 1)
    moment = link.frame.time - 0.8
    timeline = tab.page.get_by_label("Timeline")
    until(lambda: float(timeline.get_attribute("max")) > moment)
    timeline.evaluate(
        "(range, time) => { range.value = time; range.dispatchEvent(new Event('input')) }", moment
    )
    until(lambda: link.frame.scrubbing)
    assert link.frame.time == pytest.approx(moment, abs=0.021)
    tab.press("Go on from here")
    assert until(lambda: tab.state("state.curves.abandoned?.times[0]")) == pytest.approx(
        moment, abs=0.05
    )


def test_a_number_box_takes_typed_keys_and_shows_only_what_is_in_use(tab, link):
    tab.pane("Settings")
    box, keys = tab.page.locator("[title*='loop.speed'] [type=number]"), tab.page.keyboard
    for text, last_key in (("1.57", "Tab"), ("99", "Enter"), ("3", "Escape")):
        tab.click(box)
        keys.type(text)
        keys.press("Backspace" if text == "1.57" else "End")
        keys.press(last_key)
        until(lambda: link.settings["loop.speed"] == 1.5 and box.input_value() == "1.5")
    keys.press("Tab")
    keys.press("Space")  # on the switch that follows
    until(lambda: not link.settings["loop.auto_reset"])
    assert (link.settings["loop.speed"], link.frame.paused) == (1.5, False)


def test_tab_reaches_every_control_of_every_pane(tab, link):
    link.send(commands.Pause(True))  # a still scene leaves the browser its time
    for button in tab.page.locator("nav button[aria-label]").all():
        tab.pane(button.get_attribute("aria-label"))
        count = tab.page.evaluate("""() => {
            const controls = document.querySelectorAll(".drawer :is(button, input, summary)");
            window.unvisited = new Set([...controls].filter((control) =>
                control.checkVisibility() && !control.disabled));
            addEventListener("focusin", ({ target }) => unvisited.delete(target));
            document.querySelector("nav").lastChild.focus();
            return unvisited.size;
        }""")
        for _ in range(count + 1):
            tab.page.keyboard.press("Tab")
        assert tab.page.evaluate("[...unvisited].map((control) => control.outerHTML)") == []
    assert link.frame.controller == "ik"  # passing through a joint's box sends nothing


def test_nothing_moves_under_a_pointer_on_the_timeline(tab, link):
    run_for(link, 1)
    timeline, mouse = tab.page.get_by_label("Timeline"), tab.page.mouse
    box, scene = timeline.bounding_box(), tab.page.locator("#root").bounding_box()
    x, y = box["x"] + 0.7 * box["width"], box["y"] + box["height"] / 2
    mouse.move(x, y)
    mouse.down()
    tab.page.locator(".steps").get_by_text("Go on from here").wait_for()
    before, (start, end) = link.frame.time, link.frame.timeline
    mouse.move(x + 1, y)
    mouse.up()
    tab.await_paint()
    assert (timeline.bounding_box(), tab.page.locator("#root").bounding_box()) == (box, scene)
    assert abs(link.frame.time - before) < 0.021 + 2 * (end - start) / box["width"]


@pytest.mark.parametrize("node", ["arrows_0", "goal"])
def test_a_reset_in_a_drag_is_not_undone_by_letting_go(tab, link, node):
    tab.move_goal(link, ASIDE)
    home, episode, reach = tool(link)[:3], link.frame.episode, link.layout.arms[0].reach
    start, size = (np.array(ASIDE), gizmos.GOAL_ARROWS) if node == "goal" else (home, gizmos.ARROWS)
    tab.drag(f"/gizmos/{node}", start, [(0, 0, 0.85 * size * reach + way) for way in (0, 0.1)])
    until(lambda: max(tool(link)[2] - home[2], link.frame.goal_pos[2] - ASIDE[2]) > 0.05)
    tab.page.keyboard.press("r")
    until(lambda: link.frame.episode > episode)
    goal = link.frame.goal_pos
    tab.page.mouse.up()
    run_for(link, 0.6)
    np.testing.assert_allclose([tool(link)[:3], link.frame.goal_pos], [home, goal], atol=2e-3)


def test_in_the_past_a_pane_shows_the_gain_in_use_and_marks_stay(tab, link):
    run_for(link, 0.5)
    link.send(commands.Shove())
    until(lambda: link.marks[-1].text.startswith("Shoved"))
    shoved, keys = link.marks[-1], tab.page.keyboard
    link.send(commands.Scrub(shoved.time - 0.4))
    until(lambda: link.frame.scrubbing)
    tab.pane("Tuning")
    box = tab.page.locator("[title*='ik.gain'] [type=number]")
    tab.click(box)
    keys.type("7\n")
    keys.press("n")
    until(lambda: link.frame.time == pytest.approx(shoved.time - 0.38))
    tab.click(tab.page.get_by_role("button", name="hold", exact=True))
    tab.click(tab.page.get_by_role("button", name="Back to now"))
    until(lambda: tab.state("!state.mode.scrubbing && state.mode.decider === 'hold'"))
    assert float(box.input_value()) == link.settings["ik.gain"] == 7
    assert shoved.time in tab.state("state.marks.map((mark) => mark.time)")


def test_a_gamepad_moves_the_tool_until_its_tab_closes(tab, link):
    start = target(link)
    link.send(commands.Set("loop.speed", 0.2))  # leaves a slow browser time to close
    tab.page.evaluate(PLUG_IN_PAD)
    until(lambda: link.frame.pad)
    tab.page.evaluate("pad.buttons[7].value = 1")  # right trigger
    until(lambda: link.frame.arms[0].grip < 0.9)
    tab.page.evaluate("pad.buttons[7].value = 0; pad.axes[0] = -1")  # left stick left
    until(lambda: target(link)[1] > start[1] + 0.01)
    tab.page.get_by_text(tab.state("state.layout.source") + " drives").wait_for()
    tab.page.close()
    until(lambda: link.frame.pad is None)
    link.send(commands.Set("loop.speed", 1.0))
    assert_target_rests(link)
    assert target(link)[1] < 0.5


def test_a_narrow_window_keeps_the_status_and_all_notices_readable(tab, link):
    tab.page.close()
    tab.ready(width=700)
    tab.page.locator(".entry").get_by_text("WebGL").wait_for(state="attached")
    tab.pane("Tuning")
    link.send(commands.Set("ik.gain", -1))
    tab.page.locator(".notices").get_by_text("ik.gain").wait_for()
    assert tab.uncovered(".notices button, .status .reason, header button, footer button")
    assert tab.page.locator(".status .reason").bounding_box()["height"] < 40
    tab.page.close()
