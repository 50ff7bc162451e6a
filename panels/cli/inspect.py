"""`inspect`: what the workbench makes of a robot file."""

import json as json_format
from collections.abc import Iterable
from typing import Annotated, Any

from rich.console import Console
from rich.table import Table
from tyro.conf import arg

from motrix_workbench.panels.cli.options import (
    Arguments,
    Fingers,
    Mount,
    Packages,
    RunOptions,
    SceneFile,
    Tools,
)
from motrix_workbench.panels.cli.output import results_only
from motrix_workbench.panels.terminal.text import printable

Report = dict[str, Any]


def inspect(
    robot: Annotated[str, arg(metavar="ROBOT")],
    /,
    ee: Tools = [],  # noqa: B006
    package: Packages = [],  # noqa: B006
    xacro: Arguments = [],  # noqa: B006
    mount: Mount = None,
    scene: SceneFile = None,
    finger: Fingers = [],  # noqa: B006
    json: bool = False,
    check_jacobian: Annotated[str | None, arg(metavar="file.py:function")] = None,
) -> None:
    """Print a robot's joints, limits, actuators, frames and repairs, and check its Jacobian.

    Args:
        robot: An MJCF, URDF or xacro file, or the name of a MuJoCo Menagerie model.
        ee: The tool's site or link. Repeat it for several arms.
        package: The folder of a ROS package that the file names. May repeat.
        xacro: An argument of a xacro file. May repeat.
        mount: A gripper or tool to put on the flange, or on that site or link.
        scene: A model file or a bare mesh to stand around the robot, or shelf for our own.
        finger: A joint of a gripper that was not found. May repeat.
        json: Print one JSON object instead of tables.
        check_jacobian: Check your own function from joint positions to the (6, n) Jacobian.
    """
    from motrix_workbench import plugins
    from motrix_workbench.diagnostics.robot_report import robot_report
    from motrix_workbench.envs.factory import load_described

    run = RunOptions(
        robot=robot, ee=ee, packages=package, xacro=xacro, mount=mount, scene=scene, fingers=finger
    )
    with results_only():
        function = plugins.resolve("function", check_jacobian, {}) if check_jacobian else None
        model = load_described(run.describe(), need_arm=function is not None)
        report = robot_report(model, function)
    if json:
        print(json_format.dumps(report, indent=2, allow_nan=False))
    else:
        _show(report)
    if not all(arm["jacobian_passed"] for arm in report["arms"]):
        raise SystemExit(1)


def _show(report: Report) -> None:
    # Names and paths are the user's text, never markup.
    console = Console(markup=False, emoji=False, highlight=False)

    def section(title: str, *tables: Table) -> None:
        console.print()
        console.print(printable(title), style="bold cyan")
        console.print(*tables)

    console.print(printable(report["path"]), style="bold", soft_wrap=True)
    for arm in report["arms"]:
        gripper = arm["gripper"]
        facts = {
            "tool": f"{_numbers(arm['tool_offset'][:3])} m in {arm['tool_link']}",
            "starts at": f"{_numbers(arm['start_pos'])} m; reach about {arm['reach']:.2f} m",
            "gripper": f"opens {1000 * gripper['width']:.0f} mm" if gripper else "none",
            "singular values": _numbers(arm["singular_values"]),
            "Jacobian": arm["jacobian_verdict"]
            + ("" if (error := arm["jacobian_error"]) is None else f" (off by {error:.1e})"),
        }
        joints = [joint for joint in report["joints"] if joint["arm"] == arm["ee"]]
        section(f"Arm to {arm['ee']}", _joint_table(joints), _pairs([("", ""), *facts.items()]))
    if others := report["other_joints"] if report["arms"] else report["joints"]:
        section("Other joints" if report["arms"] else "Joints", _joint_table(others))
    if report["actuators"]:
        section("Actuators of --controller native", _actuator_table(report["actuators"]))
    frames = {"limb ends": ", ".join(report["candidates"]), "all": ", ".join(report["frames"])}
    title = "Frames for --ee" if report["arms"] else "No tool is clear; choose one with --ee"
    section(title, _pairs(frames.items()))
    section("Repairs", _pairs([("-", line) for line in report["repairs"]] or [("none", "")]))


def _joint_table(joints: list[Report]) -> Table:
    table = Table(box=None, header_style="dim", padding=(0, 0, 0, 2))
    table.add_column("joint", overflow="fold")
    table.add_column("unit")
    keys = ("lower", "upper", "start", "speed_limit", "force_limit", "friction", "damping")
    for key in keys:
        table.add_column(key.removesuffix("_limit"), justify="right", no_wrap=True)
    table.add_column("actuator", no_wrap=True)
    for joint in joints:
        cells = (_cell(joint[key]) for key in keys)
        unit = "m" if joint["type"] == "slider" else "rad"
        table.add_row(printable(joint["name"]), unit, *cells, joint["actuator"] or "passive")
    return table


def _actuator_table(actuators: list[Report]) -> Table:
    table = Table(box=None, header_style="dim", padding=(0, 0, 0, 2))
    table.add_column("actuator", overflow="fold")
    for title in ("lower", "upper", "kp", "kv"):
        table.add_column(title, justify="right", no_wrap=True)
    table.add_column("moves", overflow="fold")
    for each in actuators:
        cells = map(_cell, (*each["ctrl_range"], each["kp"], each["kv"]))
        table.add_row(printable(each["name"]), *cells, printable(", ".join(each["joints"])))
    return table


def _cell(value: float | None) -> str:
    return "-" if value is None else f"{round(value, 3) + 0:.4g}"


def _pairs(rows: Iterable[tuple[str, str]]) -> Table:
    table = Table(box=None, show_header=False, padding=(0, 0, 0, 2))
    table.add_column(style="dim", no_wrap=True)
    table.add_column(overflow="fold")
    for label, text in rows:
        table.add_row(label, printable(text))
    return table


def _numbers(values: Iterable[float]) -> str:
    return "  ".join(f"{round(value, 3) + 0:.3f}" for value in values)
