"""MPC through its public face, with the real planner's process."""

import os
import signal
import subprocess
import sys
import time
from contextlib import closing

import numpy as np
import psutil
import pytest
from support import gone

from motrix_workbench.deciders.mpc import Mpc, MpcSettings
from motrix_workbench.envs import make
from motrix_workbench.envs.tasks.reach import Reach
from motrix_workbench.errors import InputError, WorkbenchError

USER_FILE = """
import multiprocessing, time
from dataclasses import replace
from motrix_workbench.envs import IkTerm, reward
from motrix_workbench.envs.tasks.reach import Reach

class Slow(Reach):
    @reward(1.0)
    def dawdle(self, truth):
        if multiprocessing.parent_process():
            time.sleep(0.03)  # eight times a plan
        return 0 * truth["grip"][:, 0]

class Broken(Reach):
    @reward(1.0)
    def mistake(self, truth):
        return truth["grip"][:, 0] * (1 // (multiprocessing.parent_process() is None))

class Backwards(IkTerm):
    def process(self, actions):
        super().process(-actions)
"""


@pytest.fixture
def user(tmp_path):
    (path := tmp_path / "user.py").write_text(USER_FILE)
    return path


def run(env, mpc, ticks):
    actions = []
    for _ in range(ticks):
        actions.append(mpc.act(env.state.obs))
        env.step(actions[-1])
    return np.array(actions)


def distance(env):
    return np.linalg.norm(env.state.obs.privileged["tool_to_goal"], axis=1)


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_lockstep_reaches_in_a_batch_and_repeats_exactly():
    env = make("reach", 2)
    with closing(Mpc(env, lockstep=True)) as mpc:
        env.reset(seed=3)
        first = run(env, mpc, 90)
        assert env.state.success.all()
        env.reset(seed=3)
        mpc.reset([0, 1])
        np.testing.assert_array_equal(run(env, mpc, 10), first[:10])

        env.reset([1])
        mpc.reset([1])
        run(env, mpc, 60)
        assert (distance(env) < 0.01).all()


def test_lifts_and_holds_on_through_a_preview_a_takeover_and_a_controller_swap():
    env = make("lift", seed=1)
    with closing(Mpc(env, lockstep=True)) as mpc:
        while not env.state.success[0]:
            assert not env.state.done[0]
            run(env, mpc, 1)
        for _ in range(20):  # someone else drives
            mpc.act(env.state.obs)
            env.step([[0, 0.2, 0.1, 0, 0, 0.5, 0]])
        env.set_controller("osc")
        for tick in range(70):
            if tick == 10:
                mpc.reset([0])
            run(env, mpc, 1)
            assert env.state.obs.privileged["grip_force"][0, 0] > 2
        assert env.state.success[0]


def test_pushes_the_block_to_its_goal():
    env = make("push", seed=2)
    start = env.state.obs.privileged["object_pos"]
    with closing(Mpc(env, lockstep=True)) as mpc:
        while not env.state.success[0]:
            assert not env.state.done[0]
            run(env, mpc, 1)
    assert np.linalg.norm(env.state.obs.privileged["object_pos"] - start) > 0.05


def test_follows_settings_and_controllers(user):
    env, settings = make("reach"), MpcSettings()
    with closing(Mpc(env, lockstep=True, settings=settings)) as mpc:
        assert mpc.view() is None
        run(env, mpc, 1)
        view = mpc.view()
        np.testing.assert_allclose(view.best[0], env.arms[0].home.ee_pos[0], atol=1e-4)
        run(env, mpc, 1)
        assert mpc.view() is view

        settings.horizon, settings.samples, settings.knots = 0.6, 9, 4
        env.configure({"tool.offset.z": 0.1, "faults.delay": 0.02})
        tool = env.state.obs.privileged["ee_pos"][0]
        run(env, mpc, 1)
        assert mpc.view().candidates.shape == (9, 11, 3)
        np.testing.assert_allclose(mpc.view().best[0], tool, atol=1e-4)

        env.configure({"tool.offset.z": 0.0, "faults.delay": 0.0})
        settings.samples = 32
        env.set_controller(f"{user}:Backwards")
        run(env, mpc, 70)
        assert distance(env) < 0.02

        env.set_controller("joint")
        way = env.reset().obs.privileged["tool_to_goal"][0]
        mpc.reset([0])
        assert mpc.act(env.state.obs)[0, :3] @ way > 0


def test_a_slow_planner_shows_its_age_never_blocks_and_works_in_lockstep(user):
    env = make(f"{user}:Slow")
    with closing(Mpc(env)) as mpc:
        mpc.wait_ready()
        os.kill(mpc.planner.pids[1], signal.SIGSTOP)
        assert not run(env, mpc, 15).any()
        assert mpc.stale and mpc.plan_age == pytest.approx(0.28)

        os.kill(mpc.planner.pids[1], signal.SIGCONT)
        eventually(lambda: not run(env, mpc, 1).any() and mpc.view())
        assert mpc.stale and mpc.view().age > 0.28

        mpc.settings.lockstep, before = True, distance(env)
        run(env, mpc, 8)
        assert not mpc.stale and 0 < mpc.view().rate < 5
        assert distance(env) < before - 0.005


def test_reaches_without_waiting_and_forgets_its_plan_after_a_rewind():
    env = make("reach")
    start = env.snapshot()
    with closing(Mpc(env)) as mpc:
        assert not mpc.act(env.state.obs).any()  # the planner is still loading
        mpc.wait_ready()
        for _ in range(45):
            run(env, mpc, 2)
            eventually(mpc.planner.has_news)
        assert env.state.success[0] and 0 < mpc.plan_age < 0.1
        assert mpc.view().samples == mpc.settings.samples
        env.restore(start)
        assert not mpc.act(env.state.obs).any() and mpc.view() is None


@pytest.mark.parametrize(("lockstep", "victim"), [(False, 0), (True, 1)])
def test_a_killed_planner_is_an_error(lockstep, victim):
    env = make("reach")
    with closing(Mpc(env, lockstep)) as mpc:
        mpc.wait_ready()
        psutil.Process(mpc.planner.pids[victim]).kill()
        with pytest.raises(WorkbenchError, match="planner's process"):
            eventually(lambda: mpc.act(env.state.obs) is None)


def test_a_failure_in_the_planner_comes_with_its_traceback(user):
    env = make(f"{user}:Broken")
    failure = pytest.raises(WorkbenchError, match=r"(?s)in mistake.*ZeroDivisionError")
    with closing(Mpc(env, lockstep=True)) as mpc, failure:
        run(env, mpc, 1)


def test_too_many_rollouts_are_refused():
    env = make("reach", 100)
    mpc = Mpc(env, lockstep=True, settings=MpcSettings(samples=1024))
    with closing(mpc), pytest.raises(WorkbenchError, match="at most 100000, not 102400"):
        run(env, mpc, 1)


def test_a_task_that_cannot_be_imported_is_explained():
    class Local(Reach):
        pass

    with pytest.raises(InputError, match="can import"):
        Mpc(make(Local))


def test_the_planner_ends_with_its_parent():
    script = (
        "from motrix_workbench.deciders.mpc import Mpc;"
        "from motrix_workbench.envs import make;"
        "mpc = Mpc(make()); print(*mpc.planner.pids, flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as parent:
        planners = [psutil.Process(int(pid)) for pid in parent.stdout.readline().split()]
        parent.kill()

    eventually(lambda: all(map(gone, planners)))
