import subprocess
import sys

import pytest

CHECK = """
import os
from motrix_workbench.envs import make
from motrix_workbench.sim.threads import CloseThread

before, threads = os.sched_getaffinity(0), set(os.listdir("/proc/self/task"))
engine = CloseThread()
(worker,) = set(os.listdir("/proc/self/task")) - threads
with engine.beside_us():
    make("sandbox").step([[0] * 7])
    assert len(os.sched_getaffinity(0)) == 1
    assert os.sched_getaffinity(int(worker)) == os.sched_getaffinity(0)
assert os.sched_getaffinity(0) == before
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux pins threads")
def test_the_engine_s_thread_shares_our_core_and_we_get_all_cores_back():
    subprocess.run([sys.executable, "-c", CHECK], check=True)
