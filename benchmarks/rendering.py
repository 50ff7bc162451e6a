"""Our renderer beside MuJoCo's on software OpenGL, and our depth beside MuJoCo's rays."""

import os
import tempfile
import time
from functools import partial
from pathlib import Path

os.environ.setdefault("MUJOCO_GL", "egl")
os.environ.setdefault("LIBGL_ALWAYS_SOFTWARE", "1")

import mujoco
import numpy as np
from cameras.oracle import ray_depth, twin
from harness import Robot, row
from PIL import Image

from motrix_workbench import assets
from motrix_workbench.envs import make
from motrix_workbench.sim.rendering.renderer import Renderer

SIZES = (96, 224, 480)


def cameras(robots: list[Robot]) -> None:
    """Both draw the same shapes and table from the same place, with no anti-aliasing."""
    envs = {
        robot: make("sandbox", cameras=["front", "wrist"], **robot.options)
        for robot in robots
        if robot.path.suffix == ".xml"
    }
    row("robot", "camera", "pixels", "shadows", "ours, CPU ms", "MuJoCo, CPU ms", "ratio")
    row(*["---"] * 7)
    for robot, env in envs.items():
        model, data = _drawable_twin(env)
        poses = env.state.obs.pictures.link_poses
        for shadows in (False, True):
            ours = Renderer(env.cameras.visuals, env.cameras.links, shadows=shadows)
            for side in SIZES:
                with mujoco.Renderer(model, side, side) as theirs:
                    for name in env.cameras.names:
                        theirs.update_scene(data, f"bench {name}")
                        theirs.scene.flags[:] = 0
                        theirs.scene.flags[mujoco.mjtRndFlag.mjRND_CULL_FACE] = 1
                        theirs.scene.flags[mujoco.mjtRndFlag.mjRND_SHADOW] = shadows
                        render = partial(ours.render, env.cameras[name], poses, (side, side))
                        mine, peer = _cpu_race(render, theirs.render)
                        figures = f"{mine * 1e3:.1f}", f"{peer * 1e3:.1f}", f"{peer / mine:.1f}"
                        row(robot, name, f"{side}²", "yes" if shadows else "no", *figures)

    print()
    row("robot", "camera", "robot's pixels", "within 1 mm of MuJoCo's rays")
    row(*["---"] * 4)
    for robot, env in envs.items():
        obs = env.state.obs
        for name in env.cameras.names:
            depth, body = ray_depth(env, name)
            ours_too = np.isin(obs.segmentation[name][0], range(len(env.cameras.links)))
            error = np.abs(obs.depth[name][0] - depth)[(body > 0) | ours_too]
            row(robot, name, len(error), f"{np.mean(error < 1e-3):.2%}")


def _cpu_race(*runners) -> list[float]:
    """Each one's median CPU time, in turns. MuJoCo's rasteriser has threads, which count."""
    times = [[] for _ in runners]
    for _ in range(4):
        for runner, own in zip(runners, times, strict=True):
            start = time.process_time()
            runner()
            own.append(time.process_time() - start)
    return [float(np.median(own[1:])) for own in times]


def _drawable_twin(env):
    """The robot's file with our table and cameras, and one light with a cheap shadow map."""
    spec = mujoco.MjSpec.from_file(str(env.scene.robot.path))
    spec.visual.quality.offsamples, spec.visual.quality.shadowsize = 0, 1024
    spec.visual.global_.offwidth = spec.visual.global_.offheight = max(SIZES)
    for light in spec.lights:
        spec.delete(light)
    sun = np.array([0.7, -0.5, 2.4])
    spec.worldbody.add_light(pos=sun, dir=-sun, type=mujoco.mjtLightType.mjLIGHT_DIRECTIONAL)
    for name in env.cameras.names:
        position, (x, y, z, w) = np.split(env.state.obs.camera_poses[name][0], [3])
        fovy = np.degrees(env.cameras[name].fovy)
        spec.worldbody.add_camera(
            name=f"bench {name}", pos=position, quat=[-x, w, z, -y], fovy=fovy
        )
    with tempfile.TemporaryDirectory() as folder:
        for table in (visual for visual in env.cameras.visuals if visual.texture is assets.WOOD):
            Image.open(assets.WOOD).save(file := Path(folder) / "wood.png")
            spec.add_texture(name="wood", type=mujoco.mjtTexture.mjTEXTURE_2D, file=str(file))
            wood = spec.add_material(name="wood", texrepeat=2 * table.size[:2] / table.tile)
            wood.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = "wood"
            plane, place = mujoco.mjtGeom.mjGEOM_PLANE, table.transform[:3, 3]
            size = [*table.size[:2], 1]  # the last is the spacing of its mesh
            spec.worldbody.add_geom(type=plane, size=size, pos=place, material="wood")
        return twin(env, spec.compile())
