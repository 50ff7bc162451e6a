"""Light, floor and camera."""

import numpy as np
import viser

from motrix_workbench.controllers.arrays import Array

_GRID = (58, 64, 76)


def light(server: viser.ViserServer) -> None:
    server.scene.configure_default_lights(enabled=False)
    server.scene.configure_environment_map("city", environment_intensity=0.55)
    server.scene.add_light_directional(
        "/stage/key", intensity=2.2, cast_shadow=True, position=(1.2, -0.6, 2.4)
    )


def frame(server: viser.ViserServer, centre: Array, reach: float, floor: float) -> None:
    """Lay a grid at the height `floor` and look at `centre`, with `reach` around it in view."""
    server.scene.add_grid(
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
        position=(0, 0, floor - 0.001),
    )
    server.initial_camera.fov = np.radians(38)
    server.initial_camera.look_at = centre
    server.initial_camera.position = centre + reach * np.array([1.25, -1.65, 0.8])
