"""Policies that give chunks, through a server on loopback."""

import pickle

import numpy as np
import pytest
from policy_servers import PolicyServer, turning

from motrix_workbench.deciders import make_decider
from motrix_workbench.deciders.chunks.contract import Lost
from motrix_workbench.deciders.evaluation import run_episodes
from motrix_workbench.envs import make
from motrix_workbench.errors import InputError
from motrix_workbench.loop import commands as c

BLIND = {"fps": 25, "cameras": []}


def played(player, env, steps):
    """The first env's actions, while the arm stays where it is."""
    actions = []
    for _ in range(steps):
        actions.append(player.act(env.state.obs)[0])
        env.step(np.zeros((env.num_envs, 7)))
    return np.array(actions)


def test_positions_are_interpolated_and_twists_are_held():
    env = make("reach")
    with PolicyServer(turning, BLIND) as server:
        actions = played(make_decider(f"{server.url}?n_action_steps=3", env), env, 8)
    turns = actions[:, 0] - env.state.obs.controller["joint_pos"][0, 0]
    assert turns == pytest.approx([0.01, 0.015, 0.02, 0.025, 0.03, 0.035, 0.01, 0.015], abs=1e-4)
    with PolicyServer(lambda _: {"actions": np.arange(4.0)[:, None] * np.ones(7)}, BLIND) as server:
        actions = played(make_decider(f"{server.url}?action=twist", env), env, 6)
    assert actions[:, 0].tolist() == [0, 0, 1, 1, 0, 0]


def test_a_rate_that_is_no_whole_number_of_ticks_is_kept():
    env = make("reach")
    with PolicyServer(lambda question: turning(question, 1), BLIND) as server:
        player = make_decider(f"{server.url}?fps=30", env)
        server.questions.clear()
        played(player, env, 100)
        assert len(server.questions) == 60


def test_a_batch_reaches_its_goals_in_lock_step(controller):
    def towards_goal(question):
        velocity = 3 * question["observation/environment_state"]
        return {"actions": np.tile(np.pad(velocity, (0, 4)), (8, 1))}

    env = make("reach", 3, controller=controller)
    with PolicyServer(towards_goal, BLIND | {"action": "twist"}) as server:
        player = make_decider(f"{server.url}?observe=tool_to_goal", env)
        assert run_episodes(env, player, 120).success.all()


class Runs:
    def __reduce__(self):
        return pytest.fail, ("it was unpickled",)


OBJECTS = {b"__ndarray__": True, b"data": bytes(64), b"dtype": "|O", b"shape": (1, 8)}


@pytest.mark.parametrize(
    ("answer", "query", "message"),
    [
        ({"actions": np.zeros((4, 14))}, "", r"gives 14 numbers.*takes 8: \(joint1.pos"),
        ({"actions": np.full((4, 8), 90.0)}, "", "90 of joint1.pos.*radians"),
        ({"actions": np.full((4, 8), np.nan)}, "", "not finite"),
        ({"actions": np.zeros((0, 8))}, "", r"shape \(0, 8\)"),
        ({"actions": OBJECTS}, "", "no array of numbers"),
        ({"action": 1}, "", "no 'actions'"),
        (pickle.dumps(Runs()), "", "does not speak"),
        ("Traceback:\nKeyError: 'state'\n", "", "the server failed: KeyError: 'state'"),
        ({}, "?cameras=top", r"through \(top\), and the env has \(front, wrist"),
        ({}, "?observe=cube", "unknown observation 'cube'"),
        ({}, "?fps=0", "fps"),
        ({}, "?rate=5", "unknown option.*fps"),
    ],
    ids=range(12),
)
def test_a_server_that_does_not_fit_is_refused(answer, query, message):
    with PolicyServer(lambda _: answer, BLIND) as server, pytest.raises(InputError, match=message):
        make_decider(server.url + query, make("reach"))


def test_in_lock_step_a_lost_server_is_an_error():
    env = make("reach")
    with PolicyServer(turning, BLIND) as server:
        player = make_decider(server.url, env)
    with pytest.raises(Lost):
        run_episodes(env, player, 5)
    with pytest.raises(InputError, match="does not answer"):
        make_decider(server.url, env)


def test_a_late_or_lost_policy_holds_the_arm_and_then_goes_on(bench):
    def joint():
        return b.env.arms[0].truth.joint_pos[0, 0]

    def goes_on():
        before = joint()
        b.until(lambda: joint() > before + 0.03 and b.frame.views.plan is not None)

    def holds(cause):
        b.until(lambda: b.frame.reason.cause == cause)
        b.run(0.5)
        before = joint()
        b.run(0.5)
        assert joint() == pytest.approx(before, abs=1e-3)
        assert b.frame.reason.cause == cause

    with PolicyServer(turning, BLIND) as server:
        b = bench(env="sandbox", decider=[server.url])
        b.session.inspector.topics = frozenset({"plan"})
        goes_on()
        path = b.frame.views.plan.best
        assert np.linalg.norm(path[0] - b.tool) < 0.04 and path[-1, 1] > path[0, 1]
        server.answering.clear()
        holds("late_policy")
        assert b.frame.views.plan is None
        server.answering.set()
        goes_on()
        server.stop()
        holds("lost_policy")
        server.start()
        goes_on()
        assert not b.errors

        b.session.deciders._ready[server.url].host.process.kill()
        b.until(lambda: b.frame.decider == "hold")
        assert "process has ended" in b.errors[0].text


def test_the_chunk_from_before_a_takeover_is_not_played_after_it(bench):
    with PolicyServer(lambda question: turning(question, 200, 0), BLIND) as server:
        b = bench(env="sandbox", decider=[server.url])
        b.session.inspector.topics = frozenset({"plan"})
        b.until(lambda: b.frame.views.plan is not None)
        goal, quat = b.tool + np.array([0, 0.1, 0]), tuple(b.frame.arms[0].target_pose[3:])
        b.run(1.0, c.Drag("tab", tuple(map(float, goal)), quat, held=True))
        assert b.frame.takeover
        b.send(c.Drag("tab", tuple(map(float, goal)), quat, held=False))
        b.until(lambda: not b.frame.takeover)
        b.run(1.0)
        assert np.linalg.norm(b.tool - goal) < 0.01
