"""How far the workbench is from MuJoCo, when both run a file's own actuators.

    python benchmarks/fidelity.py FILE...

Both get the same 3 s of sine commands around the start pose, with contacts off.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import mujoco
import numpy as np

from motrix_workbench.envs import Env
from motrix_workbench.envs.task import Task
from motrix_workbench.robots.load import load_robot
from motrix_workbench.sim.scene import Scene

AMPLITUDE = 0.3  # rad, or less where a control's range is narrow


def oracle(path):
    """MuJoCo's own reading of the file. It refuses a missing mesh, so that is left out."""
    spec = mujoco.MjSpec.from_file(str(path))
    for mesh in spec.meshes:
        if mesh.file and not (path.parent / spec.meshdir / mesh.file).is_file():
            for geom in [geom for geom in spec.geoms if geom.meshname == mesh.name]:
                spec.delete(geom)
            spec.delete(mesh)
    model = spec.compile()
    model.opt.timestep = 0.002
    model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONTACT.value
    return model


def differences(path, integrator=None, seconds=3.0):
    """The largest difference of each joint, in rad or m."""
    robot = load_robot(path)
    world = robot.world.deepcopy()
    world.simulate_option.disable_contacts = True
    env = Env(Scene(replace(robot, world=world)), Task, controller="native")
    env.reset()
    model = oracle(path)
    if integrator is not None:
        model.opt.integrator = integrator
    data, names = mujoco.MjData(model), [model.joint(i).name for i in range(model.njnt)]
    ours = [env.scene.model.get_joint(name).dof_pos_index for name in names]
    data.qpos = env.sim.dof_pos[0, ours]
    low, high = env.action_space.low, env.action_space.high
    start = env.sim.ctrl[0, list(env.scene.native_actuators)].copy()
    swing = np.where(high - low > 100, 0.4 * (high - low), np.minimum(AMPLITUDE, (high - low) / 2))
    swing = np.where(high - low > 1000, AMPLITUDE, swing)  # no range at all
    hertz, worst = np.linspace(0.4, 0.9, len(start)), np.zeros(len(names))
    for step in range(round(seconds / env.ctrl_dt)):
        wave = np.sin(2 * np.pi * hertz * step * env.ctrl_dt)
        data.ctrl = np.clip(start + swing * wave, low, high)
        env.step(data.ctrl[None])
        mujoco.mj_step(model, data, round(env.ctrl_dt / model.opt.timestep))
        worst = np.maximum(worst, np.abs(env.sim.dof_pos[0, ours] - data.qpos))
    return dict(zip(names, worst, strict=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("paths", nargs="+", type=Path)
    print(f"{'file':44} {'as written':>12} {'implicitfast':>13}  worst joint (mrad or mm)")
    for path in parser.parse_args().paths:
        stated = differences(path)
        alike = differences(path, mujoco.mjtIntegrator.mjINT_IMPLICITFAST)
        joint, label = max(stated, key=stated.get), f"{path.parent.name}/{path.name}"
        print(f"{label:44} {1e3 * stated[joint]:12.4f} {1e3 * max(alike.values()):13.4f}  {joint}")


if __name__ == "__main__":
    main()
