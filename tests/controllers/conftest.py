import numpy as np
import pytest

from motrix_workbench.envs import make


@pytest.fixture(scope="package")
def env():
    return make("sandbox")


@pytest.fixture(scope="package")
def states(env):
    """Gives random states of our arm, up to `spread` from home in each joint."""

    def random_states(spread, speed=0.0, count=200):
        rng, limits = np.random.default_rng(0), env.arms[0].limits
        dof_pos = np.tile(env.scene.home_pos, (count, 1))
        moved = dof_pos[:, :7] + rng.uniform(-spread, spread, (count, 7))
        dof_pos[:, :7] = moved.clip(limits.lower, limits.upper)
        return env.kinematics.arms(dof_pos, speed * rng.normal(size=dof_pos.shape))[0]

    return random_states
