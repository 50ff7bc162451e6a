"""Whatever a robot's file or a user's code says reaches the screen as text."""

import re

from terminal.user import started, use

# XML cannot hold ESC, but it can hold the one-byte form of ESC [, which terminals also obey.
ROBOT = """<mujoco><worldbody>
  <body name="arm[/base]" pos="0 0 0.3">
    <joint name="arm[/base]" axis="0 0 1" range="-170 170"/>
    <geom type="capsule" fromto="0 0 0 0 0 0.2" size="0.03"/>
    <body name="upper" pos="0 0 0.2">
      <joint name="q[i]&#x9b;2J" axis="0 1 0" range="-120 120"/>
      <geom type="capsule" fromto="0 0 0 0.3 0 0" size="0.03"/>
      <body name="fore" pos="0.3 0 0">
        <joint name="[@click=app.quit]" axis="0 1 0" range="-150 150"/>
        <geom type="capsule" fromto="0 0 0 0.3 0 0" size="0.03"/>
        <site name="tool" pos="0.3 0 0"/>
      </body>
    </body>
  </body>
</worldbody></mujoco>"""
DECIDER = """
class Broken:
    def __init__(self, env):
        pass

    def reset(self, env_ids):
        pass

    def act(self, obs):
        raise ValueError("bad[/b] \\x1b]0;title\\x07 name")
"""
CONTROLS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def test_markup_and_escape_bytes_stay_text(tmp_path):
    robot, decider = tmp_path / "[b]\x1b[31m.xml", tmp_path / "mine.py"
    robot.write_text(ROBOT)
    decider.write_text(DECIDER)

    async def script(user):
        async def sees(*texts):
            await user.sees(*texts)
            assert not CONTROLS.search(user.screen)

        names = ("arm[/base]", "q[i]2J", "[@click=app.quit]")
        await user.press("2")
        await sees("[b][31m.xml", *names)
        await user.clicks("[@click=app.quit]")
        await user.press("3")
        await sees("q[i]2J")
        await user.press("5")
        await sees("repaired", "Traceback", "in act", "ValueError: bad[/b] ]0;title name")
        await user.type("/privileged.joint_pos")
        await sees(*(f"joint_pos.{name}" for name in names))
        await user.press("enter", "escape")
        await sees("privileged.joint_pos [rad] arm[/base]")

    with started(robot=str(robot), ee=["tool"], decider=[f"{decider}:Broken"]) as link:
        use(link, script, size=(160, 50))
