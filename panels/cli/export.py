"""`motrix-workbench export`"""

from pathlib import Path

from tyro.conf import Positional

from motrix_workbench.panels.cli.output import progress_bar
from motrix_workbench.panels.terminal.text import printable
from motrix_workbench.recording.export import export as write
from motrix_workbench.recording.reader import Recording


def export(
    file: Positional[Path],
    out: Positional[Path],
    successes_only: bool = False,
    overwrite: bool = False,
) -> None:
    """Write a recording's episodes as CSV, or as HDF5 in robomimic's layout.

    Args:
        out: Its ending chooses the format: .csv, .hdf5 or .h5.
        successes_only: Leave out episodes that were not marked a success and met no success rule.
        overwrite: Replace OUT if it exists.
    """
    recording = Recording(file)
    with progress_bar() as bar:
        count = write(
            recording,
            out,
            successes_only=successes_only,
            overwrite=overwrite,
            progress=lambda moments, what: bar.track(moments, recording.steps, description=what),
        )
    print(printable(f"wrote {count} episode{'s' * (count != 1)} to {out}"))
