"""`motrix-workbench play`"""

from contextlib import ExitStack
from dataclasses import replace
from functools import partial

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.deciders.base import close
from motrix_workbench.deciders.evaluation import run_episodes, summarise
from motrix_workbench.envs import State
from motrix_workbench.errors import InputError, WorkbenchError, exit_as_error
from motrix_workbench.loop.events import EventLog
from motrix_workbench.loop.run import Run
from motrix_workbench.panels.cli.episodes import episode_steps, open_decider, open_settings
from motrix_workbench.panels.cli.options import RecordOptions, RunOptions
from motrix_workbench.panels.cli.output import progress_bar
from motrix_workbench.recording.writer import Recorder


@exit_as_error()
def play(
    run: RunOptions,
    recording: RecordOptions,
    episodes: int = 1,
    seconds: float | None = None,
    stop_at_success: bool = False,
) -> None:
    """Run episodes one after another, with no person and no server, by default under the policy.

    Args:
        seconds: Of each episode. The default is the task's time limit, or 10 if it has none.
        stop_at_success: End an episode as soon as it succeeds, so that demos have no idling.
    """
    if len(run.decider) > 1 or len(run.controller) > 1:
        raise InputError("play takes one decider and one controller; bench compares several")
    name = (run.decider or ["policy"])[0]
    env, settings = open_settings(run.describe())
    decider = open_decider(name, env, settings)
    history, results = Run(env, EventLog()), []
    history.decider = name

    def step(actions: Array) -> State:
        if history.recorder:
            history.step(actions)
            history.keep((0, env.state.success[0], 0, 0, 0))
            history.recorder.catch_up()
        else:
            env.step(actions)
        if stop_at_success:
            return replace(env.state, terminated=env.state.terminated | env.state.success)
        return env.state

    with ExitStack() as stack:
        stack.callback(close, decider)
        steps = episode_steps(env, episodes, seconds)
        if recording.record:
            history.recorder = Recorder(recording.record, env, overwrite=recording.overwrite)
            stack.callback(history.recorder.wait)
            stack.callback(history.recorder.finish)
        bar = stack.enter_context(progress_bar())
        task = bar.add_task("Playing", total=episodes * steps)
        env.reset(seed=env.seed)
        for episode in range(episodes):
            if episode and history.recorder:
                history.reset()
            elif episode:
                env.reset()
            results.append(
                result := run_episodes(env, decider, steps, partial(bar.advance, task), step)
            )
            if history.recorder:
                history.keep(done=True)
            bar.update(task, completed=(episode + 1) * steps)
            outcome = (
                f"success after {result.time_to_success[0]:.2f} s"
                if result.success[0]
                else "no success"
            )
            print(f"episode {episode + 1}: {outcome}, return {result.returns[0]:.3f}")
    score = summarise(results)
    print(f"{score.success_rate:.0%} success, mean return {score.mean_return:.3f}")
    if history.recorder and history.recorder.error:
        raise WorkbenchError(f"the recording stopped early: {history.recorder.error}")
