import json

import pytest
from robots.samples import urdf, urdf_arm, urdf_fingers

from motrix_workbench.panels.cli import main


@pytest.fixture
def output(capsys):
    def output(*arguments):
        assert main(["inspect", *map(str, arguments)]) == 0
        return capsys.readouterr().out

    return output


def test_json_describes_the_arm_and_the_rest(write, output):
    text = urdf(urdf_fingers()).replace('"j6" type="revolute"', '"j6" type="continuous"')
    report = json.loads(output(write(text), "--ee", "l6", "--json"))
    assert report["ee"] == "l6" and report["candidates"] == ["l6_tcp"]
    assert [joint["upper"] for joint in report["joints"]] == [2.8] * 5 + [None]
    assert [joint["actuator"] for joint in report["other_joints"]] == ["servo"] * 2
    assert len(report["singular_values"]) == 6 and report["singular_values"][-1] > 0.02
    assert 0 < report["jacobian_error"] < 1e-3
    assert any("mimic" in repair for repair in report["repairs"])


def test_names_stay_text(write, output):
    printed = output(write(urdf().replace("j2", "[/red]:smile:").replace("j3", "a\x9b2J")))
    assert "[/red]:smile:" in printed and "2J" in printed and "\x9b" not in printed


def test_without_a_clear_tool_the_candidates_are_listed(write, output):
    path = write(urdf(urdf_arm(prefix="other_")))
    assert "No tool is clear" in output(path) and "l6, other_l6" in output(path)
    assert len(json.loads(output(path, "--json"))["joints"]) == 12


def test_a_wrong_jacobian_fails(write, output, capsys):
    code = write("import numpy\ndef flat(q): return numpy.zeros((3, len(q)))", "mine.py")
    with pytest.raises(SystemExit, match="1"):
        output(write(urdf()), "--check-jacobian", f"{code}:flat")
    assert "must be (6, 6)" in capsys.readouterr().out
