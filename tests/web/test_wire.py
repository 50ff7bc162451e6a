"""What the page sends and accepts, seen at its sockets."""

import threading
import time
from contextlib import closing
from pathlib import Path

import mujoco
import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from web.clients import Wire, run_for, until

from motrix_workbench import assets
from motrix_workbench.loop import commands
from motrix_workbench.panels.web import figure, overlays
from motrix_workbench.panels.web.page import Page

CHEAP_OVERLAYS = [name for name in overlays.OVERLAYS if name != "plan"]


@pytest.fixture
def wire(page, link):
    with closing(Wire(page.url)) as wire:
        yield wire
        show(wire, overlays.OVERLAYS, on=False)
        wire.ask("Isolate", joint=None)
        until(lambda: wire.state["scene"] == {"overlays": [], "joint": None})


def show(wire, names, on=True):
    for name in names:
        wire.ask("Show", overlay=name, on=on)


def move_aside_and_pause(link):
    goal = (0.4, 0.25, 0.4)
    link.send(commands.Drag("test", goal, (0.2, 0.9, 0.1, 0.3), held=False))
    until(lambda: np.linalg.norm(link.frame.arms[0].tool_pose[:3] - goal) < 0.01)
    link.send(commands.Leave("test"))
    link.send(commands.Pause(True))
    until(lambda: link.frame.paused)


def mujoco_jacobian(joint_pos):
    model = mujoco.MjModel.from_xml_path(str(assets.ROBOT))
    data, jacobian = mujoco.MjData(model), np.zeros((6, model.nv))
    data.qpos[:7] = joint_pos
    mujoco.mj_forward(model, data)
    mujoco.mj_jacSite(model, data, jacobian[:3], jacobian[3:], 0)
    return data, jacobian[:, :7]


def test_ellipsoids_and_arrows_agree_with_an_independent_svd(wire, link):
    move_aside_and_pause(link)
    show(wire, ["translation", "rotation", "force", "columns", "axes", "weakest"])
    data, jacobian = mujoco_jacobian(link.frame.arms[0].joint_pos)
    tool, reach = data.site_xpos[0], link.layout.arms[0].reach

    for name, rows, power, scale in [
        ("translation", jacobian[:3], 1, overlays.SECONDS),
        ("rotation", jacobian[3:], 1, overlays.PER_RAD_S * reach),
        ("force", jacobian[:3], -1, overlays.PER_NEWTON_PER_TORQUE * reach**2),
    ]:
        node = wire.nodes[f"/overlays/{name}_0"]
        until(lambda node=node: node.get("wxyz", [1])[0] != 1)
        axes = Rotation.from_quat(node["wxyz"], scalar_first=True).as_matrix()
        u, sigma, _ = np.linalg.svd(rows)
        expected = u * (scale * sigma**power) @ u.T  # the same for any order and sign of the axes
        np.testing.assert_allclose(axes * node["scale"] @ axes.T, expected, atol=2e-4)
        np.testing.assert_allclose(node["position"], tool, atol=1e-4)

    def arrows(name):
        node = until(lambda: wire.nodes.get(f"/overlays/arrows/{name}_0"))
        starts, ends = node["points"].reshape(-1, 2, 3).swapaxes(0, 1)
        return starts, ends - starts

    starts, vectors = arrows("columns")  # the last joint turns about the tool: it has no arrow
    np.testing.assert_allclose(vectors, overlays.SECONDS * jacobian[:3, :6].T, atol=1e-4)
    np.testing.assert_allclose(starts - tool, 0, atol=1e-4)
    starts, vectors = arrows("axes")
    np.testing.assert_allclose(starts + vectors / 2, data.xanchor[:7], atol=1e-4)
    np.testing.assert_allclose(vectors / np.linalg.norm(vectors[0]), data.xaxis[:7], atol=1e-4)
    weakest = np.linalg.svd(jacobian)[0][:3, -1]
    np.testing.assert_allclose(np.cross(arrows("weakest")[1], weakest), 0, atol=1e-4)

    wire.ask("Isolate", joint=3)
    until(lambda: len(arrows("columns")[1]) == 1)
    np.testing.assert_allclose(
        arrows("columns")[1][0], overlays.SECONDS * jacobian[:3, 3], atol=1e-4
    )


def test_links_are_drawn_where_mujoco_puts_them(wire, link):
    move_aside_and_pause(link)
    data, _ = mujoco_jacobian(link.frame.arms[0].joint_pos)
    node, body = wire.nodes[f"/robot/{link.layout.links.index('flange')}"], data.body("flange")
    until(lambda: np.allclose(node["position"], body.xpos, atol=1e-4))
    until(
        lambda: np.allclose(
            np.sign(node["wxyz"] @ body.xquat) * body.xquat, node["wxyz"], atol=1e-4
        )
    )


def test_resets_and_toggles_add_no_nodes(wire, link, page):
    prompt = set(CHEAP_OVERLAYS) - {"reachability"}  # which is drawn whenever there is spare time

    def cycle():
        for on in (True, False):
            show(wire, prompt, on)
            wire.ask("Reset")
            until(lambda on=on: wire.nodes["/overlays/frames"].get("visible", False) == on)
            until(lambda on=on: wire.nodes["/ghosts/belief"].get("visible", False) == on)

    for _ in range(10):
        cycle()
    # Names are reused, so those that exist bound both the tab's nodes and viser's backlog.
    names = set(wire.nodes)
    for _ in range(10):
        cycle()
    assert len(names) > 50
    assert set(wire.nodes) == names
    with closing(Wire(page.url)) as newcomer:
        assert set(newcomer.nodes) <= names


def test_only_what_is_looked_at_is_computed(link, page):
    with closing(Wire(page.url)) as wire:
        assert link.frame.views.jacobian is None
        wire.ask("Look", topics=["jacobian"])
        until(lambda: wire.state["jacobian"])
    until(lambda: link.frame.views.jacobian is None)


def test_the_planners_paths_are_drawn_while_it_drives(wire, link):
    wire.ask("SetDecider", name="mpc")
    until(lambda: wire.nodes["/overlays/candidates"].get("visible") and wire.state["words"]["plan"])
    wire.ask("Pause", paused=True)
    best = wire.nodes["/overlays/plan"]
    until(lambda: np.allclose(best["points"][-3:], link.frame.views.plan.best[-1]))
    wire.ask("SetDecider", name="teleop")
    until(lambda: not best["visible"])


def test_traffic_is_within_budget_and_stops_when_paused(wire, link):
    wire.ask("Look", signals=[name for plot in link.layout.plots[:2] for name in plot.signals])
    move_aside_and_pause(link)
    link.send(commands.RunTrial("circle"))
    run_for(link, 0.3)
    scene, feed, start = wire.scene_bytes, wire.feed_bytes, link.frame.time
    run_for(link, 1)
    seconds = link.frame.time - start
    assert 1_000 < (wire.scene_bytes - scene) / seconds < 33_000
    assert 1_000 < (wire.feed_bytes - feed) / seconds < 200_000

    link.send(commands.Pause(True))
    show(wire, CHEAP_OVERLAYS)

    def silent():
        before = wire.scene_bytes, wire.feed_bytes
        time.sleep(0.5)
        return before == (wire.scene_bytes, wire.feed_bytes)

    until(lambda: wire.nodes["/overlays/slice"].get("visible") and wire.state["slice"] == 1)
    until(silent)


@pytest.mark.parametrize(
    ("do", "fields", "complaint"),
    [
        ("Explode", {}, "unknown command"),
        ("Watch", {"panel": "terminal", "topics": []}, "unknown command"),
        ("Set", {"name": "loop.speed"}, "missing required field"),
        ("Set", {"name": "loop.speed", "value": 99}, "must be from"),
        ("Grip", {"opening": "wide"}, "bad value"),
        ("Grip", {"opening": float("nan")}, "bad value"),
        ("Grip", {"opening": 1, "arm": 7}, "no arm 7"),
        ("Show", {"overlay": "x", "on": True}, "unknown overlay"),
        ("Look", {"signals": ["x"] * 401}, "at most 400"),
    ],
)
def test_a_bad_request_is_answered_and_the_run_goes_on(wire, link, do, fields, complaint):
    wire.events.clear()
    wire.ask(do, **fields)
    until(lambda: any(complaint in event["text"] for event in wire.events))
    run_for(link, 0.04)


def test_a_gizmo_at_nan_moves_nothing(wire, link):
    before = link.frame.arms[0].target_pose
    wire.gizmo("DragStart")
    wire.gizmo("Update", position=(np.nan, 0.0, 0.3), wxyz=(1.0, 0.0, 0.0, 0.0))
    wire.gizmo("Update", position=(0.3, 0.0, 0.3), wxyz=(0.0, 0.0, 0.0, 0.0))
    until(lambda: link.frame.driver == wire.state["layout"]["source"])
    run_for(link, 0.2)
    np.testing.assert_allclose(link.frame.arms[0].target_pose, before, atol=1e-3)


def test_one_tab_drives_and_stops_when_it_goes(wire, link, page):
    with closing(Wire(page.url)) as other:
        other.gizmo("DragStart")
        other.gizmo("Update", position=(0.45, 3.0, 0.25), wxyz=(0.0, 0.0, 1.0, 0.0))
        until(lambda: wire.state["words"]["driver"] == other.state["layout"]["source"] + " drives")
    until(lambda: link.frame.driver is None)
    stopped = link.frame.arms[0].target_pose
    run_for(link, 0.3)
    np.testing.assert_allclose(link.frame.arms[0].target_pose, stopped, atol=1e-3)
    gizmo = wire.nodes["/gizmos/arrows_0"]
    until(lambda: np.allclose(gizmo["position"], stopped[:3], atol=1e-3))


def test_no_gizmo_shows_before_it_is_in_place(link, monkeypatch):
    building, built = threading.Event(), threading.Event()

    def slow_glb(visuals, glb=figure.glb):
        building.set()
        built.wait()
        return glb(visuals)

    monkeypatch.setattr(figure, "glb", slow_glb)
    with closing(Page(link, port=0)) as page:
        building.wait()
        with closing(Wire(page.url, wait_for="/stage/floor")) as wire:
            time.sleep(0.2)
            shown = [name for name, node in wire.nodes.items() if node.get("visible")]
            built.set()
            assert not [name for name in shown if name.startswith("/gizmos/")]
            until(lambda: wire.nodes["/gizmos/arrows_0"].get("visible"))
            at = wire.nodes["/gizmos/arrows_0"]["position"]
            np.testing.assert_allclose(at, link.frame.arms[0].target_pose[:3], atol=1e-3)


def test_a_search_puts_names_in_one_piece_first_and_compares_all_three_groups(wire):
    def found(query):
        wire.ask("Search", among="plots", query=query)
        until(lambda: wire.state.get("found", {}).get("query") == query)
        return wire.state["found"]["rows"]

    assert found("joint torque")[0]["label"] == "Joint torques"
    groups = [name.partition(".")[0] for name in found("compare ee_pos")[0]["signals"]]
    assert groups[::3] == ["privileged", "controller", "difference"]


def test_an_attempt_from_long_ago_is_still_listed_and_can_be_judged(wire, link):
    wire.ask("Record", on=True)
    file = Path(until(lambda: link.frame.recording))
    try:
        for count in range(10, 61, 10):
            for _ in range(10):
                wire.ask("Reset")
            until(lambda count=count: len(wire.state["attempts"]) > count)
        wire.ask("Judge", number=2, outcome="discard")
        until(lambda: wire.state["attempts"][-2]["verdict"] == "discarded")
        assert [row["number"] for row in wire.state["attempts"]] == [*range(61, 0, -1)]
    finally:
        wire.ask("Record", on=False)
        until(lambda: not link.frame.writing)
        file.unlink()


def test_the_goal_s_arrows_give_way_to_the_tool_s_under_teleop(wire, link):
    goal = wire.nodes["/gizmos/goal"]
    until(lambda: goal.get("visible"))
    link.send(commands.MoveGoal(tuple(link.frame.arms[0].tool_pose[:3].tolist())))
    until(lambda: not goal["visible"])
    link.send(commands.SetDecider("hold"))
    until(lambda: goal["visible"])
