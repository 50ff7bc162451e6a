"""LeRobot's export, and a checkpoint on the loop. Needs Python 3.12 and the lerobot extra.

uv run --python 3.12 --extra lerobot benchmarks/imitation.py export
uv run --python 3.12 --extra lerobot benchmarks/imitation.py driving --checkpoint FOLDER
"""

import os
import subprocess
import tempfile
from pathlib import Path

import tyro
from harness import COMMAND, row
from live import CAMERAS, FIRST_VIEW, lateness_of


def export(demos: int = 10) -> None:
    """So many demos and ten times as many, beside one, which is mostly the cost of starting."""
    row("demos", "CPU [s]", "beyond the first demo, for each [s]", "peak [MB]")
    with tempfile.TemporaryDirectory() as folder:
        for count in (1, demos, 10 * demos):
            file = Path(folder, f"{count}.mcap")
            _cost(
                "play", "--env", "lift", "--stop-at-success", "--episodes", count, "--record", file
            )
            flags = (
                "--format",
                "lerobot",
                "--fps",
                25,
                "--camera",
                "wrist",
                "--image-size",
                48,
                48,
            )
            seconds, peak = _cost("export", file, file.with_suffix(""), *flags)
            if count == 1:
                start = seconds
            each = f"{(seconds - start) / (count - 1):.2f}" if count > 1 else "-"
            row(count, f"{seconds:.1f}", each, f"{peak:.0f}")


def driving(checkpoint: Path) -> None:
    """Each tick's lateness in 60 s of lift under that checkpoint, with two cameras shown."""
    flags = ("--env", "lift", "--decider", f"lerobot:{checkpoint}", *CAMERAS)
    lateness_of({"a LeRobot policy, two cameras": (flags, FIRST_VIEW, ())})


def _cost(*arguments: object) -> tuple[float, float]:
    """CPU seconds, and peak MB on Linux."""
    process = subprocess.Popen([COMMAND, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e3


if __name__ == "__main__":
    tyro.extras.subcommand_cli_from_dict({"export": export, "driving": driving})
