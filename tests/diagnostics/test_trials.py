import numpy as np
import pytest

from motrix_workbench.diagnostics.trials import step_figures
from motrix_workbench.loop import commands as c


def trial(run, kind, **settings):
    """The trials that are shown once this one has ended."""
    run.send(*(c.Set(name, value) for name, value in settings.items()), c.RunTrial(kind))
    while run.session.controls.tuning.running:
        run.run()
    return run.frame.views.trials


def test_step_figures_of_a_known_system():
    time, frequency, ratio = np.linspace(0, 2, 4001), 20, 0.5
    damped = frequency * np.sqrt(1 - ratio**2)
    share = (
        1
        - np.exp(-ratio * frequency * time)
        * np.cos(damped * time - np.arcsin(ratio))
        * frequency
        / damped
    )
    figures = step_figures(time, share)
    assert figures["overshoot [%]"] == pytest.approx(
        100 * np.exp(-np.pi * ratio * frequency / damped), abs=0.01
    )
    assert figures["rise time [ms]"] == pytest.approx(1638 / frequency, abs=1)
    assert figures["settling time [ms]"] == pytest.approx(8076 / frequency, abs=2)


def test_trials_start_alike_and_show_a_change_of_gain(bench):
    run = bench(controller=["osc"])
    trial(run, "step")
    end = run.tool
    run.drag([0.3, 0.2, 0.4])
    stiff, soft = trial(run, "step", **{"osc.stiffness.z": 200.0, "osc.damping_ratio": 0.5})
    np.testing.assert_allclose(run.tool, end, atol=1e-3)
    assert stiff.figures["overshoot [%]"] < 3
    assert soft.figures["overshoot [%]"] == pytest.approx(16, abs=3)
    assert stiff.figures["peak torque [N m]"] > soft.figures["peak torque [N m]"]


@pytest.mark.parametrize(
    ("setting", "value"),
    [("tool.offset.z", 0.05), ("faults.payload", 1.0), ("faults.encoder_bias", 0.03)],
)
def test_a_trial_starts_from_rest_under_the_present_settings(bench, controller, setting, value):
    run = bench(env="sandbox", controller=[controller])
    trial(run, "step")
    before, after = trial(run, "step", **{setting: value})
    assert after.figures["overshoot [%]"] < before.figures["overshoot [%]"] + 8
    assert after.curve[-1] == pytest.approx(10, abs=1)
    assert f"{setting} 0" in before.label and f"{setting} {value:g}" in after.label


def test_a_start_saved_in_motion_comes_to_rest_first(bench):
    run = bench(env="sandbox")
    run.run(0.4, c.Keys("tab", frozenset("e")))
    run.send(c.SaveTrialStart(), c.Keys("tab", frozenset()))
    assert trial(run, "step")[-1].curve.min() > -0.05


def test_a_trial_says_if_the_arm_never_came_to_rest(bench):
    run = bench(env="sandbox")
    assert "never at rest" in trial(run, "step", **{"faults.noise": 0.005})[-1].label


def test_labels_name_what_differs_and_the_last_of_each_kind_stays(bench):
    run = bench(env="sandbox", controller=["osc"])
    (first_step,) = trial(run, "step")
    (circle,) = trial(run, "circle")
    assert 0.1 < circle.figures["RMS error [mm]"] < 5
    stiff, soft = trial(run, "circle", **{"osc.stiffness.x": 100.0, "ik.gain": 5.0})
    assert "stiffness.x 100" in soft.label and "stiffness.x" in stiff.label != soft.label
    assert "gain" not in soft.label  # of a controller that was not in use
    earlier, _ = trial(run, "step")
    assert earlier.figures == first_step.figures


def test_a_trial_whose_settings_change_on_the_way_is_not_shown(bench):
    run = bench(env="sandbox")
    run.send(c.RunTrial("step"))
    run.run(0.3)
    run.send(c.Set("ik.gain", 5.0))
    assert run.run(1.5).views.trials is None
    assert any("ik.gain changed while it ran" in event.text for event in run.events)
