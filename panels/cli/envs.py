"""`motrix-workbench envs`"""

from inspect import cleandoc

from motrix_workbench import plugins
from motrix_workbench.envs import make
from motrix_workbench.envs.tasks import TASKS
from motrix_workbench.panels.terminal.text import printable


def envs() -> None:
    """List the envs, with their rewards and what their actions mean on our own arm."""
    for name in (*TASKS, *plugins.installed("env")):
        env = make(name)
        task = env.task
        limit = f"{task.episode_seconds:g} s" if task.episode_seconds < float("inf") else "none"
        rewards = [f"{k} ({t.weight:g}{', RL only' * t.rl_only})" for k, t in task.rewards.items()]
        summary = " ".join(cleandoc(type(task).__doc__ or "").split("\n\n")[0].split())
        lines = [
            f"{name}: {summary}",
            f"  time limit: {limit}",
            f"  reward: {', '.join(rewards) or 'none'}",
        ]
        by_meaning: dict[tuple[str, str], list[str]] = {}
        for controller in env.controllers:
            env.set_controller(controller)
            space = env.action_space
            columns = (
                f"{n} [{u}]" if u else n for n, u in zip(space.names, space.units, strict=True)
            )
            by_meaning.setdefault((space.meaning, ", ".join(columns)), []).append(controller)
        for (meaning, names), controllers in by_meaning.items():
            lines += [f"  action under {' and '.join(controllers)}: {meaning}", f"    {names}"]
        print(*map(printable, lines), "", sep="\n")
