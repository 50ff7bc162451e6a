"""Distances against MuJoCo's own query on the file, and their rows against finite differences."""

from itertools import product

import mujoco
import numpy as np
import pytest
from clutter import Clutter, solid_spec

from motrix_workbench.envs import make

# Every kind of shape, a slider, a joint off its link's origin and one with a reference position.
ODD_ARM = """
<mujoco>
  <compiler angle="radian"/>
  <default><joint range="-2.6 2.6" armature="0.1" damping="1"/></default>
  <asset><mesh name="wedge" scale="0.04 0.03 -0.2" vertex="{wedge}"/></asset>
  <worldbody>
    <body name="base" pos="0.1 -0.2 0" euler="0 0 0.7">
      <geom type="cylinder" size="0.08 0.05" pos="0 0 0.05"/>
      <body name="turret" pos="0 0 0.16"><joint name="a" axis="0 0 1"/>
        <geom type="cylinder" size="0.05 0.055"/>
        <body name="boom" pos="0 0 0.1"><joint name="b" axis="0 1 0" pos="0 0 0.02" ref="0.2"/>
          <geom type="mesh" mesh="wedge" pos="0 0 0.2" euler="0 0.05 0.4"/>
          <body name="slide" pos="0 0 0.4">
            <joint name="c" type="slide" axis="0 0 1" range="0 0.1"/><geom size="0.03"/>
            <body name="forearm"><joint name="d" axis="0 1 0"/>
              <geom type="capsule" size="0.025" fromto="0 0 0.08 0 0 0.25"/>
              <body name="cuff" pos="0 0 0.29"><geom type="ellipsoid" size="0.04 0.03 0.02"/>
                <body name="hand" pos="0 0 0.05"><joint name="e" axis="0 1 0"/>
                  <geom type="box" size="0.02 0.04 0.04" pos="0 0 0.06"/>
                  <site name="tip" pos="0 0 0.1"/>
                </body>
              </body>
            </body>
          </body>
        </body>
      </body>
    </body>
    <body name="ball_toy" pos="0.6 0.6 0.05"><freejoint/><geom size="0.05"/></body>
  </worldbody>
  <keyframe><key name="home" qpos="0 0.4 0 1.4 1 0.6 0.6 0.05 1 0 0 0"/></keyframe>
  {extra}
</mujoco>
"""
SIGHT = 0.1
WEDGE = "1 1 1  1 -1 1  -1 1 1  -1 -1 1  0.5 1 -1  0.5 -1 -1  -0.5 0 -1"
LINKS = ("base", "turret", "boom", "slide", "forearm", "cuff", "hand")
JOINED = {("turret", "boom"), ("boom", "slide"), ("slide", "forearm"), ("slide", "cuff")}
JOINED |= {("forearm", "cuff"), ("forearm", "hand"), ("cuff", "hand"), ("base", "turret")}


def odd_arm(folder, extra=""):
    (path := folder / "odd.xml").write_text(ODD_ARM.format(wedge=WEDGE, extra=extra))
    return make(Clutter, robot=path, ee="tip")


@pytest.fixture(scope="module")
def env(tmp_path_factory):
    return odd_arm(tmp_path_factory.mktemp("odd"))


@pytest.fixture(scope="module")
def distances(env):
    return env.scene.distances


def states(env, count):
    random, arm = np.random.default_rng(0), env.arms[0]
    dof_pos = np.tile(env.scene.home_pos, (count, 1)).astype(float)
    dof_vel = np.zeros((count, env.sim.dof_vel.shape[1]))
    joints = random.uniform(arm.limits.lower, arm.limits.upper, (count, len(arm.limits.lower)))
    dof_pos[:, arm.chain.pos_index] = joints
    dof_vel[:, arm.chain.vel_index] = random.normal(size=joints.shape)
    return dof_pos, dof_vel


def test_clearance_is_the_least_distance_by_the_files_own_shapes(env, distances):
    model = solid_spec(env).compile()
    data, owners = mujoco.MjData(model), [model.body(body).name for body in model.geom_bodyid]
    watched = [
        (a, b)
        for a, b in product(range(model.ngeom), repeat=2)
        if (owners[a] in LINKS[1:-1] and owners[b] == "world")
        or (a < b and {owners[a], owners[b]} <= {*LINKS} and (owners[a], owners[b]) not in JOINED)
    ]
    dof_pos, dof_vel = states(env, 300)
    expected = []
    for data.qpos[:5] in dof_pos[:, env.arms[0].chain.pos_index]:
        mujoco.mj_kinematics(model, data)
        expected.append(min(mujoco.mj_geomDistance(model, data, *p, 1, None) for p in watched))
    expected = np.minimum(expected, SIGHT)
    found = distances.nearest(dof_pos, dof_vel, SIGHT)[0].clearance[:, 0]
    apart = expected > 0
    assert 50 < apart.sum() < 250 and np.ptp(expected[apart]) > 0.04
    np.testing.assert_allclose(found[apart], expected[apart], atol=1e-4)
    assert (found[~apart] <= 0).all()


def test_no_gap_between_the_hand_and_a_box_is_missed(env, distances):
    model = solid_spec(env).compile()
    data, hand = mujoco.MjData(model), model.body("hand").geomadr[0]
    boxes = [model.geom(f"prop/{name}").id for name in ("wall", "board", "crate")]
    dof_pos, seen = states(env, 6000)[0], 0
    for pose in dof_pos:
        data.qpos[:5] = pose[env.arms[0].chain.pos_index]
        mujoco.mj_kinematics(model, data)
        expected = min(mujoco.mj_geomDistance(model, data, hand, box, 1, None) for box in boxes)
        if 0 < expected < 0.04:
            found = [g.distance for g in distances.gaps(pose, 0.05) if g.first == "hand"]
            assert np.abs(np.subtract(found, expected)).min() < 1e-4
            seen += 1
    assert seen > 80


def test_rows_give_the_rate_of_each_distance(env, distances):
    dof_pos, dof_vel = states(env, 200)
    now = distances.nearest(dof_pos, dof_vel, SIGHT)[0]
    rates = np.matvec(now.rows, dof_vel[:, distances.dofs])
    dof_pos[:, env.arms[0].chain.pos_index] += 1e-3 * dof_vel[:, env.arms[0].chain.vel_index]
    later = distances.nearest(dof_pos, dof_vel, SIGHT)[0]
    # The same point of the same pair, a moment later
    moved = np.linalg.norm(now.point[:, :, None] - later.point[:, None], axis=3)
    then = np.take_along_axis(later.distance, moved.argmin(axis=2), axis=1)
    followed = np.isfinite(now.distance + then) & (now.distance > 0) & (moved.min(axis=2) < 3e-3)
    assert followed.sum() > 400
    errors = np.abs((then[followed] - now.distance[followed]) / 1e-3 - rates[followed])
    assert np.percentile(errors, 95) < 0.02 < np.abs(rates[followed]).mean() / 10


def test_an_envs_answer_is_the_same_in_any_batch(env, distances):
    dof_pos, dof_vel = states(env, 300)  # enough for threads
    together = distances.nearest(dof_pos, dof_vel, SIGHT)[0]
    for index in (0, 7, 299):
        alone = distances.nearest(dof_pos[[index]], dof_vel[[index]], SIGHT)[0]
        for name in alone.__slots__:
            np.testing.assert_array_equal(getattr(alone, name)[0], getattr(together, name)[index])


def test_gaps_name_both_sides_and_leave_free_objects_out(env, distances):
    gaps = distances.gaps(env.scene.home_pos, within=2.0)
    names = {(gap.first, gap.second) for gap in gaps}
    assert {("hand", "post"), ("boom", "floor"), ("hand", "base"), ("cuff", "boom")} <= names
    assert not any("ball_toy" in pair or pair == ("turret", "base") for pair in names)
    gap = next(gap for gap in gaps if (gap.first, gap.second) == ("hand", "floor"))
    np.testing.assert_allclose(gap.ends[:, 2], [gap.distance, 0], atol=1e-6)


def test_a_pair_that_the_file_excludes_is_not_watched(tmp_path):
    env = odd_arm(tmp_path, '<contact><exclude body1="hand" body2="base"/></contact>')
    names = {(gap.first, gap.second) for gap in env.scene.distances.gaps(env.scene.home_pos, 2.0)}
    assert ("hand", "base") not in names and ("hand", "turret") in names
