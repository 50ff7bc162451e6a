"""What an env keeps: nothing outside can change it, and no env depends on another."""

import numpy as np
import pytest
from scipy import stats
from support import angle_between, drive

from motrix_workbench.controllers import rotations
from motrix_workbench.envs import Task, make
from motrix_workbench.envs.randomness import EnvRandom, scrambled
from motrix_workbench.envs.tasks import Reach
from motrix_workbench.errors import InputError

FAULTS = {"faults.noise": 1e-3, "faults.delay": 0.03}


def same(one, other):
    return one.keys() == other.keys() and all(np.array_equal(one[k], other[k]) for k in one)


def test_a_decider_cannot_change_the_env_through_what_it_is_given():
    env, twin = make("lift", 2), make("lift", 2)
    for _ in range(3):
        obs = env.state.obs
        given = [*obs.privileged.values(), *obs.controller.values(), obs.policy, obs.value]
        for rows in [*given, *env.snapshot().values()]:
            rows -= 1
        actions = np.full((2, 7), 0.1, np.float32)
        env.step(actions), twin.step(actions)
        actions[:] = 9
    assert same(env.snapshot(), twin.snapshot())
    assert same(env.state.obs.privileged, twin.state.obs.privileged)


def test_a_restored_snapshot_is_not_shared_with_the_env():
    env = make("reach")
    snapshot, goal = env.snapshot(), env.memory["goal_pos"].copy()
    env.restore(snapshot)
    snapshot["goal_pos"] += 1
    assert (env.refresh().obs.privileged["goal_pos"] == goal).all()


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (("reach", 3), "of 3 envs, which cannot fill 4"),
        (("reach", 8), "of 8 envs"),
        (("lift", 4), "dof_pos must have shape"),
        (("sandbox", 4), "goal_pos is missing"),
    ],
)
def test_a_snapshot_that_does_not_fit_is_refused_and_changes_nothing(source, message):
    env = make("reach", 4)
    env.step(np.full((4, 7), 0.1))
    before = env.snapshot()
    with pytest.raises(InputError, match=message):
        env.restore(make(*source).snapshot())
    assert same(env.snapshot(), before)
    env.step(np.zeros((4, 7)))


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("note", "text", "numpy array of numbers"),
        ("note", np.array(["a", "b"]), "numpy array of numbers"),
        ("note", np.zeros(2, complex), "not of complex128"),
        ("note", np.zeros(3), r"shape \(2,\), not \(3,\)"),
        ("goal_pos", np.zeros((2, 2)), r"shape \(2, 3\)"),
        ("steps", np.full(2, 0.5), "must hold int64"),
    ],
)
def test_the_memory_refuses_a_wrong_array_at_once(name, value, message):
    with pytest.raises(InputError, match=message):
        make("reach", 2).memory[name] = value


@pytest.mark.parametrize(
    ("method", "terms"),
    [("reset", {"steps": np.ones(1)}), ("observe", {"ee_pos": np.ones((1, 3))})],
)
def test_a_task_cannot_take_a_name_of_the_envs(method, terms):
    with pytest.raises(InputError, match=next(iter(terms))):
        make(type("Clash", (Task,), {method: lambda *_: terms}))


def test_a_large_observation_is_no_signal():
    class Mapped(Reach):
        def observe(self, arms, dof_pos, dof_vel):
            heights = np.zeros((len(dof_pos), 64, 64), np.uint8)
            return super().observe(arms, dof_pos, dof_vel) | {"heights": heights}

    terms = make(Mapped).terms
    assert (terms["heights"].shape, terms["heights"].dtype) == ((64, 64), "uint8")
    assert not terms["heights"].is_signal
    assert terms["jacobian"].is_signal and terms["jacobian"].shape == (6, 7)


@pytest.mark.parametrize("task", ["reach", "lift"])
def test_an_envs_episodes_depend_on_the_seed_and_its_index_alone(task):
    def first_env(count, neighbours_seed):
        env, rng, rows = make(task, count, seed=3, settings=FAULTS), np.random.default_rng(0), []
        others = np.random.default_rng(neighbours_seed)
        for step in range(9):
            if step == 1:
                env.shove(None, np.array([0, 40.0, 0]))
            if step == 6:
                env.reset([0])
            if count > 1:
                env.reset(others.choice(np.arange(1, count), 2, replace=False), seed=step or None)
            actions = others.uniform(-1, 1, (count, 7))
            actions[0] = rng.uniform(-0.2, 0.2, 7)
            obs = env.step(actions).obs
            rows.append(np.r_[obs.privileged["goal_pos"][0], obs.policy[0]])
        return np.array(rows)

    alone = first_env(1, 0)
    assert (alone[0, :3] != alone[-1, :3]).any()
    for count in (5, 4096 if task == "reach" else 70):
        batch = first_env(count, count)
        np.testing.assert_array_equal(batch[:, :3], alone[:, :3])
        np.testing.assert_allclose(batch, alone, atol=2e-3)  # rounding, in joint speeds
    np.testing.assert_array_equal(first_env(5, 1), first_env(5, 2))


def test_each_envs_random_numbers_are_sound_and_its_own():
    keys = scrambled(np.zeros(4000, np.int64), 0, np.arange(4000))
    draws = {
        "uniform": lambda rng, n: rng.uniform(0, 1, (n, 3)),
        "norm": lambda rng, n: rng.normal(size=(n, 3)),
    }
    for law, draw in draws.items():
        rng = EnvRandom(keys)
        first, second = draw(rng, 4000), draw(rng, 4000)
        assert stats.kstest(first.ravel(), law).pvalue > 1e-3
        columns = np.hstack([first, second, np.roll(first, 1, axis=0)])
        assert np.abs(np.corrcoef(columns.T) - np.eye(9)).max() < 0.06
        np.testing.assert_array_equal(draw(EnvRandom(keys[7:9]), 2), first[7:9])
    rng = EnvRandom(keys)
    assert set(rng.integers(2, 5, 4000)) == {2, 3, 4}
    assert rng.choice([4, 7], 4000, p=[0.9, 0.1]).mean() == pytest.approx(4.3, abs=0.06)
    assert sorted(rng.permutation(5)) == list(range(5))


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("faults.delay", [0, 0.05]),
        ("faults.payload", [0, 2]),
        ("faults.noise", [0, 0.01]),
        ("faults.encoder_bias", [0.02, -0.1]),
        ("faults.tool_error.z", [0, 0.05]),
        ("tool.offset.x", [0.1, 0]),
        ("noise.scale", [0, 20]),
        ("plant.friction.joint2", [0, 8]),
        ("plant.force_limit.joint2", [100, 15]),
    ],
)
def test_a_setting_may_differ_from_env_to_env(controller, name, values):
    def run(value):
        env = make("reach", 2, controller, settings={name: value})
        for _ in range(12):
            obs = env.step(np.tile([0.1, 0.2, 0.1, 0, 0.3, 0, 0], (2, 1))).obs
        return obs.policy

    mixed = run(values)
    for index, value in enumerate(values):
        np.testing.assert_allclose(mixed[index], run(value)[index], atol=1e-4)
    assert np.abs(mixed[1] - run(values[0])[1]).max() > 5e-4


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"ik.gain": [1, 2, 3]}, "one for each of the 2 envs"),
        ({"ik.gain": [1, 70]}, "from 0 to 50, not 70"),
        ({"ik.gain": True}, "must be a number"),
        ({"faults.biased_joint": 9}, "from 0 to 7, not 9"),
    ],
)
def test_a_wrong_setting_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        make("reach", 2).configure(settings)


def test_numpys_numbers_are_settings_too():
    env = make("reach")
    env.configure({"faults.delay": np.float32(0.3), "osc.force_axes.z": np.True_})
    env.configure({"ik.gain": np.int64(7)})
    values = env.settings.values()
    assert (values["faults.delay"], values["osc.force_axes.z"], values["ik.gain"]) == (0.3, True, 7)
    assert type(values["ik.gain"]) is float


@pytest.mark.parametrize(
    ("env_ids", "message"),
    [
        (np.array([0, 0, 1]), "ambiguous"),
        ([3], "no env 3 among 3"),
        ([True, False], "indices or 3 flags"),
        ([0.0, 1.0], "indices or 3 flags"),
    ],
)
def test_unclear_env_ids_are_refused(env_ids, message):
    with pytest.raises(InputError, match=message):
        make("reach", 3).reset(env_ids)


@pytest.mark.parametrize("scale", [2, -50, 0.1])
def test_a_pose_actions_quaternion_may_have_any_length(scale):
    env = make("sandbox", action="pose")
    home = env.arms[0].home
    quat = rotations.integrate(home.ee_quat_xyzw[0], np.array([0.2, 0, 0.9]))
    log = drive(env, [*home.ee_pos[0], *(scale * quat)], 1.0)
    assert angle_between(log["ee_quat_xyzw"][-1], quat) < 2e-3
