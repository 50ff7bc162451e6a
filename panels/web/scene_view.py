"""The 3D view of a frame: robot, gizmos, ghosts and overlays."""

import time
from dataclasses import replace

import numpy as np
import viser

from motrix_workbench.diagnostics.views import PlanView
from motrix_workbench.loop.commands import Topic
from motrix_workbench.loop.frames import Frame, Layout
from motrix_workbench.loop.history import History
from motrix_workbench.loop.link import Link
from motrix_workbench.loop.remote import Latest
from motrix_workbench.panels import colours
from motrix_workbench.panels.web import stage
from motrix_workbench.panels.web.audience import Audience
from motrix_workbench.panels.web.figure import Figure
from motrix_workbench.panels.web.gizmos import Gizmos
from motrix_workbench.panels.web.overlays import OVERLAYS, Subject, essentials
from motrix_workbench.panels.web.pointing import Pointing
from motrix_workbench.panels.web.sketch import Sketch

_OVERLAY_PERIOD = 0.05  # s; poses go out with every frame, overlays and ghosts less often
_PLAN_PERIOD = 0.1  # s; a planner's paths would otherwise be most of the traffic


class SceneView:
    """Of one run. It replaces all that was in the scene, under the same names."""

    def __init__(
        self,
        server: viser.ViserServer,
        link: Link,
        latest: Latest,
        audience: Audience,
        before: Layout | None,
    ) -> None:
        self._server, self._audience = server, audience
        self.run, self.layout = latest.run, latest.layout
        layout = self.layout
        server.scene.reset()
        stage.arrange(server.scene, layout)
        if not before or (before.env, before.robot) != (layout.env, layout.robot):
            stage.aim(server, layout, latest.frame)  # a file that was only saved keeps the view
        self._sketch = Sketch(server.scene, layout.arms[0].reach)
        looks = [visual for visual in layout.visuals if visual.visible]
        self._robot = Figure(server.scene, "/robot", looks, layout.links)
        self._gizmos = Gizmos(server.scene, link, layout, audience)
        self._pointing = Pointing(server, link, latest)
        self._ghosts: dict[str, Figure] = {}
        self._overlays_due = self._plan_due = 0.0
        self._plan: PlanView | None = None
        self.show(latest)

    def topics(self, frame: Frame) -> frozenset[Topic]:
        """What the loop must compute for the overlays that are on."""
        return frozenset(topic for name in self._shown(frame) if (topic := OVERLAYS[name].topic))

    def show(self, latest: Latest) -> None:
        """Sends only what differs from the last call."""
        frame = latest.frame
        with self._server.atomic():
            self._robot.show(frame.link_poses)
            self._show_measured(frame)
            useful = "teleop" not in self.layout.unavailable and not frame.scrubbing
            self._gizmos.show(latest, useful and "no_gizmos" not in self._audience.overlays)
            if time.monotonic() > self._overlays_due:
                self._overlays_due = time.monotonic() + _OVERLAY_PERIOD
                self._pointing.report_cameras()
                self._show_overlays(frame, latest.history)
        self._server.flush()

    def _show_measured(self, frame: Frame) -> None:
        """With every frame, unlike other ghosts: one that lagged would show a false error."""
        if frame.views.measured is not None and "measured" not in self._ghosts:
            self._ghosts["measured"] = self._ghost("measured", colours.CYAN, 0.45)
        if ghost := self._ghosts.get("measured"):
            ghost.show(frame.views.measured)

    def _shown(self, frame: Frame) -> frozenset[str]:
        return self._audience.overlays | ({"plan"} if frame.looks_ahead else set())

    def _show_overlays(self, frame: Frame, history: History) -> None:
        shown = self._shown(frame)
        if time.monotonic() > self._plan_due:
            self._plan, self._plan_due = frame.views.plan, time.monotonic() + _PLAN_PERIOD
        frame = replace(frame, views=replace(frame.views, plan=self._plan))
        now = Subject(self.layout, frame, history, self._audience.joint)
        with self._sketch.picture():
            essentials(self._sketch, now)
            self._show_targets(frame)
            for name in shown:
                if draw := OVERLAYS[name].draw:
                    draw(self._sketch, now)
        ghost_poses = {
            "null_space": frame.views.null_space,
            "belief": frame.views.belief,
            "collision": frame.link_poses,
        }
        if "gaps" in shown:
            shown |= {"collision"}
        for name, poses in ghost_poses.items():
            if name in shown and name not in self._ghosts:
                self._ghosts[name] = self._ghost(name, OVERLAYS[name].colour or colours.WHITE, 0.3)
            if name in self._ghosts:
                self._ghosts[name].show(poses if name in shown else None)

    def _show_targets(self, frame: Frame) -> None:
        """A target stands out only when it has come apart from its tool or its gizmo."""
        for index, arm in enumerate(frame.arms):
            chain = np.stack([arm.tool_pose, arm.target_pose, arm.gizmo_pose])[:, :3]
            if np.ptp(chain, axis=0).max() > 0.005:
                self._sketch.paths(f"leash_{index}", chain, colours.WHITE, 1.5)
                self._sketch.frames(f"target_{index}", arm.target_pose[None], 0.05)

    def _ghost(self, name: str, colour: colours.Colour, opacity: float) -> Figure:
        layout = self.layout
        if name == "collision":
            visuals = [visual for visual in layout.visuals if visual.collides]
        else:
            moving = {link for arm in layout.arms for link in arm.links}
            visuals = [v for v in layout.visuals if v.visible and v.link in moving]
        red, green, blue = np.divide(colour, 255).tolist()
        tinted = [replace(v, rgba=(red, green, blue, opacity), texture=None) for v in visuals]
        return Figure(self._server.scene, f"/ghosts/{name}", tinted, layout.links, shadows=False)
