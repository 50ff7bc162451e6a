"""`motrix-workbench bench`"""

from dataclasses import asdict
from functools import partial
from itertools import product
from json import dumps

from rich.markup import escape

from motrix_workbench.deciders.base import close
from motrix_workbench.deciders.evaluation import Score, run_episodes, summarise
from motrix_workbench.panels.cli.episodes import episode_steps, prepare
from motrix_workbench.panels.cli.options import RunOptions
from motrix_workbench.panels.cli.output import print_table, progress_bar, results_only
from motrix_workbench.panels.terminal.text import printable

_MAX_BATCH = 256
_HEADINGS = (
    "decider",
    "controller",
    "success (95% interval)",
    "return",
    "time to success",
    "effort",
    "decision",
)


def bench(
    run: RunOptions, episodes: int = 100, seconds: float | None = None, json: bool = False
) -> None:
    """Run every pairing of --decider and --controller on the same episodes.

    Args:
        seconds: Of each episode. The default is the task's time limit, or 10 if it has none.
        json: Print a JSON list in place of the table.
    """
    scores = {}
    controllers = [[name] for name in run.controller] or [[]]  # none named: a preset's, or ik
    with results_only(), progress_bar() as bar:
        for name, controller in product(run.decider or ["policy"], controllers):
            rounds = -(-episodes // _MAX_BATCH) or 1
            described = run.describe(controller=controller)
            env, decider = prepare(described, name, max(-(-episodes // rounds), 1))
            try:
                steps = episode_steps(env, episodes, seconds)
                task = bar.add_task(
                    escape(printable(f"{name}, {env.controller}")), total=rounds * steps
                )
                results = []
                for index in range(rounds):
                    env.reset(seed=None if index else env.seed)
                    results.append(run_episodes(env, decider, steps, partial(bar.advance, task)))
            finally:
                close(decider)
            scores[name, env.controller] = summarise(results, episodes)
    if json:
        rows = [
            {"env": env.name, "decider": d, "controller": c} | asdict(s)
            for (d, c), s in scores.items()
        ]
        print(dumps(rows, indent=2))
    else:
        print_table(_HEADINGS, [(*pairing, *_cells(score)) for pairing, score in scores.items()])


def _cells(score: Score) -> tuple[str, ...]:
    low, high = score.success_interval
    return (
        f"{score.success_rate:.0%} ({low:.0%} to {high:.0%}) of {score.episodes}",
        f"{score.mean_return:.3f}",
        "-" if score.time_to_success_s is None else f"{score.time_to_success_s:.2f} s",
        f"{score.effort_nm:.2f} N m",
        f"{score.decision_ms:.3g} ms",
    )
