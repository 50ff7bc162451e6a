"""The page in real Chromium, used with a mouse, a keyboard and a scripted gamepad."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from web.clients import HOSTILE, run_for, until

from motrix_workbench.loop import commands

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
    link.send(commands.MoveGoal(ASIDE))
    start, size = tool(link)[:3], 0.15 * link.layout.arms[0].reach
    along_its_z = [(0, 0, 0.85 * size + way) for way in (0, 0.05, 0.1)]  # it points down
    tab.drag("/gizmos/tool_0", start, along_its_z)
    tab.page.mouse.up()
    until(lambda: np.linalg.norm(tool(link)[:3] - start - (0, 0, -0.1)) < 0.005)
    tab.page.get_by_text("No input").wait_for()


def test_turning_the_gizmo_a_quarter_about_x_turns_the_tool_so(tab, link):
    link.send(commands.MoveGoal(ASIDE))
    start, radius = tool(link), 0.65 * 0.15 * link.layout.arms[0].reach
    angles = np.radians([45, 75, 105, 135])
    tab.drag(
        "/gizmos/tool_0", start[:3], [(0, radius * np.cos(a), radius * np.sin(a)) for a in angles]
    )
    tab.page.mouse.up()
    wanted = Rotation.from_quat(start[3:]) * Rotation.from_euler("x", 90, degrees=True)
    until(lambda: (wanted.inv() * Rotation.from_quat(tool(link)[3:])).magnitude() < np.radians(4))
    np.testing.assert_allclose(tool(link)[:3], start[:3], atol=0.005)


def test_the_goal_can_be_dragged(tab, link):
    start, size = np.array(ASIDE), 0.08 * link.layout.arms[0].reach
    link.send(commands.MoveGoal(ASIDE))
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
    until(lambda: "Controller: osc" in tab.state("state.curves.marks.map((mark) => mark.text)"))


def test_names_stay_text(tab, link):
    link.send(commands.Set(HOSTILE, 1.0))  # comes back in an error
    tab.page.locator(".notices").get_by_text(HOSTILE).wait_for()
    tab.pane("Drive")
    tab.page.locator(".slider").get_by_text(HOSTILE).wait_for()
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
    tab.press("Camera")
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
    tab.await_paint()
    frozen, then = tab.page.evaluate(picture), link.frame.time
    until(lambda: tab.state("state.curves.kept.times.at(-1)") > then + 0.3)
    tab.await_paint()
    assert tab.page.evaluate(picture) == frozen
    tab.press("Freeze")
    until(lambda: tab.page.evaluate(picture) != frozen)


def test_the_timeline_rewinds_and_keeps_the_other_branch(tab, link):
    run_for(link, 1)
    moment = link.frame.time - 0.8
    timeline = tab.page.get_by_label("Timeline")
    until(lambda: float(timeline.get_attribute("max")) > moment)
    timeline.evaluate("(range, time) => { range.value = time; range.oninput() }", moment)
    until(lambda: link.frame.scrubbing)
    assert link.frame.time == pytest.approx(moment, abs=0.021)
    tab.press("Go on from here")
    assert until(lambda: tab.state("state.curves.abandoned?.times[0]")) == pytest.approx(
        moment, abs=0.05
    )


def test_a_gamepad_moves_the_tool_until_its_tab_closes(tab, link):
    start = target(link)
    link.send(commands.Set("loop.speed", 0.2))  # leaves a slow browser time to close
    tab.page.evaluate(PLUG_IN_PAD)
    until(lambda: link.frame.pad)
    tab.page.evaluate("pad.buttons[7].value = 1")  # right trigger
    until(lambda: link.frame.arms[0].grip < 0.9)
    tab.page.evaluate("pad.buttons[7].value = 0; pad.axes[0] = -1")  # left stick left
    until(lambda: target(link)[1] > start[1] + 0.01)
    tab.page.get_by_text("this tab drives").wait_for()
    tab.page.close()
    until(lambda: link.frame.pad is None)
    link.send(commands.Set("loop.speed", 1.0))
    assert_target_rests(link)
    assert target(link)[1] < 0.5
