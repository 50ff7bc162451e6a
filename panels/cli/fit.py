"""`motrix-workbench fit`"""

import math
from dataclasses import asdict
from json import dumps
from pathlib import Path
from typing import Annotated

from tyro.conf import Positional, arg

from motrix_workbench.diagnostics.fitting import words
from motrix_workbench.diagnostics.fitting.fit import Fit
from motrix_workbench.diagnostics.fitting.fit import fit as fit_logs
from motrix_workbench.envs.factory import load_described
from motrix_workbench.errors import InputError
from motrix_workbench.panels.cli.compare import ModelOptions
from motrix_workbench.panels.cli.log_options import LogOptions
from motrix_workbench.panels.cli.options import RunOptions
from motrix_workbench.panels.cli.output import print_table, progress_bar, results_only
from motrix_workbench.panels.terminal.text import printable
from motrix_workbench.recording.logs import read_log


def fit(
    logs: Annotated[Positional[tuple[Path, ...]], arg(metavar="LOG")],
    out: Annotated[Path, arg(metavar="FITTED.xml")],
    model: ModelOptions,
    reading: LogOptions,
    payload: bool = False,
    overwrite: bool = False,
    json: bool = False,
) -> int:
    """Find the delay, servo gains, damping, friction and rotor inertia from a real arm's logs.

    Args:
        logs: CSV files, ROS 1 or ROS 2 bags, LeRobot datasets, or our own recordings.
        out: The MJCF file to write. The status is 1 if it would be no better, and is not written.
        payload: Also find a mass that the tool carried.
        overwrite: Replace that file if it exists.
        json: Print one JSON object, in SI units, instead of tables.
    """

    if not logs:
        raise InputError("give at least one log")
    if out.is_dir() or out.suffix.lower() not in (".xml", ".mjcf"):
        raise InputError(f"--out must name an MJCF file, such as fitted.xml, not {out}")
    if out.exists() and not overwrite:
        raise InputError(f"{out} exists; give another name, or --overwrite")
    if model.config:
        raise InputError("a fit starts from the robot's file, so it takes no --config")
    description = RunOptions(**vars(model)).describe()
    with results_only(), progress_bar() as bar:
        task = bar.add_task("Fitting", total=1)
        robot = load_described(description)
        read = [read_log(path, robot, reading.hints()) for path in logs]
        found = fit_logs(description, read, out, payload, lambda x: bar.update(task, completed=x))
    notes = list(dict.fromkeys(note for log in read for note in log.notes))
    if json:
        print(dumps(_report(found) | {"notes": notes}, indent=2, allow_nan=False))
    else:
        _show(found, notes)
    return 0 if found.out else 1


def _report(found: Fit) -> dict[str, object]:
    errors = zip(found.estimate.joints, found.before, found.after, strict=True)
    return {
        "out": found.out and str(found.out),
        "fitted_seconds": found.fitted_seconds,
        "held_out_seconds": found.held_out_seconds,
        "held_out_rms": {
            joint: {"before": _finite(before), "after": _finite(after)}
            for joint, before, after in errors
        },
        "values": [asdict(value) for value in found.estimate.values],
        "firm_friction": found.estimate.firm_friction,
        "summary": [*words.findings(found), words.outcome(found)],
    }


def _finite(error: float) -> float | None:
    return error if math.isfinite(error) else None


def _show(found: Fit, notes: list[str]) -> None:
    print_table(words.HEADINGS, words.rows(found))
    print()
    errors = zip(found.estimate.joints, found.before, found.after, strict=True)
    print_table(
        ("RMS error where it was not fitted", "unit", "file", "fitted"),
        [
            (joint, "mm" if joint in found.sliders else "mrad", f"{1e3 * a:.2f}", f"{1e3 * b:.2f}")
            for joint, a, b in errors
        ],
    )
    lines = [*notes, *words.findings(found)]
    print("", *(f"- {printable(line)}" for line in lines), "", sep="\n")
    print(printable(words.outcome(found)))
