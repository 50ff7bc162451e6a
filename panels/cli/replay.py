"""`motrix-workbench replay`"""

import sys
from pathlib import Path

from tyro.conf import Positional

from motrix_workbench.description import RunDescription
from motrix_workbench.panels.cli.launch import start
from motrix_workbench.panels.cli.options import (
    Arguments,
    Mount,
    Names,
    Packages,
    PanelOptions,
    RunOptions,
    SceneFile,
)
from motrix_workbench.panels.cli.view import show


def replay(
    file: Positional[Path],
    panels: PanelOptions,
    verify: bool = False,
    start_at: float = 0.0,
    env: str | None = None,
    robot: str | None = None,
    package: Packages = [],  # noqa: B006
    xacro: Arguments = [],  # noqa: B006
    mount: Mount = None,
    scene: SceneFile = None,
    controller: Names = [],  # noqa: B006
    decider: Names = [],  # noqa: B006
) -> int:
    """Open a recording in the workbench. No code that it names is run, unless you name it too.

    Args:
        verify: Simulate its actions again, with no server. Exits with 1 at the first difference.
        start_at: Verify from this many seconds in.
        env: The env, if the recording was made with one of your own.
        robot: The model, if it is not where the recording says.
        package: Where a URDF's package:// is.
        xacro: An argument of a xacro file, in place of the recording's.
        mount: The mounted tool's file, if it is not where the recording says.
        scene: Likewise, the scene's.
        controller: A controller of your own that the recording used, or to go on under.
        decider: A decider to go on under.
    """
    run = RunOptions(
        env=env,
        robot=robot,
        packages=package,
        xacro=xacro,
        mount=mount,
        scene=scene,
        controller=controller,
        decider=decider,
    )
    described = run.describe(env=env or "", replay=file, check_jacobian=panels.check_jacobian)
    if verify:
        return _verify(file, start_at, described)
    show(start(described), panels)
    return 0


def _verify(file: Path, start_at: float, run: RunDescription) -> int:
    from motrix_workbench.errors import InputError, exit_as_error
    from motrix_workbench.panels.cli.output import progress_bar
    from motrix_workbench.panels.terminal.text import printable
    from motrix_workbench.recording.format import Header
    from motrix_workbench.recording.reader import Recording
    from motrix_workbench.recording.verify import rebuild, verify

    recording = Recording(file)
    if not 0 <= start_at <= recording.seconds:
        raise InputError(f"--start-at must be from 0 to {recording.seconds:g} s")
    env = rebuild(recording, run, env=str(run.env))
    header, today = recording.header, Header.of(env)
    notes = list(recording.losses)
    if header.engine != today.engine:
        notes.append(f"the engine has changed: {header.engine} then, {today.engine} now")
    if header.version == today.version and header.model_sha256 != today.model_sha256:
        notes.append("our arm's model has changed since the recording")
    for note in notes:
        print(printable(f"note: {note}"), file=sys.stderr)
    with progress_bar() as bar, exit_as_error():
        moments = bar.track(recording.moments(start_at), recording.steps, description="Verifying")
        agreement = verify(env, moments, run.controller, header)
    if not agreement.difference:
        print(f"all {agreement.steps} ticks agree, bit for bit")
        return 0
    print(printable(agreement.difference))
    if header.workbench != today.workbench:
        release = f"release {header.workbench} wrote this file, and this is {today.workbench}"
        print(printable(f"{release}: physics and control differ between releases"))
    return 1
