"""Devices named by `--device`, each in its own process."""

import numpy as np
import psutil
import pytest
from support import EXAMPLES, gone, two_arms

from motrix_workbench.errors import InputError

OWN = """
import os, signal, time
from pathlib import Path
from motrix_workbench.deciders.teleop import Reading

class Told:
    def __init__(self, orders):
        self.orders = Path(orders)
        Path(orders + ".pid").write_text(str(os.getpid()))
        self.orders.read_text()

    def read(self):
        return eval(self.orders.read_text())
"""


@pytest.fixture
def tell(tmp_path):
    """Sets what a device's `read` does. Without its file, it is unplugged."""
    (tmp_path / "own.py").write_text(OWN)

    def write(code, orders="orders"):
        (tmp_path / "draft").write_text(code)
        (tmp_path / "draft").replace(tmp_path / orders)

    return write


def test_the_example_is_short_and_draws_its_circle(bench):
    assert len((EXAMPLES / "device.py").read_text().splitlines()) < 25
    run = bench(device=[f"{EXAMPLES}/device.py:Circles,radius=0.08"])
    start = run.tool
    run.until(lambda: run.tool[0] < start[0] - 0.05)
    assert run.frame.driver == "device.py:Circles" and not run.errors
    assert abs(run.tool[2] - start[2]) < 2e-3


def test_two_devices_drive_two_arms_at_once(bench, tell, tmp_path):
    tell("Reading()", "a"), tell("Reading()", "b")
    devices = ["own.py:Told,orders=a,arm=1", "own.py:Told,orders=b,arm=2"]
    run = bench(**two_arms(tmp_path), device=devices)
    run.until(lambda: not run.frame.warning)
    tell("Reading(twist=[0, 0, 0.1, 0, 0, 0])", "a")
    tell("Reading(twist=[0, 0.1, 0, 0, 0, 0])", "b")
    run.until(lambda: run.frame.driver == "own.py:Told on arm 1 + own.py:Told on arm 2")
    twists = [arm["target_twist"][0, :3] for arm in run.env.arms]
    np.testing.assert_allclose(twists, [[0, 0, 0.025], [0, 0.025, 0]], atol=1e-6)


def test_no_mishap_of_a_device_goes_unseen_or_stops_the_run(bench, tell, tmp_path):
    run = bench(device=["own.py:Told,orders=orders"])

    def mend():
        tell("Reading()")
        with (tmp_path / "own.py").open("a") as file:
            file.write("\n")
        run.until(lambda: not run.frame.warning)

    run.until(lambda: "No such file" in run.frame.warning)
    tell("Reading()")
    run.until(lambda: not run.frame.warning)
    tell("Reading(twist=[float('nan')] * 6)")
    run.until(lambda: run.errors)
    assert "twist must be 6 finite numbers" in run.errors[0].text
    assert "own.py:13" in run.frame.warning
    mend()
    tell("os.kill(os.getpid(), signal.SIGKILL)")
    run.until(lambda: "its process ended" in run.frame.warning)
    mend()
    tell("Reading(twist=[0.1, 0, 0, 0, 0, 0])")
    run.until(lambda: run.frame.driver)
    tell("time.sleep(1000)")
    run.until(lambda: "stuck at own.py:13" in run.frame.warning)
    stopped = run.target
    assert run.run(0.3).driver is None and (run.target == stopped).all() and len(run.errors) == 2
    process = psutil.Process(int((tmp_path / "orders.pid").read_text()))
    run.session.deciders.person.close()
    run.until(lambda: gone(process))


def test_an_entry_point_adds_one(bench, tell, tmp_path, monkeypatch):
    (info := tmp_path / "glove-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: glove\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[motrix_workbench.devices]\nglove = own:Told\n")
    monkeypatch.syspath_prepend(tmp_path)
    tell("Reading(opening=0)")
    run = bench(device=["glove,orders=orders"])
    run.until(lambda: run.frame.arms[0].grip < 0.1)


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ("spacemous", "choose from: spacemouse"),
        ("missing.py:Name", "no such file"),
        ("own.py", "own.py:Name"),
        ("spacemouse,arm=left", "a number from 1"),
    ],
)
def test_a_wrong_name_is_refused_at_the_start(bench, spec, words):
    with pytest.raises(InputError, match=words):
        bench(device=[spec])
