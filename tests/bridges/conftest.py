import os
from importlib.util import find_spec

import pytest

# A test's batch is tiny, and numba's idle threads would spin on a busy machine.
os.environ.setdefault("NUMBA_NUM_THREADS", "1")

PACKAGES = {
    "motrixlab": ("motrix_env_core", "motrix_env_motrixsim", "numba"),
    "deploy": ("motrix_deploy",),
}


def require(extra):
    if not all(map(find_spec, PACKAGES[extra])):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"the {extra} extra is missing")


@pytest.fixture(scope="package")
def lab():
    """MotrixLab's registry, with the examples' envs and those of `lab_envs.py` in it."""
    require("motrixlab")
    from bridges import lab_envs  # noqa: F401
    from motrix_env_core import registry

    return registry


@pytest.fixture(scope="package")
def deploy():
    require("deploy")
