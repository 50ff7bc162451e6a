"""Measures the workbench beside its peers, and prints the tables of docs/benchmarks.md.

uv run --group bench --extra hdf5 benchmarks/run.py --robot panda.xml:hand
"""

from pathlib import Path
from typing import Annotated

import devices
import laws
import live
import long_logs
import rendering
import stepping
import switching
import tyro
from harness import HERE, Robot

from motrix_workbench import assets

PARTS = {
    part.__name__: part
    for part in (
        *(laws.speed, laws.tracking, stepping.env_step, stepping.memory, stepping.tick),
        *(stepping.sweep, stepping.recordings),
        rendering.cameras,
        *(devices.handover, devices.device_latency),
        *(live.latency, live.lateness, live.traffic, live.start_up),
        *(switching.switches, switching.hangs),
        long_logs.long_logs,
    )
}


def main(
    parts: tyro.conf.Positional[tuple[str, ...]] = tuple(PARTS),
    robot: Annotated[tuple[str, ...], tyro.conf.UseAppendAction] = (),
) -> None:
    """Args:
    robot: FILE:TOOL, beside our arm and a 6-joint URDF.
    """
    given = [Robot(Path(file), tool) for file, _, tool in (r.rpartition(":") for r in robot)]
    robots = [Robot(assets.ROBOT, "tool"), *given, Robot(HERE / "six_joints.urdf", "wrist3")]
    for name in parts:
        print(f"\n## {name}\n")
        PARTS[name](robots)


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
