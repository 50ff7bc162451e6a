"""`motrix-workbench bench`"""

import shlex
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import asdict, replace
from functools import partial
from importlib.metadata import version
from itertools import product
from json import dumps
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from rich.markup import escape
from rich.progress import Progress
from tyro.conf import UseAppendAction, arg

from motrix_workbench import files
from motrix_workbench.deciders.base import close
from motrix_workbench.deciders.evaluation import summarise
from motrix_workbench.deciders.sweeps import Point, Sweep, grid
from motrix_workbench.errors import InputError
from motrix_workbench.panels.assignments import setting_value, setting_words
from motrix_workbench.panels.cli.episodes import episode_steps, open_decider, open_settings
from motrix_workbench.panels.cli.options import RunOptions, pairs
from motrix_workbench.panels.cli.output import print_table, progress_bar, results_only
from motrix_workbench.panels.report.page import report_page
from motrix_workbench.panels.report.results import Failure, Result
from motrix_workbench.panels.terminal.text import printable
from motrix_workbench.settings import Value

Sweeps = Annotated[list[str], UseAppendAction, arg(metavar="NAME=A,B,C")]


def bench(
    run: RunOptions,
    episodes: int = 100,
    seconds: float | None = None,
    sweep: Sweeps = [],  # noqa: B006
    report: Annotated[Path | None, arg(metavar="FILE.html")] = None,
    overwrite: bool = False,
    json: bool = False,
) -> None:
    """Run every pairing of --decider and --controller on the same episodes.

    Args:
        seconds: Of each episode. The default is the task's time limit, or 10 if it has none.
        sweep: Run at each of these values of a setting. If repeated, at every combination.
        report: Also write one page with curves, the failures' causes, and how to open each.
        overwrite: Let --report replace a file.
        json: Print a JSON list in place of the table.
    """
    sweeps = _sweeps(sweep)
    points, results = grid(sweeps, episodes), list[Result]()
    controllers = [[name] for name in run.controller] or [[]]  # none named: a preset's, or ik
    with ExitStack() as stack:
        page = report and stack.enter_context(files.written_whole(report, overwrite=overwrite))
        with results_only(), progress_bar() as bar:
            for name, controller in product(run.decider or ["policy"], controllers):
                pairing = replace(run, decider=[name], controller=controller)
                results += _run(pairing, points, episodes, seconds, bar)
        if json:
            print(dumps([_row(result) for result in results], indent=2))
        else:
            rows = [result.cells(sweeps) for result in results]
            print_table(list(rows[0]), [list(row.values()) for row in rows])
        if page:
            page.write(report_page(results, sweeps).encode())


def _sweeps(words: list[str]) -> dict[str, list[Value]]:
    lists = pairs(words, "--sweep takes NAME=A,B,C")
    if len(lists) < len(words):
        raise InputError("--sweep names a setting twice")
    return {k: list(dict.fromkeys(map(setting_value, v.split(",")))) for k, v in lists.items()}


def _run(
    run: RunOptions, points: list[Point], episodes: int, seconds: float | None, bar: Progress
) -> Iterator[Result]:
    described, (name,) = run.describe(), run.decider
    env, settings = open_settings(described)
    steps = episode_steps(env, episodes, seconds)
    changed = {k: settings[k] for k, t in settings.tunables.items() if settings[k] != t.default}
    for point in points:
        settings.update(point)  # so that a wrong one is refused before anything runs
    sweep = Sweep(env, points, episodes)
    env, settings = open_settings(described, sweep.batch_size)
    task = bar.add_task(escape(printable(f"{name}, {env.controller}")), total=sweep.batches * steps)
    decider = open_decider(name, env, settings)
    try:
        outcomes = sweep.run(env, settings, decider, steps, partial(bar.advance, task))
    finally:
        close(decider)
    for point, outcome in zip(points, outcomes, strict=True):
        # Real time would give the planner other states than it had here.
        again = point | ({"mpc.lockstep": True} if name == "mpc" else {})
        opening = replace(run, settings=[*run.settings, *setting_words(again)])
        failures = []
        for index in np.flatnonzero(~outcome.success).tolist():
            episode = (run.episode or 0) + index
            words = replace(opening, episode=episode).command_line()
            command = shlex.join(words) if env.plant.independent else ""
            failures.append(Failure(episode, str(outcome.cause[index]), command))
        yield Result(
            env=env.name,
            robot=run.robot or env.scene.robot.path.name,
            seed=run.seed,
            version=version("motrix-workbench"),
            decider=name,
            controller=env.controller,
            settings=changed | point,
            score=summarise([outcome]),
            failures=failures,
        )


def _row(result: Result) -> dict[str, Any]:
    facts = {k: v for k, v in vars(result).items() if k not in ("score", "failures")}
    return facts | asdict(result.score) | {"failure_causes": result.causes}
