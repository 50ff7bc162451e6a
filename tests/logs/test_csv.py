"""CSV logs, as people save them."""

import numpy as np
import pytest
from logs.motion import JOINTS, write_csv

from motrix_workbench.errors import InputError
from motrix_workbench.log_hints import LogHints
from motrix_workbench.recording.logs import read_log
from motrix_workbench.robots.load import load_robot


@pytest.mark.parametrize(
    ("time", "per_second", "measured", "command", "per_rad", "hints"),
    [
        ("t", 1, "{name}", "{name}_cmd", 1, {}),
        ("Time (ms)", 1e3, "{Name} [deg]", "{Name} target [deg]", 180 / np.pi, {}),
        ("timestamp", 1e3, "ur_{name}_joint", "desired/ur_{name}_joint", 180 / np.pi, {}),
        ("stamp_us", 1e6, "actual_q_{zero}", "target_q_{zero}", 1, {}),
        ("millis", 1e3, "J{one}", "cmdJ{one}", 1, {}),
        ("%time", 1e9, "field.position{zero}", "command[{zero}]", 1, {}),
        ("t", 1, "{name}.pos", "action.{name}.pos", 180 / np.pi, {"units": "deg"}),
        (
            "Zeit",
            1,
            "ist {letter}",
            "soll {letter}",
            1,
            {
                "time": "Zeit",
                "joint": {f"ist {x}": name for x, name in zip("abcdef", JOINTS, strict=True)},
                "command": {f"soll {x}": name for x, name in zip("abcdef", JOINTS, strict=True)},
            },
        ),
    ],
)
def test_names_order_and_units(
    scene, motion, tmp_path, time, per_second, measured, command, per_rad, hints
):
    times, positions, commands = motion
    columns = {}
    for i, name in reversed(list(enumerate(JOINTS))):
        parts = {"name": name, "Name": name.title(), "zero": i, "one": i + 1, "letter": "abcdef"[i]}
        columns[command.format(**parts)] = commands[:, i] * per_rad
        columns[f"{name}_velocity"] = 7 + times
        columns[measured.format(**parts)] = positions[:, i] * per_rad
    columns[time] = (times + 1.7e9 * ("stamp" in time)) * per_second
    log = read_log(write_csv(tmp_path / "a.csv", columns, ";"), scene.robot, LogHints(**hints))
    assert log.joints == JOINTS
    np.testing.assert_allclose(log.time, times, atol=1e-6)
    np.testing.assert_allclose(log.position, positions, atol=1e-6)
    np.testing.assert_allclose(log.command, commands, atol=1e-6)


def test_blanks_dates_repeats_and_a_cut_last_line(scene, tmp_path):
    (path := tmp_path / "a.csv").write_text(
        "Run 7\n\n# time,lift,pan,pan_command\n"
        "2026-03-01 10:00:00.00,0.5,0.1,\n"
        "2026-03-01 10:00:00.02,,0.9,0.3\n"
        "2026-03-01 10:00:00.02,,0.2,0.3\n"
        "2026-03-01T10:00:00.06Z,0.8,N/A,\n"
        "2026-03-01 10:00:00.08,0."
    )
    log = read_log(path, scene.robot, LogHints(joint={"lift": "-lift"}))
    np.testing.assert_allclose(log.time, [0, 0.02, 0.06], atol=1e-6)
    np.testing.assert_allclose(log.position, [[0.1, -0.5], [0.2, np.nan], [np.nan, -0.8]])
    np.testing.assert_allclose(log.filled[1], [0.2, -0.6], atol=1e-5)
    np.testing.assert_allclose(log.command_at(log.time)[:, 0], [0.1, 0.3, 0.3])


def test_counting_from_zero_does_not_shift_joints_that_count_from_one(tmp_path):
    robot = load_robot(None, [])
    columns = {"time": np.array([0, 0.1])} | {f"joint_{i}": np.full(2, -i / 10) for i in range(7)}
    log = read_log(write_csv(tmp_path / "a.csv", columns), robot, LogHints(units="rad"))
    np.testing.assert_allclose(log.position[0], -np.arange(7) / 10)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0,1\n1,2", "--time COLUMN"),
        ("time,a,b\n0,1,2\n.1,1,2", "'a', 'b'.*pan, lift.*--joint NAME=JOINT"),
        ("time,q1,q2\n0,1,2\n.1,1,2", "do not number.*--joint"),
        ("time,left_pan,right_pan\n0,1,2\n.1,1,2", "both 'left_pan' and 'right_pan'"),
        ("time,pan\n0,1\n1,1\n2,1", "--time-unit"),
        ("time,pan.pos\n0,40\n.1,50", "--units deg or --units percent"),
        ("time,pan\n0,2048\n.1,2050", "runs from 2048 to 2050.*--units"),
        ("time,pan\n0,5\n.1,5.1", "--units rad or --units deg"),
        ("time,pan [ticks]\n0,1\n.1,1", "rad or deg, not ticks"),
        ("time,pan\n0,1\n.2,1\n.4,1\n0,1\n.2,1", "line 5 its time jumps"),
        ("time,pan\n0,1\n.1,high", "line 3, pan: 'high'"),
        ("time,pan\n0,1", "fewer than two"),
    ],
)
def test_what_is_unclear_names_its_cause_and_flag(scene, tmp_path, text, message):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(InputError, match=f"a.csv.*{message}"):
        read_log(tmp_path / "a.csv", scene.robot)
