"""`motrix-workbench export`"""

import sys
from pathlib import Path
from typing import Annotated

from tyro.conf import Positional, arg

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
    file: Positional[Path],
    out: Positional[Path],
    successes_only: bool = False,
    partial: bool = False,
    matrices: bool = False,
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
    """Write a recording's whole attempts as CSV, as HDF5 in robomimic's layout, or as a video.

    Args:
        out: Its ending chooses the format: .csv, .hdf5, .h5 or .mp4.
        successes_only: Leave out attempts that were not marked a success and met no success rule.
        partial: Also write attempts that lack their start or their end, or in which nothing moved.
        matrices: Also write the Jacobians and inertias.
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
    recording, film = Recording(file), None
    is_video = out.suffix.lower() == ".mp4"
    if cameras or image_size or is_video:
        run = RunOptions(
            robot=robot, packages=packages, xacro=xacro, mount=mount, scene=scene, config=config
        ).describe()
        rebuilt = rebuild(recording, run, env=env)
        for camera in run.added_cameras:
            rebuilt.cameras.add(camera)
        film = Film(
            recording, cameras, image_size or (VIDEO_SIZE if is_video else None), env=rebuilt
        )
    with progress_bar() as bar:
        task = bar.add_task("Exporting", total=1)
        count = write(
            recording,
            out,
            successes_only=successes_only,
            partial=partial,
            matrices=matrices,
            film=film,
            overwrite=overwrite,
            progress=lambda share: bar.update(task, completed=share),
            note=lambda text: print(printable(f"note: {text}"), file=sys.stderr),
        )
    print(printable(f"wrote {count} {'episode' if count == 1 else 'episodes'} to {out}"))
