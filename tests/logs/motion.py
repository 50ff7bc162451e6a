"""A motion of a six-jointed arm, as MuJoCo simulates it."""

import mujoco
import numpy as np

JOINTS = ("pan", "lift", "elbow", "twist", "flex", "roll")
HOME = np.array([0, 0.4, 1.4, 0, 1.2, 0])


def named_arm(path):
    """`support.six_joints`, with names for its joints."""
    text = path.read_text()
    for number, name in enumerate(JOINTS, 1):
        text = text.replace(f'"j{number}"', f'"{name}"')
    path.write_text(text)


def simulate(robot, seconds=2.0, friction=0.0, delay_steps=0):
    """Times, positions and commands, at 50 Hz."""
    model = mujoco.MjModel.from_xml_path(str(robot))
    model.opt.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    model.dof_frictionloss[:] = friction
    data, time = mujoco.MjData(model), np.arange(round(seconds * 50)) / 50
    commands = HOME + 0.2 * (1 - np.cos(time[:, None] * np.linspace(2, 4, 6)))
    data.qpos[:], positions = HOME, []
    for step in range(10 * len(time)):
        if step % 10 == 0:
            positions.append(data.qpos.copy())
        data.ctrl[:] = commands[max(step - delay_steps, 0) // 10]
        mujoco.mj_step(model, data)
    return time, np.array(positions), commands


def write_csv(path, columns, delimiter=","):
    rows = np.column_stack(list(columns.values()))
    np.savetxt(path, rows, "%.16g", delimiter, header=delimiter.join(columns), comments="")
    return path


def columns_of(time, positions, commands):
    commanded = (f"{name}_command" for name in JOINTS)
    return (
        {"time": time}
        | dict(zip(JOINTS, positions.T, strict=True))
        | dict(zip(commanded, commands.T, strict=True))
    )
