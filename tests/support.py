"""Robots and motions that several test files use."""

import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil

from motrix_workbench import assets
from motrix_workbench.controllers import rotations
from motrix_workbench.description import RunDescription
from motrix_workbench.loop import commands as c
from motrix_workbench.panels.cli.assembly import open_session

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples"

SIX_JOINTS = """
<mujoco>
  <compiler angle="radian"/>
  <default>
    <joint damping="0.3" armature="0.1" range="-3.1 3.1"/>
    <geom type="capsule" size="0.04" contype="0" conaffinity="0"/>
    <position kp="500" kv="30" forcerange="-80 80"/>
  </default>
  <worldbody>
    <body name="base" {base}>
      <geom fromto="0 0 0.05 0 0 0.2"/>
      <body name="a" pos="0 0 0.3"><joint name="j1" axis="0 0 1"/><geom fromto="0 0 -0.1 0 0 0"/>
        <body name="b"><joint name="j2" axis="0 1 0"/><geom fromto="0 0 0 0 0 0.4"/>
          <body name="c" pos="0 0 0.4"><joint name="j3" axis="0 1 0"/>
            <geom fromto="0 0 0 0 0 0.2"/>
            <body name="d" pos="0 0 0.2"><joint name="j4" axis="0 0 1"/>
              <geom fromto="0 0 0 0 0 0.15" size="0.03"/>
              <body name="e" pos="0 0 0.15"><joint name="j5" axis="0 1 0"/>
                <geom fromto="0 0 0 0 0 0.05" size="0.03"/>
                <body name="f" pos="0 0 0.08"><joint name="j6" axis="0 0 1"/>
                  <inertial pos="0.1 0 0.02" mass="0.5" diaginertia="1e-3 1e-3 1e-3"/>
                  <body name="plate" pos="0.02 0 0.01" euler="0.1 0 0.4">
                    <geom type="sphere" size="0.02"/>
                    <site name="tip" {tool}/>
                  </body>
                </body>
              </body>
            </body>
          </body>
        </body>
      </body>
    </body>
  </worldbody>
  <actuator>
    <position joint="j1"/><position joint="j2"/><position joint="j3"/>
    <position joint="j4"/><position joint="j5"/><position joint="j6"/>
  </actuator>
  <keyframe><key name="home" qpos="{home}"/></keyframe>
</mujoco>
"""
HANGS = """
class Hangs:
    def __init__(self, env): pass
    def reset(self, env_ids): pass
    def act(self, obs):
        while True: pass
"""


def six_joints(
    folder,
    base='pos="0.3 -0.2 0.1" euler="0.2 -0.1 0.7"',
    tool='pos="0.03 -0.05 0.12" euler="0.5 0.2 -0.3"',
    home="0 0.4 1.4 0 1.2 0",
):
    """Arguments for `make`. By default the base is shifted and turned, and so is the tool."""
    path = folder / "six.xml"
    path.write_text(SIX_JOINTS.format(base=base, tool=tool, home=home))
    return {"robot": str(path), "ee": ["tip"]}


def our_arm(folder, *changes):
    """Our arm's file with some of its text replaced."""
    text = assets.ROBOT.read_text()
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    (path := folder / "changed.xml").write_text(text)
    return {"robot": str(path), "ee": ["tool"]}


def two_arms(folder, apart=1.2):
    """Two of our arm side by side, both at its home."""
    home = re.search(r'<key name="home" qpos="(.*?)"', assets.ROBOT.read_text())[1]
    (path := folder / "two.xml").write_text(f"""<mujoco>
      <asset><model name="arm" file="{assets.ROBOT}"/></asset>
      <worldbody>
        <body pos="0 {apart / 2} 0"><attach model="arm" body="base" prefix="left/"/></body>
        <body pos="0 {-apart / 2} 0"><attach model="arm" body="base" prefix="right/"/></body>
      </worldbody>
      <keyframe><key name="home" qpos="{home} {home}"/></keyframe>
    </mujoco>""")
    return {"robot": str(path), "ee": ["left/tool", "right/tool"]}


def drive(env, twist=(), seconds=1.0):
    """Hold one action, and return each term's values over time in the first env."""
    actions = np.zeros((env.num_envs, *env.action_space.shape))
    actions[:, : len(twist)] = twist
    rows = []
    for _ in range(round(seconds / env.ctrl_dt)):
        obs = env.step(actions).obs
        rows.append(obs.controller | obs.privileged | {"limit": env.arms[0].status.limit})
    return {name: np.array([row[name][0] for row in rows]) for name in rows[0]}


def angle_between(a, b):
    return np.linalg.norm(
        rotations.to_rotvec(rotations.multiply(a, rotations.conjugate(b))), axis=-1
    )


def described(**fields):
    """With the command line's default env."""
    env = "" if "replay" in fields else "sandbox" if "robot" in fields else "reach"
    return RunDescription(**{"env": env} | fields)


class Bench:
    """A real session, ticked by hand, with a clock for the input devices that follows the ticks."""

    def __init__(self, local_pads=list, **options):
        self.session = open_session(described(**options), local_pads)
        self.env, self.events, self.wall = self.session.env, [], 0.0
        self.session.deciders.person.clock = lambda: self.wall
        self.frame = self._kept(self.session.frame())

    def run(self, seconds=0.02, *repeated):
        for _ in range(round(seconds / 0.02)):
            for command in repeated:
                self.session.handle(command)
            self.wall += 0.02
            self.frame = self._kept(self.session.tick() or self.frame)
        return self.frame

    def send(self, *commands):
        for command in commands:
            self.session.handle(command)
        return self.run()

    def until(self, condition, seconds=60):
        """For what happens on another thread or in another process."""

        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline, self.events
            self.run()
            time.sleep(0.01)

    def switch(self, decider):
        self.send(c.SetDecider(decider))
        self.until(lambda: self.frame.decider == decider)

    def drag(self, pos, quat=None, seconds=1.5, source="tab"):
        quat = tuple(self.frame.arms[0].target_pose[3:] if quat is None else quat)
        self.send(c.Drag(source, tuple(map(float, pos)), quat, held=False))
        return self.run(seconds)

    def value(self, signal):
        return self.frame.values[[s.name for s in self.session.layout.signals].index(signal)]

    @property
    def tool(self):
        return self.frame.arms[0].tool_pose[:3]

    @property
    def target(self):
        return self.frame.arms[0].target_pose[:3]

    @property
    def errors(self):
        return [event for event in self.events if event.kind == "error"]

    def grasp_and_lift(self, height=0.15):
        """What a person does with the gizmo in `lift`."""
        truth = self.env.state.obs.privileged
        cube, down = truth["object_pos"][0], self.env.arms[0].home.ee_quat_xyzw[0]
        yaw = rotations.to_rotvec(
            self.env.sim.dof_pos[0, self.env.scene.free_bodies["cube"].pos_index][3:]
        )[2]
        quat = rotations.integrate(
            down, np.array([0, 0, (yaw + np.pi / 4) % (np.pi / 2) - np.pi / 4])
        )
        self.drag(cube + np.array([0, 0, 0.1]), quat, 1.0)
        self.drag(cube, quat, 0.8)
        self.send(c.Grip("tab", 0.0))
        self.run(0.6)
        self.drag(cube + np.array([0, 0, height]), quat, 0.8)

    def holds_cube(self):
        truth = self.env.state.obs.privileged
        return (
            np.linalg.norm(truth["object_pos"] - truth["ee_pos"]) < 0.025
            and truth["object_pos"][0, 2] > 0.04
        )

    def _kept(self, frame):
        if frame is not getattr(self, "frame", None):
            self.events += frame.events
        return frame


COMMAND = str(Path(sys.executable).with_name("motrix-workbench"))


def command_line(*arguments):
    return subprocess.run(
        [COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=120
    )


def gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
