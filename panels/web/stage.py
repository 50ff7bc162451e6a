"""Light, floor and camera."""

import numpy as np
import viser

from motrix_workbench.loop.frames import Frame, Layout

_GRID = (84, 93, 110)
_TOWARDS_CAMERA = np.array([1.3, -1.6, 0.82])  # in units of the size of what is looked at
_BETWEEN_ARMS = np.array([0.7, -1.95, 0.9])  # or the nearer arm and its mount would hide a hand


def light(server: viser.ViserServer) -> None:
    server.gui.configure_theme(dark_mode=True, show_logo=False, show_share_button=False)
    server.scene.configure_default_lights(enabled=False)
    server.scene.configure_environment_map("city", environment_intensity=0.65)


def arrange(scene: viser.SceneApi, layout: Layout) -> None:
    """Hang the key light, and lay a grid under the robot."""
    scene.add_light_directional(
        "/stage/key", intensity=2.2, cast_shadow=True, position=(0.7, -0.5, 2.4)
    )
    reach = max(arm.reach for arm in layout.arms)
    bases = np.array([arm.base_pose[:3] for arm in layout.arms])
    planes = [v.transform[2, 3] for v in layout.visuals if v.shape == "plane" and v.link is None]
    scene.add_grid(
        "/stage/floor",
        infinite_grid=True,
        cell_size=0.1,
        section_size=0.5,
        cell_color=_GRID,
        section_color=_GRID,
        cell_thickness=0.7,
        section_thickness=1.2,
        fade_distance=4 * reach,
        fade_from="origin",
        shadow_opacity=0.35,
        position=(0, 0, min(planes, default=min(0, bases[:, 2].min())) - 0.002),
    )


def aim(server: viser.ViserServer, layout: Layout, frame: Frame) -> None:
    """Point the camera of every tab, open or to come, at the arms."""
    reach = max(arm.reach for arm in layout.arms)
    bases = np.array([arm.base_pose[:3] for arm in layout.arms])
    moving = [layout.links.index(link) for arm in layout.arms for link in arm.links]
    points = np.vstack([bases, frame.link_poses[moving, :3]])
    tools = np.mean([arm.tool_pose[:3] for arm in frame.arms], axis=0)  # the work is done there
    centre = 0.75 * (points.min(axis=0) + points.max(axis=0)) / 2 + 0.25 * tools
    size = max(reach, np.ptp(points, axis=0).max())
    eye = centre + size * (_TOWARDS_CAMERA if len(layout.arms) == 1 else _BETWEEN_ARMS)
    server.initial_camera.fov = np.radians(38)
    server.initial_camera.look_at = centre
    server.initial_camera.position = eye
    for client in server.get_clients().values():
        client.camera.position = eye
        client.camera.look_at = centre
