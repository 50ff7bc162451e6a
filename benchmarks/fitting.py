"""How well and how fast `fit` works. Times are CPU seconds, with one thread for each side.

    python benchmarks/fitting.py real ROBOT --fit LOG... --check LOG... [--peer]
    python benchmarks/fitting.py known ROBOT... [--seeds N] [--smooth]

`real` fits some logs and follows the others whole. `known` fits logs that MuJoCo made.
"""

import argparse
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from motrix_workbench.description import EnvDescription
from motrix_workbench.diagnostics.fitting.estimate import estimate
from motrix_workbench.diagnostics.fitting.fit import fit, split
from motrix_workbench.diagnostics.fitting.stages import FIRM, fitting_scene
from motrix_workbench.diagnostics.following import follow, scene_for_logs
from motrix_workbench.recording.logs import read_log
from motrix_workbench.robots.load import load_robot
from motrix_workbench.sim.threads import use_threads

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from logs.known import compiled, known_log


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def errors(scene, logs, physics=None, delay=None):
    """For each log, in mrad: the RMS over its joints."""
    delay = scene.delay if delay is None else delay
    followed = (follow(scene, log, physics, delay=delay) for log in logs)
    return np.array([1e3 * np.sqrt(np.nanmean(each.error**2)) for each in followed])


def real(arguments):
    robot = load_robot(arguments.robot)
    logs, checks = ([read_log(p, robot) for p in x] for x in (arguments.fit, arguments.check))
    before = errors(scene_for_logs(robot), checks)

    def report(label, after, seconds):
        share = f"{after.mean() / before.mean():.1%}"
        row(label, *(f"{x:.1f}" for x in after), f"{after.mean():.1f}", share, seconds)

    row("RMS, mrad", *(log.name for log in checks), "mean", "of the file's", "CPU, s")
    report("the file", before, "")
    with tempfile.TemporaryDirectory() as folder:
        marks, out = [time.process_time()], Path(folder) / "fitted.xml"
        description = EnvDescription(robot=str(arguments.robot))
        fit(description, logs, out, progress=lambda _: marks.append(time.process_time()))
        search, whole = marks[-2] - marks[0], marks[-1] - marks[0]
        after = errors(scene_for_logs(load_robot(out)), checks)
    report("fit", after, f"{search:.1f} ({whole:.1f} with writing and judging)")
    if arguments.peer:
        physics, delay, seconds = sysid_fit(robot, logs)
        scene = fitting_scene(robot, 0.002, firm=logs[0].joints)
        report("mujoco.sysid", errors(scene, checks, physics, delay), f"{seconds:.1f}")


def sysid_fit(robot, logs, step=0.01):
    """At its best: as much data as we fit, our long time step and firm friction, no meshes or
    contacts, no compiling, logarithms, a start near the answer, and a stop at a gain of 0.1%.

    The logs' joints must be the model's first, each with its servo in the same place.
    """
    import copy

    import mujoco
    from mujoco import sysid

    spec, count = compiled(robot.path), len(logs[0].joints)
    spec.option.timestep = step
    for name in logs[0].joints:
        kinds = {"type": mujoco.mjtSensor.mjSENS_JOINTPOS, "objtype": mujoco.mjtObj.mjOBJ_JOINT}
        spec.add_sensor(name=name, objname=name, **kinds)
    for thing in (*(geom for geom in spec.geoms if geom.meshname), *spec.meshes):
        spec.delete(thing)
    model = spec.compile()
    model.dof_solimp[:count, :2] = FIRM
    scratch, parameters = mujoco.MjData(model), sysid.ParameterDict()
    starts = {
        "stiffness": 30,
        "servo_damping": 1,
        "damping": 0.6,
        "friction": 0.2,
        "armature": 0.03,
    }
    for name, start in starts.items():
        logarithm = np.full(count, np.log(start))
        parameters.add(sysid.Parameter(name, logarithm, logarithm - 5, logarithm + 5))
    parameters.add(sysid.Parameter("delay", 1.0, 0.0, 10.0))  # in hundredths of a second

    def build(parameters, _):
        built = copy.copy(model)
        stiffness, servo, damping, friction, armature = (
            np.exp(parameters[n].value) for n in starts
        )
        built.actuator_gainprm[:count, 0], built.actuator_biasprm[:count, 1] = stiffness, -stiffness
        built.actuator_biasprm[:count, 2], built.dof_damping[:count] = -servo, damping
        built.dof_frictionloss[:count], built.dof_armature[:count] = friction, armature
        mujoco.mj_setConst(built, scratch)
        return built

    def residual(parameters, predicted, measured, *_, **__):
        then = measured.times - parameters["delay"].value / 100
        simulated = [np.interp(then, predicted.times - step, x) for x in predicted.data.T]
        return np.transpose(simulated) - measured.data, measured, measured

    states, controls, measurements = [], [], []
    for log in (whole.part(0, len(whole.time) * 3 // 4) for whole in logs):
        times, qpos = np.arange(0, log.time[-1], step), model.qpos0.copy()
        ctrl = np.zeros((len(times), model.nu))
        qpos[:count], ctrl[:, :count] = log.position[0], log.command_at(times + step / 2)
        states.append(sysid.create_initial_state(model, qpos))
        controls.append(sysid.TimeSeries(times, ctrl))
        measurements.append(
            sysid.TimeSeries.from_names(log.time, log.position.astype(float), model)
        )
    names = [log.name for log in logs]
    sequences = sysid.ModelSequences("arm", spec, names, states, controls, measurements)
    function = sysid.build_residual_fn(
        models_sequences=[sequences], build_model=build, modify_residual=residual, n_threads=1
    )
    began = time.process_time()
    options = {"verbose": False, "ftol": 1e-3, "diff_step": 1e-3}
    found, _ = sysid.optimize(parameters, function, "scipy_parallel_fd", **options)
    seconds = time.process_time() - began
    values = {name.replace("stiff", "servo_stiff"): np.exp(found[name].value) for name in starts}
    physics = replace(scene_for_logs(robot).joints.nominal, **values)
    return physics, found["delay"].value.item() / 100, seconds


def known(arguments):
    headings = ("delay, ms", "worst friction", "payload", "intervals that hold", "still joint")
    row("robot", "seed", *headings, "CPU, s", "missed")
    for path in arguments.robots:
        robot = load_robot(path)
        still = robot.arms[0].joints[2]
        for seed in range(1, arguments.seeds + 1):
            log, truth = known_log(robot, seed, 60, 1.0, [still], jumps=not arguments.smooth)
            began = time.process_time()
            values = estimate(robot, split([log])[0], payload=True).values
            seconds = time.process_time() - began
            off = {(v.kind, v.joint): v.value - truth[v.kind, v.joint] for v in values}
            frictions = [key for key in off if key[0] == "friction" and key[1] != still]
            stated = [v for v in values if v.interval]
            missed = [
                v for v in stated if not v.interval[0] <= truth[v.kind, v.joint] <= v.interval[1]
            ]
            worst = max(frictions, key=lambda key: abs(off[key] / truth[key]))
            (verdict,) = (v.verdict for v in values if (v.kind, v.joint) == worst)
            row(
                path.name,
                seed,
                f"{1e3 * off['delay', '']:+.1f}",
                f"{off[worst] / truth[worst]:+.1%} ({worst[1]}, {verdict})",
                f"{off['payload', '']:+.1%}",
                f"{len(stated) - len(missed)} of {len(stated)}",
                ", ".join({v.verdict for v in values if v.joint == still}),
                f"{seconds:.1f}",
                ", ".join(f"{v.kind} of {v.joint}" for v in missed),
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parts = parser.add_subparsers(required=True)
    part = parts.add_parser("real")
    part.add_argument("robot", type=Path)
    part.add_argument("--fit", nargs="+", type=Path, required=True)
    part.add_argument("--check", nargs="+", type=Path, required=True)
    part.add_argument("--peer", action="store_true", help="also run mujoco.sysid")
    part.set_defaults(run=real)
    part = parts.add_parser("known")
    part.add_argument("robots", nargs="+", type=Path)
    part.add_argument("--seeds", type=int, default=2)
    part.add_argument("--smooth", action="store_true", help="commands without steps")
    part.set_defaults(run=known)
    arguments = parser.parse_args()
    use_threads(1)
    arguments.run(arguments)


if __name__ == "__main__":
    main()
