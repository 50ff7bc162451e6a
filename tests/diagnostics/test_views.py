import numpy as np
import pytest

from motrix_workbench.controllers import rotations
from motrix_workbench.loop import commands as c


def watch(run, *topics):
    return run.send(c.Watch("test", frozenset(topics))).views


def rotated(jacobian, quat):
    return np.kron(np.eye(2), rotations.to_matrix(quat).T) @ jacobian


def test_jacobian_view_agrees_with_an_svd_and_is_computed_only_when_watched(bench):
    run = bench()
    assert run.drag([0.4, 0.2, 0.4]).views.jacobian is None
    assert np.isnan(run.value("jacobian.condition.value"))
    run.send(c.Set("view.frame", "tool"))
    (view,), state = watch(run, "jacobian").jacobian, run.env.arms[0].state
    for shape, rows in (
        (view.translation, state.jacobian[0, :3]),
        (view.rotation, state.jacobian[0, 3:]),
    ):
        axes, radii, _ = np.linalg.svd(rows)
        np.testing.assert_allclose(shape.radii, radii, atol=1e-5)
        np.testing.assert_allclose(abs(shape.axes.T @ axes), np.eye(3), atol=1e-3)
    np.testing.assert_allclose(view.force.radii * view.translation.radii, 1)
    np.testing.assert_allclose(
        view.matrix, rotated(state.jacobian[0], state.ee_quat_xyzw[0]), atol=1e-5
    )
    assert run.value("jacobian.condition.value") == pytest.approx(
        np.linalg.cond(state.jacobian[0]), rel=1e-3
    )
    levers = view.tool_pos - view.joint_origins
    np.testing.assert_allclose(np.cross(view.joint_axes, levers), view.world[:3].T, atol=1e-5)


def test_null_space_ghost_and_slider(bench):
    run = bench()
    links, start = run.session.layout.links, run.tool
    ghost, hand, elbow = (
        watch(run, "null_space").null_space,
        links.index("hand"),
        links.index("forearm"),
    )
    before = run.frame.link_poses
    np.testing.assert_allclose(ghost[hand], before[hand], atol=2e-3)
    run.send(c.Swivel(0.8))
    assert max(np.linalg.norm(run.run() and run.tool - start) for _ in range(150)) < 1e-3
    moved, shown = (
        run.frame.link_poses[elbow, :3] - before[elbow, :3],
        ghost[elbow, :3] - before[elbow, :3],
    )
    assert moved @ shown > 0.8 * shown @ shown > 1e-3


def test_reachability_agrees_with_the_arm(bench):
    run = bench(env="sandbox")
    watch(run, "reachability")
    run.session.use_spare_time(until=np.inf)
    view = run.run().views.reachability
    assert view.progress == 1

    def quality(x, z):
        row, column = ((np.array([z, x]) / view.size + 0.5) * len(view.quality)).astype(int)
        return view.quality[row, column]

    run.drag([3, 0, 0.25], seconds=3)
    edge, cell = run.tool[0], view.size / len(view.quality)
    assert quality(0.45, 0.25) > quality(edge - cell, 0.25) > 0 and quality(-0.45, 0.25) > 0
    assert not np.isnan(
        [quality(x, z) for x in np.arange(-0.6, -0.3, 0.05) for z in (0.1, 0.2, 0.3)]
    ).any()
    assert np.isnan(quality(edge + 1.2 * cell, 0.25))


def history(run, signal, seconds, *repeated):
    return np.array(
        [run.run(0.02, *repeated) and run.value(signal) for _ in range(round(seconds / 0.02))]
    )


def test_each_fault_shows_at_its_size_and_leaves_the_truth_alone(bench):
    def injected(name, value):
        run = bench(env="sandbox")
        run.send(c.Pause(True))
        truth = run.env.state.obs.privileged
        run.send(c.Set("faults.biased_joint", 2), c.Set(f"faults.{name}", value))
        for term in ("joint_pos", "joint_vel", "ee_pos", "ee_quat_xyzw", "jacobian"):
            np.testing.assert_array_equal(run.env.state.obs.privileged[term], truth[term])
        run.send(c.Pause(False))
        return run

    run = injected("noise", 0.002)
    assert history(run, "difference.joint_pos.joint3", 6).std() == pytest.approx(0.002, rel=0.15)

    run = injected("delay", 0.03)
    history(run, "difference.ee_pos.y", 1, c.Keys("tab", frozenset("a")))
    assert run.value("difference.ee_pos.y") == pytest.approx(-0.03 * 0.125, rel=0.03)

    run = injected("encoder_bias", 0.02)
    run.run(1)
    assert run.value("difference.joint_pos.joint2") == pytest.approx(0.02, abs=1e-6)
    assert run.value("difference.joint_pos.joint1") == 0
    assert (
        run.value("error.position.believed") < 0.3 and run.value("error.position.true") > 5
    )  # misled
    hand = run.session.layout.links.index("hand")
    assert (
        np.linalg.norm(watch(run, "belief").belief[hand, :3] - run.frame.link_poses[hand, :3])
        > 0.005
    )

    run = injected("tool_error.z", 0.01)
    assert history(run, "difference.ee_pos.z", 1)[-1] == pytest.approx(-0.01, abs=1e-5)

    run = injected("payload", 1.0)
    assert history(run, "difference.bias.joint2", 1)[-1] == pytest.approx(9.81 * 0.45, rel=0.01)
