"""`motrix-workbench export`"""

import sys
from pathlib import Path
from typing import Annotated, Literal

from tyro.conf import Positional, UseAppendAction, arg

from motrix_workbench.bridges.lerobot import require_lerobot
from motrix_workbench.bridges.lerobot.export import export_dataset
from motrix_workbench.bridges.lerobot.frames import Content, Frames
from motrix_workbench.envs import Env
from motrix_workbench.errors import InputError
from motrix_workbench.panels.cli.options import (
    SIZE,
    Arguments,
    Cameras,
    Mount,
    Packages,
    Presets,
    RunOptions,
    SceneFile,
)
from motrix_workbench.panels.cli.output import progress_bar
from motrix_workbench.panels.terminal.text import printable
from motrix_workbench.recording.export import export as write
from motrix_workbench.recording.film import Film
from motrix_workbench.recording.reader import Recording
from motrix_workbench.recording.verify import rebuild
from motrix_workbench.recording.video_export import VIDEO_SIZE


def export(
    paths: Annotated[Positional[list[Path]], arg(metavar="FILE... OUT")],
    format: Literal["lerobot"] | None = None,
    successes_only: bool = False,
    partial: bool = False,
    matrices: bool = False,
    fps: int | None = None,
    twists: bool = False,
    observe: Annotated[list[str], UseAppendAction, arg(metavar="TERM")] = [],  # noqa: B006
    task: Annotated[str | None, arg(metavar="SENTENCE")] = None,
    takeovers_only: bool = False,
    cameras: Cameras = [],  # noqa: B006
    image_size: Annotated[tuple[int, int] | None, SIZE] = None,
    config: Presets = [],  # noqa: B006
    env: Annotated[str | None, arg(metavar="NAME")] = None,
    robot: Annotated[str | None, arg(metavar="FILE")] = None,
    packages: Packages = [],  # noqa: B006
    xacro: Arguments = [],  # noqa: B006
    mount: Mount = None,
    scene: SceneFile = None,
    overwrite: bool = False,
) -> None:
    """Write a recording's whole attempts as CSV, robomimic's HDF5, a video or a LeRobot dataset.

    Args:
        paths: The recording, then a name that ends in .csv, .hdf5, .h5 or .mp4.
        format: With lerobot, OUT is a dataset's folder, and there may be several recordings.
        successes_only: Leave out attempts that were not marked a success and met no success rule.
        partial: Also write attempts that lack their start or their end, or in which nothing moved.
        matrices: Also write the Jacobians and inertias.
        fps: For LeRobot: frames a second. The default is a frame for each step.
        twists: For LeRobot: the action is the twist, in place of the commanded joint positions.
        observe: For LeRobot: an observation for the environment's state. The default is what the
            task gives to networks, or with cameras only the goal.
        task: For LeRobot: what was to be done. The default is the task's own sentence.
        takeovers_only: For LeRobot: each takeover is an episode, and the rest is left out.
        cameras: Render this camera's pictures: front, wrist, or one of the file's or a preset's.
        image_size: In pixels. The default is the recorded run's, and 480 640 for a video.
        config: A preset whose cameras --camera can name.
        env: For pictures: the env, if the recording was made with one of your own.
        robot: For pictures: the model, if it is not where the recording says.
        packages: For pictures: where a URDF's package:// is.
        xacro: For pictures: an argument of a xacro file, in place of the recording's.
        mount: For pictures: the mounted tool's file, if it is not where the recording says.
        scene: Likewise, the scene's.
        overwrite: Replace OUT if it exists.
    """
    *files, out = paths or [Path()]
    if not files:
        raise InputError("export needs a recording and the name to write: export FILE OUT")
    content = Content(
        fps=fps,
        twists=twists,
        observe=observe,
        task=task,
        successes_only=successes_only,
        partial=partial,
        takeovers_only=takeovers_only,
    )
    if format == "lerobot":
        require_lerobot("--format lerobot")
        if matrices:
            raise InputError("a LeRobot dataset takes a matrix by name, as in --observe jacobian")
    elif len(files) > 1:
        raise InputError("only --format lerobot takes several recordings")
    elif content != Content(observe=[], successes_only=successes_only, partial=partial):
        raise InputError(
            "--fps, --twists, --observe, --task and --takeovers-only need --format lerobot"
        )
    is_video = not format and out.suffix.lower() == ".mp4"
    size = image_size or (VIDEO_SIZE if is_video else None)

    def env_of(recording: Recording) -> Env:
        run = RunOptions(
            robot=robot, packages=packages, xacro=xacro, mount=mount, scene=scene, config=config
        ).describe()
        rebuilt = rebuild(recording, run, env=env)
        for camera in run.added_cameras:
            rebuilt.cameras.add(camera)
        return rebuilt

    def frames_of(recording: Recording) -> Frames:
        rebuilt = env_of(recording)
        filmed = cameras or size or rebuilt.cameras.names
        film = Film(recording, cameras, size, env=rebuilt) if filmed else None
        return Frames(recording, rebuilt, film, content)

    with progress_bar() as bar:
        job = bar.add_task("Exporting", total=1)

        def progress(share: float) -> None:
            bar.update(job, completed=share)

        if format == "lerobot":
            sources = [frames_of(Recording(file)) for file in files]
            count = export_dataset(sources, out, overwrite=overwrite, progress=progress, note=_note)
        else:
            recording, film = Recording(files[0]), None
            if cameras or size:
                film = Film(recording, cameras, size, env=env_of(recording))
            count = write(
                recording,
                out,
                successes_only=successes_only,
                partial=partial,
                matrices=matrices,
                film=film,
                overwrite=overwrite,
                progress=progress,
                note=_note,
            )
    print(printable(f"wrote {count} {'episode' if count == 1 else 'episodes'} to {out}"))


def _note(text: str) -> None:
    print(printable(f"note: {text}"), file=sys.stderr)
