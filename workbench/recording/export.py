"""A recording's demos as CSV, HDF5 or a video. All stream, in constant memory."""

from collections.abc import Callable
from pathlib import Path

from motrix_workbench.errors import InputError
from motrix_workbench.files import written_whole
from motrix_workbench.recording.attempts import tally
from motrix_workbench.recording.csv_export import write_csv
from motrix_workbench.recording.demos import Demos
from motrix_workbench.recording.film import Film
from motrix_workbench.recording.hdf5_export import write_hdf5
from motrix_workbench.recording.reader import Recording
from motrix_workbench.recording.video_export import VIDEO_SIZE, write_video

_FORMATS = {".csv": "csv", ".hdf5": "hdf5", ".h5": "hdf5", ".mp4": "video"}


def export(
    recording: Recording,
    out: Path,
    *,
    successes_only: bool = False,
    partial: bool = False,
    matrices: bool = False,
    film: Film | None = None,
    overwrite: bool = False,
    progress: Callable[[float], object] = lambda _: None,
    note: Callable[[str], object] = lambda _: None,
) -> int:
    """Returns the number of attempts written. `note` is told of all that is left out.

    `film` makes the pictures. Without it HDF5 has none, and a video has the default ones.
    """
    if (kind := _FORMATS.get(out.suffix.lower())) is None:
        raise InputError(f"{out}: the name must end in one of {', '.join(_FORMATS)}")
    if film and kind == "csv":
        raise InputError(f"{out}: a CSV file cannot hold pictures; use .hdf5 or .mp4")
    with written_whole(out, overwrite=overwrite) as file:
        for loss in recording.losses:
            note(loss)
        demos = Demos(recording, progress)
        partial |= kind != "hdf5" and demos.is_log
        demos.choose(successes_only=successes_only, partial=partial)
        signals = demos.signals(matrices=matrices)
        if kind == "csv":
            write_csv(file, demos, signals)
        elif kind == "hdf5":
            write_hdf5(file, demos, signals, film)
        else:
            write_video(file, demos, film or Film(recording, size=VIDEO_SIZE))
    if demos.left_out:
        note(f"left out: {demos.left_out}")
    if doubtful := tally(attempt for attempt in demos.chosen if not attempt.is_demo):
        note(f"written, though no demo: {doubtful}")
    if recording.header.version == 1 and kind != "video":
        note(f"release {recording.header.workbench} did not record the commanded joint positions")
    return len(demos.chosen)
