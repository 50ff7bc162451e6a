"""motrix-workbench --env reach --decider examples/decider.py:Proportional"""

import numpy as np


class Proportional:
    gain = 4.0  # change it and save: the run goes on with the new value

    def reset(self, env_ids):
        pass

    def act(self, obs):
        velocity = self.gain * (obs.privileged["goal_pos"] - obs.controller["target_pos"])
        return np.pad(velocity, ((0, 0), (0, 4)))  # no turn, and the grip stays
