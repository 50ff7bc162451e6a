"""How often a robot lifts the cube, under a scripted pick and under the shipped policy.

python benchmarks/lifting.py ROBOT [--mount FILE] [--scene FILE] [--episodes 16]

The script is also a decider: `--decider benchmarks/lifting.py:Pick`.
"""

import argparse

import numpy as np

from motrix_workbench.deciders import make_decider
from motrix_workbench.deciders.evaluation import run_episodes
from motrix_workbench.envs import make

STEPS = 300
PHASES = [75, 135, 175]  # the steps at which it goes down, closes and lifts


class Pick:
    """Above the cube, down, close, and on to the goal."""

    steps = 0

    def reset(self, env_ids):
        self.steps = 0

    def act(self, obs):
        truth, phase = obs.privileged, np.searchsorted(PHASES, self.steps, "right")
        actions = np.zeros((len(truth["ee_pos"]), 7))
        if phase < 2:
            above = 0.055 if phase == 0 else -0.006
            actions[:, :3] = 4 * (truth["tips_to_object"] + np.array([0, 0, above]))
            actions[:, 3:6] = 3 * np.cross(truth["pointing"], [0, 0, -1])
            actions[:, 5] += np.arctan2(*truth["object_yaw"].T)
        if phase == 3:
            actions[:, :3] = 3 * truth["object_to_goal"]
        speed = np.linalg.norm(actions[:, :3], axis=1, keepdims=True)
        actions[:, :3] *= 0.4 / np.maximum(speed, 0.4)
        actions[:, 6] = 1 if phase < 2 else -1
        self.steps += 1
        return actions


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("robot")
    parser.add_argument("--mount")
    parser.add_argument("--scene")
    parser.add_argument("--episodes", type=int, default=16)
    cell = vars(parser.parse_args())
    env = make("lift", cell.pop("episodes"), **cell)
    for name, decider in (
        ("script", Pick()),
        ("policy", make_decider("policy", env)),
    ):
        env.reset()
        success = run_episodes(env, decider, STEPS).success
        print(f"{name}: {success.sum()} of {len(success)}", flush=True)


if __name__ == "__main__":
    main()
