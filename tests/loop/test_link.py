"""Switching, reloading, hangs and deaths, with the loop in its real process."""

import os
import time
from contextlib import ExitStack, closing
from pathlib import Path

import psutil
import pytest
from mcap.reader import make_reader
from support import described, gone

from motrix_workbench import assets
from motrix_workbench.loop import commands as c
from motrix_workbench.loop.offers import OUR_ARM
from motrix_workbench.panels.cli.launch import start
from motrix_workbench.recording.reader import Recording

MACROS = """<robot name="r" xmlns:xacro="http://www.ros.org/wiki/xacro">
<xacro:property name="a" value="1"/><link name="a"/><joint name="j"/></robot>"""

USERS = """\
import ctypes, os, time
import numpy as np
from motrix_workbench.envs import IkTerm, reward
from motrix_workbench.envs.tasks import TASKS

class Spins:
    def reset(self, env_ids): pass
    def act(self, obs):
        while True: pass  # spins

class Sleeps(Spins):
    def act(self, obs):
        time.sleep(1000)  # sleeps

class Reads(Spins):
    def act(self, obs):
        while True:
            try: os.read(os.pipe()[0], 1)  # reads
            except Exception: pass

class Builds(Spins):
    def __init__(self):
        while True: pass  # builds

class Keeps(Spins):
    def act(self, obs):
        mutex, lock = ctypes.create_string_buffer(64), ctypes.PyDLL(None).pthread_mutex_lock
        lock(mutex), lock(mutex)  # keeps

class Crashes(Spins):
    steps = 0
    def act(self, obs):
        self.steps += 1
        if self.steps < 25: return np.zeros((1, 7))
        ctypes.string_at(0)  # crashes

class Law(IkTerm):
    def process(self, actions):
        time.sleep(1000)  # law

class Job(TASKS["reach"]):
    @reward(1.0)
    def slow(self, obs):
        if os.path.exists("hang"):
            time.sleep(1000)  # job
        return np.zeros(len(obs["ee_pos"]))

def jacobian(joint_pos):
    time.sleep(1000)  # jacobian
"""


def line(mark):
    return f"mine.py:{USERS[: USERS.index(f'# {mark}')].count(chr(10)) + 1}"


def until(condition, seconds=40):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def told(link, text):
    return any(text in event.text for event in link.events_since(0)[0])


def next_run(link, action):
    before = link.latest.run
    action()
    until(lambda: link.latest.run > before)


def teleop_works(link):
    pose = link.frame.arms[0].target_pose
    goal = (float(pose[0]), float(pose[1]) + 0.02, float(pose[2]))
    link.send(c.Drag("tab", goal, tuple(map(float, pose[3:])), held=True))
    until(lambda: abs(link.frame.arms[0].tool_pose[1] - goal[1]) < 0.003)
    link.send(c.Leave("tab"))


@pytest.fixture
def linked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(USERS)
    with ExitStack() as stack:

        def open_link(**fields):
            link = stack.enter_context(closing(start(described(**fields))))
            link.ready()
            return link

        yield open_link


def test_a_switch_keeps_the_settings_and_the_recording_goes_on(linked):
    Path("copy.xml").write_text(assets.ROBOT.read_text())
    link = linked(record=Path("demos.mcap"), tool_offset=(0, 0, 0.01))
    for command in (c.Set("ik.gain", 7.0), c.SetController("osc"), c.SetDecider("hold")):
        link.send(command)
    link.send(c.SavePose("up", "0.4 0 0.5"))
    link.send(c.Watch("page", frozenset({"jacobian"})))
    until(lambda: link.frame.views.jacobian and "copy.xml" in link.offers.robots)
    old, left_at = psutil.Process(link.current.process.pid), link.frame.time

    next_run(link, lambda: link.send(c.Open("lift", "copy.xml")))
    until(lambda: link.frame.recording == "demos.2.mcap" and gone(old))
    assert (link.layout.env, link.layout.robot) == ("lift", "copy.xml")
    assert (link.frame.controller, link.frame.decider) == ("osc", "hold")
    assert link.settings["ik.gain"] == 7 and link.settings["tool.offset.z"] == 0
    assert link.frame.views.jacobian and link.opening is None
    assert Recording(Path("demos.mcap")).whole and Recording(Path("demos.mcap")).seconds > left_at

    next_run(link, lambda: link.send(c.Open(robot=OUR_ARM)))
    until(lambda: link.frame.recording == "demos.3.mcap")
    assert link.layout.env == "lift" and link.settings["tool.offset.z"] == 0.01
    assert link.frame.poses == {"up": "0.4 0 0.5"}


def test_a_tab_opens_no_code_that_was_not_named(linked, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside") / "arm.xml"
    for path in (outside, Path("turns.xml")):
        path.write_text(assets.ROBOT.read_text())
    Path("macros.urdf").write_text(MACROS)
    Path("pom.xml").write_text("<project/>")
    link = linked()
    until(lambda: "turns.xml" in link.offers.robots)
    assert link.offers.robots == (OUR_ARM, "turns.xml")
    for name in ("mine.py:Job", "motrixlab:mine.py:Job"):
        link.send(c.Open(env=name))
        assert told(link, f"unknown task {name!r}")
    for name in ("macros.urdf", str(outside), os.path.relpath(outside)):
        link.send(c.Open(robot=name))
        assert told(link, f"unknown robot {name!r}")
    Path("turns.xml").write_text(MACROS)
    link.send(c.Open(robot="turns.xml"))
    until(lambda: told(link, "turns.xml did not open") or told(link, "unknown robot 'turns.xml'"))
    assert link.latest.run == 1 and link.opening is None


def test_saved_files_reload_and_a_broken_one_leaves_the_run(linked):
    Path("arm.xml").write_text('<mujoco><include file="part.xml"/></mujoco>')
    Path("part.xml").write_text(assets.ROBOT.read_text())
    Path("helper.py").write_text("NAME = 'first'")
    Path("job.py").write_text("import helper\n" + USERS)
    link = linked(env="job.py:Job", robot="arm.xml")

    Path("helper.py").write_text("while True: pass")
    until(lambda: "helper.py:1" in (link.opening or ""))
    Path("helper.py").write_text("1 / 0")
    until(lambda: told(link, "ZeroDivisionError"))
    assert "helper.py" in link.events_since(0)[0][-1].detail
    teleop_works(link)
    assert link.latest.run == 1
    next_run(link, lambda: Path("helper.py").write_text("NAME = 'mended'"))

    renamed = assets.ROBOT.read_text().replace('"joint1"', '"waist"')
    next_run(link, lambda: Path("part.xml").write_text(renamed))
    assert link.layout.arms[0].joints[0] == "waist"


def test_a_hang_is_named_and_the_run_goes_on(linked):
    deciders = ["teleop", *(f"mine.py:{name}" for name in ("Spins", "Sleeps", "Reads", "Builds"))]
    Path("path.csv").write_text("time,x,y,z\n100,0.4,0,0.3")
    link = linked(
        env="mine.py:Job",
        decider=[*deciders, "path.csv"],
        controller=["ik", "mine.py:Law"],
        check_jacobian="mine.py:jacobian",
    )
    for mark in ("spins", "sleeps", "reads"):
        link.send(c.SetDecider(f"mine.py:{mark.title()}"))
        until(lambda mark=mark: line(mark) in link.frame.reason.text and told(link, line(mark)))
        until(lambda: link.frame.decider == "hold")
    teleop_works(link)

    link.send(c.SetDecider("mine.py:Builds"))
    until(lambda: line("builds") in link.frame.warning)
    link.send(c.SetDecider("teleop"))
    link.send(c.SetController("mine.py:Law"))
    until(lambda: told(link, line("law")) and link.frame.controller == "ik")

    link.send(c.Watch("test", frozenset({"check"})))
    until(lambda: told(link, line("jacobian")))
    teleop_works(link)

    link.send(c.Record(True))
    link.send(c.SetDecider("path.csv"))
    until(lambda: link.frame.decider == "path.csv")
    Path("hang").touch()
    until(lambda: line("job") in link.frame.warning and link.frame.decider == "hold")
    teleop_works(link)
    assert link.latest.run == 1 and link.frame.timeline[0] == 0 and not link.frame.recording


@pytest.mark.skipif(not psutil.LINUX, reason="calls the C library")
def test_a_crash_or_a_hang_in_compiled_code_is_named_and_can_be_restarted(linked):
    link = linked(decider=["teleop", "mine.py:Crashes", "mine.py:Keeps"], record=Path("a.mcap"))
    link.send(c.Set("ik.gain", 7.0))
    until(lambda: link.frame.time > 1)
    link.send(c.SetDecider("mine.py:Crashes"))
    until(lambda: link.frame.reason.cause == "ended")
    assert f"crashed at {line('crashes')}" in link.frame.reason.text and not link.closed.is_set()
    recording = Recording(Path("a.mcap"))
    assert recording.whole and recording.seconds == pytest.approx(link.frame.time, abs=0.5)
    with Path("a.mcap").open("rb") as file:
        assert len(list(make_reader(file, validate_crcs=True).iter_messages())) > recording.steps

    next_run(link, lambda: link.send(c.Restart()))
    until(lambda: link.frame.recording == "a.2.mcap")
    assert link.settings["ik.gain"] == 7 and link.error is None and link.frame.paused
    link.send(c.SetDecider("mine.py:Keeps"))
    until(lambda: link.frame.decider == "mine.py:Keeps")
    link.send(c.Pause(False))
    until(lambda: line("keeps") in link.frame.reason.text)
    stuck = psutil.Process(link.current.process.pid)
    next_run(link, lambda: link.send(c.Restart()))
    until(lambda: gone(stuck) and link.frame.paused and told(link, "had reached a.2.mcap"))
