"""`bench --sweep` and `--report`."""

import json
import shlex

import pytest
import tyro
from lxml import html
from support import Bench

from motrix_workbench.panels.cli import main
from motrix_workbench.panels.cli.options import RunOptions

SHORT = ("--episodes", "3", "--seconds", "1.6")


def bench(capfd, *arguments):
    assert main(["bench", *SHORT, "--json", *arguments]) == 0
    return json.loads(capfd.readouterr().out)


def test_a_grid_agrees_with_separate_runs(capfd):
    sweeps = ("--sweep", "faults.payload=0,3", "--sweep", "drive.servos=true,false")
    rows = bench(capfd, *sweeps, "--set", "ik.gain=12", "--seed", "4")
    assert [tuple(row["settings"].values()) for row in rows] == [
        (12, payload, servos) for payload in (0, 3) for servos in (True, False)
    ]
    assert len({row["mean_return"] for row in rows}) == 4
    assert {(row["robot"], row["seed"]) for row in rows} == {("arm.xml", 4)}
    for row in rows[1:3]:
        flags = [f"--set={name}={value}" for name, value in row["settings"].items()]
        (alone,) = bench(capfd, *flags, "--seed", "4")
        for key in ("success_rate", "mean_return", "effort_nm", "time_to_success_s"):
            assert row[key] == pytest.approx(alone[key], rel=1e-4)


def test_the_report_blames_the_controller_and_opens_the_very_episode(capfd, tmp_path):
    name = tmp_path / "<img src=x onerror=alert(1)> it's.py"
    name.write_text(
        "import numpy as np\nclass Go:\n    def reset(self, env_ids): pass\n"
        "    def act(self, obs): "
        "return np.pad(4 * obs.privileged['tool_to_goal'], ((0, 0), (0, 4)))"
    )
    options = ("--decider", f"{name}:Go", "--episodes", "2", "--report", str(tmp_path / "r.html"))
    calm, shaken = bench(capfd, *options, "--sweep", "faults.delay=0,0.1", "--episode", "5")
    assert calm["success_rate"] == 1 and shaken["failure_causes"] == {"oscillation": 2}

    page = html.fromstring((tmp_path / "r.html").read_text("utf-8"))
    assert not page.xpath("//img | //script | //*[@src or @href]")
    assert name.name in page.text_content() and len(page.xpath("//circle")) == 2
    returns = []
    for code in page.xpath("//code"):
        markers = (tyro.conf.OmitArgPrefixes,)
        run = tyro.cli(RunOptions, args=shlex.split(code.text)[1:], config=markers).describe()
        opened = Bench(**vars(run))
        assert opened.frame.paused
        opened.session.paused = False
        returns.append(opened.run(1.6).episode_return)
        opened.session.close()
    assert returns[0] != returns[1]
    assert sum(returns) / 2 == pytest.approx(shaken["mean_return"], abs=0.01)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--sweep", "ik.gain"], "takes NAME=A,B,C"),
        (["--sweep", "ik.gian=1,2"], "choose from: ik.gain"),
        (["--sweep", "ik.gain=1,99"], "from 0 to 50, not 99"),
        (["--sweep", "ik.gain=1,,2"], "must be a number"),
        (["--sweep", "ik.gain=1", "--sweep", "ik.gain=2"], "twice"),
        (["--sweep", "ik.gain=1,2", "--episodes", "999999"], "the limit is"),
        (["--report", __file__], "exists"),
        (["--report", "absent/r.html"], "cannot be written"),
    ],
)
def test_mistakes_are_refused_before_anything_runs(capfd, arguments, message):
    assert main(["bench", *arguments]) == 2
    output = capfd.readouterr()
    assert message in output.err and not output.out
