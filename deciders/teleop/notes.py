"""Why a device does not drive, and what to do about it. "" is nothing to say."""

from collections.abc import Mapping

from motrix_workbench.deciders.teleop.bindings import CONTROL_NAMES
from motrix_workbench.deciders.teleop.channel import Channel
from motrix_workbench.deciders.teleop.drivers import Drivers
from motrix_workbench.deciders.teleop.following import joints_for
from motrix_workbench.envs import Env


def pad_note(channel: Channel, drivers: Drivers, bindings: Mapping[str, str]) -> str:
    if not channel.armed:
        return "Let go of all sticks and buttons to start"
    if not channel.reading.jogs:
        return ""
    if not drivers.heeds(channel):
        buttons = [CONTROL_NAMES[button] for button, does in bindings.items() if does == "takeover"]
        return f"Hold {buttons[0]} to take over" if buttons else "Switch to teleop to drive"
    other = drivers.obstacle(drivers.arm_of(channel), channel.source)
    return f"Waiting: {other} drives" if other else ""


def device_note(channel: Channel, drivers: Drivers, env: Env) -> str:
    reading, arm = channel.reading, drivers.arm_of(channel)
    if arm >= len(env.arms):
        return f"this robot has no arm {arm + 1}"
    if channel.hindrance:
        return channel.hindrance
    joints = env.arms[arm].spec.joints
    if reading.joints and not reading.pose and joints_for(joints, reading.joints) is None:
        return f"it gives no pose, and its joints are not this arm's: {', '.join(joints)}"
    if reading.leads and not drivers.engaged:
        return "disengaged; press 0 to engage"
    if not (reading.jogs or channel.moving):
        return ""
    if not drivers.heeds(channel):
        return "switch to teleop to drive"
    other = drivers.obstacle(arm, channel.source)
    return f"waiting while {other} drives" if other else ""
