"""A recording as CSV or as HDF5. Both stream, in constant memory."""

from pathlib import Path

from motrix_workbench import files
from motrix_workbench.errors import InputError
from motrix_workbench.recording.csv_export import write_csv
from motrix_workbench.recording.episodes import KeptEpisodes, Progress
from motrix_workbench.recording.hdf5_export import write_hdf5
from motrix_workbench.recording.reader import Recording


def export(
    recording: Recording,
    out: Path,
    *,
    successes_only: bool = False,
    overwrite: bool = False,
    progress: Progress = lambda moments, _: moments,
) -> int:
    """Returns the number of episodes written. Discarded ones are left out."""
    writers = {".csv": write_csv, ".hdf5": write_hdf5, ".h5": write_hdf5}
    if out.suffix.lower() not in writers:
        raise InputError(f"{out}: the name must end in one of {', '.join(writers)}")
    if out.exists() and not overwrite:
        raise InputError(f"{out} exists; choose another name, or pass --overwrite")
    episodes = KeptEpisodes(recording, successes_only, progress)
    if not episodes.successes:
        raise InputError(f"{recording.path} has no {'successful ' * successes_only}episode")
    # Written beside it first, so that a failure leaves no half of a file and spoils no old one.
    partial = out.with_name(f".{out.name}.partial")
    files.create(partial, overwrite=True).close()
    try:
        writers[out.suffix.lower()](partial, episodes)
        partial.replace(out)
    finally:
        partial.unlink(missing_ok=True)
    return len(episodes.successes)
