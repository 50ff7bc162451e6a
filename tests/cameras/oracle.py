"""MuJoCo's view of an env's robot, for the tests and the benchmark."""

import mujoco
import numpy as np

from motrix_workbench.controllers import rotations
from motrix_workbench.sim.rendering.rays import FAR, NEAR

DRAWN_GROUPS = np.array([1, 1, 1, 0, 0, 0], np.uint8)


def twin(env, model=None):
    """MuJoCo's model and data for the robot's file, with its joints where env 0 has them."""
    model = model or mujoco.MjModel.from_xml_path(str(env.scene.robot.path))
    data, dof_pos = mujoco.MjData(model), env.sim.dof_pos[0]
    for joint in env.scene.model.joints:
        data.joint(joint.name).qpos = dof_pos[joint.dof_pos_index]
    mujoco.mj_forward(model, data)
    return model, data


def ray_depth(env, camera):
    """Each pixel's depth and body, -1 for none, by MuJoCo's rays and our stated intrinsics."""
    model, data = twin(env)
    pose = env.state.obs.camera_poses[camera][0]
    rows, columns = np.indices(env.cameras.size).reshape(2, -1)
    rays = np.linalg.solve(env.cameras.intrinsics(camera), [columns, rows, np.ones_like(rows)])
    rays = np.ascontiguousarray(rotations.rotate(pose[3:], rays.T))
    depth, geoms = np.empty(len(rays)), np.empty((len(rays), 1), np.int32)
    for index, ray in enumerate(rays):
        start = pose[:3] + NEAR * ray
        depth[index] = NEAR + mujoco.mj_ray(
            model, data, start, ray, DRAWN_GROUPS, 1, -1, geoms[index]
        )
    hit = geoms[:, 0] >= 0
    depth, body = np.where(hit, depth, FAR), np.where(hit, model.geom_bodyid[geoms[:, 0]], -1)
    return depth.reshape(env.cameras.size), body.reshape(env.cameras.size)
