"""`motrix-workbench compare`"""

import time
from dataclasses import asdict, dataclass, field
from json import dumps
from pathlib import Path
from typing import Annotated

from tyro.conf import Positional, arg

from motrix_workbench.description import RunDescription
from motrix_workbench.errors import InputError
from motrix_workbench.panels.cli import options
from motrix_workbench.panels.cli.launch import start
from motrix_workbench.panels.cli.log_options import LogOptions
from motrix_workbench.panels.cli.view import show


@dataclass(kw_only=True)
class ModelOptions:
    robot: Annotated[str | None, arg(metavar="FILE")] = None
    """The real arm's model: MJCF, URDF, xacro or a Menagerie name. The default is our own arm."""
    ee: options.Tools = field(default_factory=list)
    """The tool's site or link. Repeat it for several arms."""
    packages: options.Packages = field(default_factory=list)
    """Where a URDF's package:// is."""
    xacro: options.Arguments = field(default_factory=list)
    """An argument of a xacro file. May repeat."""
    mount: options.Mount = None
    """A gripper or tool to put on the flange, or on that site or link."""
    scene: options.SceneFile = None
    """A model file or a bare mesh to stand around the robot."""
    fingers: options.Fingers = field(default_factory=list)
    """A joint of a gripper that was not found. May repeat."""
    config: options.Presets = field(default_factory=list)
    """A preset, such as of plant settings that were fitted by hand."""


def compare(
    log: Positional[Path],
    model: ModelOptions,
    reading: LogOptions,
    panels: options.PanelOptions,
    json: bool = False,
) -> None:
    """Simulate the commands in a real arm's log, and lay the measured arm over that as a ghost.

    Args:
        log: A CSV file, a ROS 1 or ROS 2 bag, a LeRobot dataset, or one of our recordings.
        json: Print the errors, in rad and m, and open no panel.
    """
    run = options.RunOptions(env="sandbox", **vars(model)).describe(
        log=log, log_hints=reading.hints(), check_jacobian=panels.check_jacobian
    )
    if json:
        print(dumps(_errors(log, run), indent=2))
    else:
        show(start(run), panels)


def _errors(path: Path, run: RunDescription) -> dict[str, object]:
    from motrix_workbench.diagnostics.comparison import Comparison
    from motrix_workbench.diagnostics.views import overall
    from motrix_workbench.panels.cli.episodes import open_settings
    from motrix_workbench.panels.cli.output import progress_bar, results_only
    from motrix_workbench.recording.logs import read_log

    with results_only(), progress_bar() as bar:
        env, _ = open_settings(run)
        log = read_log(path, env.scene.robot, run.log_hints)
        if not log.commanded.any():
            raise InputError(
                f"{path} has no commands, so there is nothing to simulate. Name them with "
                f"--command or --command-topic, or play it without --json. {' '.join(log.notes)}"
            )
        comparison, task = Comparison(env, log), bar.add_task("Simulating", total=1)
        while comparison.advance(until=time.perf_counter() + 0.1):
            bar.update(task, completed=comparison.progress)
    misses = comparison.misses()
    return {
        "seconds": float(log.time[-1]),
        "samples": len(log.time),
        "rms": overall(misses),
        "errors": [asdict(miss) for miss in misses],
        "notes": log.notes,
    }
