"""Our renderer beside MuJoCo's on software OpenGL, and our depth beside MuJoCo's rays."""

import os
import tempfile
import time
from functools import partial
from itertools import product
from pathlib import Path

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
        for robot in filter(_mujoco_opens, robots)
    }
    row("robot", "camera", "pixels", "shadows", "ours, CPU ms", "MuJoCo, CPU ms", "ratio")
    row(*["---"] * 7)
    for robot, env in envs.items():
        theirs, poses = _MujocoRenderer(*_drawable_twin(env)), env.state.obs.pictures.link_poses
        for shadows in (False, True):
            ours = Renderer(env.cameras.visuals, env.cameras.links, shadows=shadows)
            for side, name in product(SIZES, env.cameras.names):
                mine, peer = _cpu_race(
                    partial(ours.render, env.cameras[name], poses, (side, side)),
                    partial(theirs.render, f"bench {name}", side, shadows),
                )
                figures = f"{mine * 1e3:.1f}", f"{peer * 1e3:.1f}", f"{peer / mine:.1f}"
                row(robot, name, f"{side}²", "yes" if shadows else "no", *figures)
        theirs.close()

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


class _MujocoRenderer:
    """`mujoco.Renderer` would need its platform chosen before any part has imported MuJoCo."""

    def __init__(self, model, data):
        os.environ["LIBGL_ALWAYS_SOFTWARE"] = "1"
        from mujoco.egl import GLContext

        self._gl = GLContext(max(SIZES), max(SIZES))
        self._gl.make_current()
        self._model, self._data, self._scene = model, data, mujoco.MjvScene(model, 2000)
        self._context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_50)
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)

    def render(self, name, side, shadows):
        """Colour alone, with no sky, haze or reflections."""
        scene, camera, flags = self._scene, mujoco.MjvCamera(), mujoco.mjtRndFlag
        camera.type, camera.fixedcamid = (
            mujoco.mjtCamera.mjCAMERA_FIXED,
            self._model.camera(name).id,
        )
        shapes = mujoco.mjtCatBit.mjCAT_ALL
        mujoco.mjv_updateScene(
            self._model, self._data, mujoco.MjvOption(), None, camera, shapes, scene
        )
        scene.flags[:] = 0
        scene.flags[flags.mjRND_CULL_FACE], scene.flags[flags.mjRND_SHADOW] = 1, shadows
        area, image = mujoco.MjrRect(0, 0, side, side), np.empty((side, side, 3), np.uint8)
        mujoco.mjr_render(area, scene, self._context)
        mujoco.mjr_readPixels(image, None, area, self._context)
        return image[::-1]

    def close(self):
        self._context.free()
        self._gl.free()


def _mujoco_opens(robot: Robot) -> bool:
    """As MJCF with all of its meshes, so that both draw the same."""
    try:
        return robot.path.suffix == ".xml" and bool(mujoco.MjModel.from_xml_path(str(robot.path)))
    except ValueError:
        print(f"MuJoCo does not open {robot}, so it is left out.\n")
        return False


def _cpu_race(*runners) -> list[float]:
    """Each one's median CPU time, in turns. MuJoCo's rasteriser has threads, which count."""
    times = [[] for _ in runners]
    for _ in range(3):
        for runner, own in zip(runners, times, strict=True):
            runner()  # the other's turn has emptied the caches
            for _ in range(2):
                start = time.process_time()
                runner()
                own.append(time.process_time() - start)
    return [float(np.median(own)) for own in times]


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
