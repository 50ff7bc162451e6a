"""A policy whose action sets OSC's stiffness too: soft on the way, and stiff near the goal.

motrix-workbench --controller examples/variable_stiffness.py:VariableOsc \
    --decider examples/variable_stiffness.py:StiffenOnArrival
"""

import numpy as np

from motrix_workbench.envs import ActionSpace, OscTerm

STIFFNESS = ActionSpace(
    kind="stiffness",
    meaning="then the stiffness along x, y and z, as decades from the setting",
    names=("kx", "ky", "kz"),
    units=("", "", ""),
    low=np.full(3, -1.5),
    high=np.full(3, 0.5),
)


class VariableOsc(OscTerm):
    def __init__(self, arm):
        super().__init__(arm)
        self.action_space = self.action_space.extended(STIFFNESS)

    def process(self, actions):
        decades = np.pad(actions[:, 6:], ((0, 0), (0, 3)))
        self.stiffness = np.array(self.osc.settings.stiffness) * 10**decades
        super().process(actions)

    def law(self, state, target):
        return self.osc(state, target, self.stiffness)


class StiffenOnArrival:
    """Reads `obs.policy` as a network would. An ONNX file with these outputs can take its place."""

    def __init__(self, env):
        self.tool_to_goal = env.policy_layout.slices["tool_to_goal"]

    def reset(self, env_ids):
        pass

    def act(self, obs):
        offset = obs.policy[:, self.tool_to_goal]
        decades = 0.3 - 15 * np.abs(offset)
        return np.hstack([3 * offset, 0 * offset, decades, np.zeros((len(offset), 1))])
