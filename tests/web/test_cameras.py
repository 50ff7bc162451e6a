import base64
import io
import multiprocessing
import shutil
from pathlib import Path

import numpy as np
from PIL import Image
from web.clients import HOSTILE, Wire, run_for, until

from motrix_workbench import presets
from motrix_workbench.loop import commands
from motrix_workbench.robots import frames
from motrix_workbench.sim.rendering.renderer import Renderer


def decoded(jpeg):
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(jpeg))), float)


def camera_processes():
    return [child for child in multiprocessing.active_children() if child.name == "cameras"]


def test_a_camera_follows_the_run_and_the_timeline_and_outlives_its_process(page, link):
    wire, layout = Wire(page.url), link.layout
    assert wire.state["cameras"]["shown"] == [] and not camera_processes()
    renderer, front = Renderer(layout.visuals, layout.links), layout.cameras[0]

    def await_the_present_frame():
        expected = renderer.render(front, link.frame.link_poses[None], (224, 224)).image[0]

        def is_shown():
            jpegs = [each["jpeg"] for each in wire.state["cameras"]["shown"] if each["jpeg"]]
            return jpegs and np.abs(decoded(jpegs[0]) - expected).mean() < 3

        until(is_shown)
        return expected.astype(float)

    wire.ask("ShowCamera", name="front", on=True)
    start = link.frame.time
    link.send(commands.SetDecider("policy"))
    run_for(link, 1.0)
    link.send(commands.Pause(True))
    until(lambda: link.frame.paused)
    now = await_the_present_frame()
    link.send(commands.Scrub(start))
    until(lambda: link.frame.scrubbing and link.frame.time < start + 0.1)
    assert np.abs(await_the_present_frame() - now).mean() > 6

    (process,) = camera_processes()
    process.kill()
    link.send(commands.Scrub(None))
    until(lambda: "ended" in wire.state["cameras"]["problem"])
    wire.ask("ShowCamera", name="front", on=True)
    await_the_present_frame()
    wire.ask("ShowCamera", name="front", on=False)
    until(lambda: not wire.state["cameras"]["shown"])
    wire.close()


def test_the_view_becomes_a_camera_that_a_preset_keeps(tab, link, tmp_path):
    tab.pane("Cameras")
    tab.click(tab.page.get_by_label("The new camera's name"))
    tab.page.keyboard.type(HOSTILE)
    tab.page.keyboard.press("Enter")
    tab.wait("document.querySelector('.cameras img')?.naturalWidth === 224")
    assert tab.page.locator(".cameras figcaption").inner_text() == HOSTILE
    assert tab.page.get_by_role("checkbox", name=HOSTILE).is_checked()
    assert tab.page.evaluate("window.injected") is None

    camera = link.layout.cameras[-1]
    tool = link.frame.arms[0].tool_pose[:3]
    on_the_page = tab.page.evaluate(
        """(point) => {
            const { camera, nodeRefFromName } = __viserMutable, world = nodeRefFromName["/robot"];
            const inScene = world.localToWorld(world.position.clone().set(...point));
            const { x, y } = inScene.project(camera);
            return [x * camera.aspect, -y];
        }""",
        tool.tolist(),
    )
    x, y, z = frames.to_local(np.array(camera.pose), tool)
    np.testing.assert_allclose(
        np.array([x, y]) / z / np.tan(camera.fovy / 2), on_the_page, atol=0.01
    )

    tab.press("Save preset")
    saved = until(lambda: [e for e in link.events_since(0)[0] if "Saved the preset" in e.text])
    file = Path(saved[-1].text.split("--config ")[1])
    assert presets.load(shutil.move(file, tmp_path / "preset.toml")).cameras == (camera,)
