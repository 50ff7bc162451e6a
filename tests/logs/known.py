"""Logs that MuJoCo makes of an arm whose physics are known, with noise and encoder steps."""

import mujoco
import numpy as np

from motrix_workbench.diagnostics.log import Log

NOISE, ENCODER_STEP, RATE = 1e-4, 2 * np.pi / 2**14, 100  # rad, rad and Hz


def compiled(path):
    """Without contacts. MuJoCo refuses a missing mesh, so those that are only for looks go."""
    spec = mujoco.MjSpec.from_file(str(path))
    for geom in list(spec.geoms):
        if geom.meshname and not (geom.contype or geom.conaffinity):
            spec.delete(geom)
    used = {geom.meshname for geom in spec.geoms}
    for mesh in [mesh for mesh in spec.meshes if (mesh.name or _stem(mesh.file)) not in used]:
        spec.delete(mesh)
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONTACT.value
    return spec


def _stem(file):
    return file.rpartition("/")[2].rpartition(".")[0]


def known_log(robot, seed, seconds=30, payload=0.0, still=(), jumps=True):
    """A log of the first arm, and the truth by (kind, joint). Its servos' actuators come first.

    The commands are slow waves, and with `jumps` a step of each joint every second or so.
    """
    random, arm, spec = np.random.default_rng(seed), robot.arms[0], compiled(robot.path)
    if payload:
        load = spec.body(arm.tool_link).add_body(pos=arm.tool_offset[:3], explicitinertial=True)
        load.mass, load.inertia, load.ipos = payload, [1e-9] * 3, [0, 0, 0]
    model, count = spec.compile(), len(arm.joints)
    dofs = [model.joint(name).dofadr[0] for name in arm.joints]

    def changed(least, most):
        return np.exp(random.uniform(np.log(least), np.log(most), count))

    model.actuator_gainprm[:count, 0] *= changed(0.4, 1.2)
    model.actuator_biasprm[:count, 1] = -model.actuator_gainprm[:count, 0]
    model.actuator_biasprm[:count, 2] *= changed(0.5, 1.2)
    model.dof_damping[dofs] += arm.torque_limit * changed(0.01, 0.04)
    model.dof_frictionloss[dofs] = arm.torque_limit * changed(0.02, 0.06)
    model.dof_armature[dofs] = np.maximum(model.dof_armature[dofs], 0.05) * changed(0.7, 2)
    data, late = mujoco.MjData(model), int(random.integers(4, 25))
    mujoco.mj_setConst(model, data)
    mujoco.mj_resetDataKeyframe(model, data, 0)

    time = np.arange(seconds * RATE) / RATE
    hertz = random.uniform([[0.05], [0.2]], [[0.15], [0.5]], (2, count))
    waves = np.array([[0.35], [0.12]]) * np.sin(2 * np.pi * hertz * time[:, None, None])
    moves = waves.sum(axis=1)
    if jumps:
        moves += 0.12 * (np.cumsum(random.random(moves.shape) < 1 / RATE, axis=0) % 2)
    command = data.qpos[dofs] + moves * ~np.isin(arm.joints, still)
    position, substeps = np.empty_like(command), round(1 / RATE / model.opt.timestep)
    for step in range(len(time) * substeps):
        if step % substeps == 0:
            position[step // substeps] = data.qpos[dofs]
        data.ctrl[:count] = command[max(step - late, 0) // substeps]
        mujoco.mj_step(model, data)
    position += random.normal(0, NOISE, position.shape)
    position = np.round(position / ENCODER_STEP) * ENCODER_STEP

    servo_damping = -model.actuator_biasprm[:count, 2]
    damping = model.dof_damping[dofs] + servo_damping
    kinds = {
        "servo_stiffness": model.actuator_gainprm[:count, 0],
        "damping": damping,
        "servo_share": servo_damping / damping,
        "friction": model.dof_frictionloss[dofs],
        "armature": model.dof_armature[dofs],
    }
    truth = {("delay", ""): late * model.opt.timestep, ("payload", ""): payload}
    for kind, values in kinds.items():
        truth |= {(kind, name): float(x) for name, x in zip(arm.joints, values, strict=True)}
    fields = {"time": time, "command_time": time, "position": position, "command": command}
    return Log(name=f"seed {seed}", joints=arm.joints, **fields), truth
