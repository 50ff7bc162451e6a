"""Two ways to use the page: a real tab, and bare sockets that show what is sent."""

import json
import threading
import time
from collections import defaultdict
from contextlib import suppress

import msgspec
import numpy as np
import viser
import zstandard
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from motrix_workbench.loop import commands

HOSTILE = "<img src=x onerror=window.injected=1>[/b]"
PATIENCE = 60  # s


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)
    return result


def run_for(link, seconds):
    end = link.frame.time + seconds
    until(lambda: link.frame.time >= end)


class Tab:
    def __init__(self, browser, url):
        self._browser, self._url = browser, url
        self.page, self.errors = None, []

    def ready(self, width=1000):
        if self.page and not self.page.is_closed():
            return
        self.page = self._browser.new_page(viewport={"width": width, "height": 620})
        self.page.set_default_timeout(1000 * PATIENCE)
        self.page.on("pageerror", lambda error: self.errors.append(error))
        self.page.goto(f"{self._url}/?fixedDpr=0.1")  # few pixels, for software rendering
        self.wait("window.__viserMutable?.nodeRefFromName['/robot']")
        self.wait("document.querySelector('footer')?.offsetHeight < 100")

    def wait(self, expression, argument=None):
        self.page.wait_for_function(expression, arg=argument, polling=20)

    def await_paint(self):
        self.page.evaluate(
            "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"
        )

    def press(self, name):
        """Click a button without Playwright's waits for still frames, which are slow here."""
        self.page.get_by_role("button", name=name, exact=True).first.dispatch_event("click")

    def click(self, locator):
        """With the real mouse, at whatever is on top there."""
        locator.evaluate("(node) => node.scrollIntoView({ block: 'nearest' })")
        box = locator.bounding_box()
        self.page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)

    def uncovered(self, selector):
        """Whether every such element is in the window, whole, and on top at its corners."""
        return self.page.evaluate(
            """(selector) => [...document.querySelectorAll(selector)].every((node) => {
                const { left, top, right, bottom, width } = node.getBoundingClientRect();
                const corners = [[left + 4, top + 4], [right - 4, bottom - 4]];
                const onTop = (at) => node.contains(document.elementFromPoint(...at));
                return !width || (corners.every(onTop) && node.scrollWidth <= width + 1);
            })""",
            selector,
        )

    def pane(self, label):
        if self.page.get_by_role("button", name=label, pressed=True, exact=True).count() == 0:
            self.press(label)

    def state(self, expression):
        return self.page.evaluate(
            f"import('/workbench/store.js').then(({{state}}) => {expression})"
        )

    def await_node(self, node, position):
        self.wait(
            """([name, at]) => __viserMutable.nodeRefFromName[name]?.matrix.elements
                .slice(12, 15).every((x, i) => Math.abs(x - at[i]) < 1e-3)""",
            [node, np.asarray(position).tolist()],
        )

    def move_goal(self, link, position):
        """Until the tab has drawn it there, its arrows may lie over another gizmo."""
        link.send(commands.MoveGoal(position))
        self.await_node("/gizmos/goal", position)

    def drag(self, node, position, path):
        """With the mouse, along points in the frame of a node, once that is at `position`."""
        self.await_node(node, position)
        self.wait("""() => {
            const box = document.querySelector("#root").getBoundingClientRect();
            return Math.abs(__viserMutable.camera.aspect - box.width / box.height) < 0.01;
        }""")
        self.page.evaluate("""() => {
            const send = (window.viserSend ??= __viserMutable.sendMessage);
            window.grabbed = null;
            __viserMutable.sendMessage = (message) => {
                if (message.type === "TransformControlsDragStartMessage") grabbed = message.name;
                send(message);
            };
        }""")
        for pixel in until(lambda: self._grab(node, path))[1:]:
            self.page.mouse.move(*pixel)

    def _grab(self, node, path):
        """The path's pixels; or None if the press missed, as it may while the view settles."""
        self.await_paint()
        pixels = self.pixels(node, path)
        self.page.mouse.move(*pixels[0])
        self.page.mouse.down()
        if grabbed := self.page.evaluate("grabbed"):
            assert grabbed == node
            return pixels
        self.page.mouse.up()
        return None

    def pixels(self, node, path):
        return self.page.evaluate(
            """([name, points]) => points.map((point) => {
                const { nodeRefFromName, camera, canvas } = __viserMutable;
                const node = nodeRefFromName[name], box = canvas.getBoundingClientRect();
                const inWorld = node.localToWorld(node.position.clone().set(...point));
                const { x, y } = inWorld.project(camera);
                return [box.x + (box.width * (1 + x)) / 2, box.y + (box.height * (1 - y)) / 2];
            })""",
            [node, np.asarray(path).tolist()],
        )


class Wire:
    """Both sockets of a tab. It keeps the newest of what came, and counts the bytes."""

    def __init__(self, url, wait_for="/gizmos/arrows_0"):
        url = url.replace("http", "ws")
        self.nodes, self.state, self.events = defaultdict(dict), {}, []
        self.scene_bytes = self.feed_bytes = 0
        self._script = None
        options = {"proxy": None, "max_size": None}
        self._scene = connect(url, subprotocols=[f"viser-v{viser.__version__}"], **options)
        self._listen(self._scene, self._take_scene)
        self._feed = connect(url + until(lambda: self._script).split("'")[3], **options)
        self._listen(self._feed, self._take_feed)
        until(lambda: "layout" in self.state and self.nodes[wait_for].get("visible"))

    def ask(self, do, **fields):
        self._feed.send(json.dumps({"do": do, **fields}))

    def gizmo(self, phase, **fields):
        message = {"type": f"TransformControls{phase}Message", "name": "/gizmos/arrows_0"}
        self._scene.send(msgspec.msgpack.encode(message | fields))

    def close(self):
        self._feed.close()
        self._scene.close()

    def _listen(self, socket, take):
        def listen():
            with suppress(ConnectionClosed):
                for data in socket:
                    take(data)

        threading.Thread(target=listen, daemon=True).start()

    def _take_feed(self, text):
        self.feed_bytes += len(text)
        update = json.loads(text)
        self.events += update.get("events", [])
        self.state |= update

    def _take_scene(self, data):
        """Two lengths, compressed msgpack, then the arrays, each aligned to 8 bytes."""
        self.scene_bytes += len(data)
        end = 16 + int.from_bytes(data[8:16], "little")
        batch = msgspec.msgpack.decode(zstandard.decompress(data[16:end]))
        arrays = []
        for length in batch["binaryBufferLengths"]:
            start = end + -end % 8
            arrays.append(data[start : (end := start + length)])
        for message in batch["messages"]:
            self._script = message.get("source", self._script)
            if "name" in message:
                fields = message | message.get("props", {}) | message.get("updates", {})
                for key, value in fields.items():
                    if isinstance(value, dict) and "__binary_index" in value:
                        value = np.frombuffer(arrays[value["__binary_index"]], value["dtype"])
                    self.nodes[message["name"]][key] = value
