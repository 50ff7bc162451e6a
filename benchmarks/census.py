"""How many robot files open as they ship, hold still, and follow a move.

    python benchmarks/census.py FOLDER_OR_FILE... [--seconds 10]

A folder stands for the URDF files below it. The PyPI package example-robot-data holds 69.
With Pinocchio installed (`pin` on PyPI), each URDF's tool pose is compared with Pinocchio's.
"""

import argparse
import importlib.util
import time
from pathlib import Path

import numpy as np

from motrix_workbench.controllers import rotations
from motrix_workbench.envs import make
from motrix_workbench.errors import WorkbenchError
from motrix_workbench.robots.load import load_robot

STILL = 0.002  # rad or m that any joint may drift
MOVE = 0.05  # m
ARRIVED = 0.001  # m
WHY = ("These joints sag", "These start in contact")  # how the notices begin that explain a drift
AGREES = 1e-4  # m and rad


def drift(env, seconds):
    """The farthest that any joint gets from its start, with no command."""
    env.reset()
    start, worst = env.sim.dof_pos, 0.0
    for _ in range(round(seconds / env.ctrl_dt)):
        env.step(np.zeros((1, *env.action_space.shape)))
        worst = max(worst, np.abs(env.sim.dof_pos - start).max())
    return worst


def move_error(env, controller):
    """The worst distance from the goal, a second after a move along each of the six axes."""
    env.set_controller(controller)
    goals = env.reset().obs.privileged["ee_pos"] + MOVE * np.vstack([np.eye(3), -np.eye(3)])
    actions = np.zeros((6, *env.action_space.shape))
    actions[:, :3] = (goals - env.state.obs.privileged["ee_pos"]) / 0.5
    for step in range(round(1.5 / env.ctrl_dt)):
        state = env.step(actions * (step < round(0.5 / env.ctrl_dt)))
    return np.linalg.norm(state.obs.privileged["ee_pos"] - goals, axis=1).max()


def pose_error(env, path, robot):
    """The largest difference from Pinocchio's tool pose, in the env's present states."""
    import pinocchio

    model = pinocchio.buildModelFromUrdf(str(path))
    arm, truth, data = robot.arms[0], env.state.obs.privileged, model.createData()
    frame, worst = model.getFrameId(arm.tool_link, pinocchio.BODY), 0.0
    for row, angles in enumerate(truth["joint_pos"]):
        change = np.zeros(model.nv)
        for name, value in zip(env.scene.model.joint_names, env.sim.dof_pos[row], strict=True):
            change[model.idx_vs[model.getJointId(name)]] = value
        change[[model.idx_vs[model.getJointId(name)] for name in arm.joints]] = angles
        q = pinocchio.integrate(model, pinocchio.neutral(model), change)
        pinocchio.framesForwardKinematics(model, data, q)
        tool = pinocchio.SE3ToXYZQUAT(data.oMf[frame] * pinocchio.XYZQUATToSE3(arm.tool_offset))
        ours = truth["ee_pos"][row], truth["ee_quat_xyzw"][row]
        worst = max(worst, np.abs(rotations.pose_error(tool[:3], tool[3:], *ours)).max())
    return worst


def examine(path, seconds):
    started = time.perf_counter()
    robot = load_robot(path, need_arm=False)
    row = {"load s": time.perf_counter() - started}
    # Where no limb is plainly an arm, the first that the loader lists stands in for one.
    ee = [] if robot.arms else robot.candidates[:1]
    row["drift"] = drift(make("sandbox", robot=path, ee=ee), seconds)
    env = make("sandbox", 6, robot=path, ee=ee)
    if robot.arms and len(robot.arms[0].joints) >= 5:
        row |= {f"{name} move": move_error(env, name) for name in ("ik", "osc")}
    if path.suffix == ".urdf" and importlib.util.find_spec("pinocchio"):
        try:
            row["pose"] = pose_error(env, path, load_robot(path, ee))
        except ValueError:
            print(f"{path.name}: Pinocchio cannot read it")
    return row


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--seconds", type=float, default=10.0, help="how long to hold still")
    options = parser.parse_args()
    files = [f for p in options.paths for f in (sorted(p.rglob("*.urdf")) if p.is_dir() else [p])]
    bounds = {"drift": STILL, "ik move": ARRIVED, "osc move": ARRIVED, "pose": AGREES}
    rows, unexplained = [], 0
    for path in files:
        try:
            rows.append(row := examine(path, options.seconds))
        except WorkbenchError as error:
            print(f"{path.name:36} refused: {str(error).replace(str(path), 'it')}", flush=True)
            continue
        cells = (f"{k} {v:.1e}{'' if v <= bounds.get(k, v) else ' MISS'}" for k, v in row.items())
        print(f"{path.name:36} {'  '.join(cells)}", flush=True)
        if row["drift"] > STILL:
            reasons = [r for r in load_robot(path, need_arm=False).repairs if r.startswith(WHY)]
            unexplained += not reasons
            print("    " + (" ".join(reasons)[:200] or "and it does not say why"))
    print(f"\n{len(rows)} of {len(files)} open; {unexplained} move without saying why")
    for name, bound in bounds.items():
        if values := [row[name] for row in rows if name in row]:
            met = sum(value <= bound for value in values)
            print(f"{name}: {met} of {len(values)} within {bound:g}; worst {max(values):.1e}")


if __name__ == "__main__":
    main()
