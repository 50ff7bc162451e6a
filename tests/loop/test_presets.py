from pathlib import Path

import pytest
from support import EXAMPLES

from motrix_workbench.errors import InputError
from motrix_workbench.loop import commands as c


def saved(run, folder):
    run.send(c.SavePreset())
    return [*folder.glob("preset-*.toml")]


def test_a_preset_keeps_the_controller_unless_another_is_named(bench, tmp_path):
    run = bench()
    run.send(c.SetController("osc"))
    config = saved(run, tmp_path)
    assert bench(config=config).frame.controller == "osc"
    assert bench(config=config, controller=["ik"]).frame.controller == "ik"


def test_a_preset_runs_no_code_by_itself(bench, tmp_path):
    mine = f"{EXAMPLES}/controller.py:PseudoInverse"
    config = saved(bench(controller=[mine]), tmp_path)
    with pytest.raises(InputError, match="--controller"):
        bench(config=config)
    assert bench(config=config, controller=[mine]).frame.controller == mine


def test_a_preset_of_the_first_release_opens(bench):
    run = bench(config=[Path(__file__).with_name("preset_of_0.1.0.toml")])
    assert run.session.settings["osc.stiffness.z"] == 300 and run.frame.controller == "ik"
