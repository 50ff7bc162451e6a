"""`motrix-workbench export`"""

import sys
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
    partial: bool = False,
    matrices: bool = False,
    overwrite: bool = False,
) -> None:
    """Write a recording's whole attempts as CSV, or as HDF5 in robomimic's layout.

    Args:
        out: Its ending chooses the format: .csv, .hdf5 or .h5.
        successes_only: Leave out attempts that were not marked a success and met no success rule.
        partial: Also write attempts that lack their start or their end, or in which nothing moved.
        matrices: Also write the Jacobians and inertias.
        overwrite: Replace OUT if it exists.
    """
    recording = Recording(file)
    with progress_bar() as bar:
        task = bar.add_task("Exporting", total=1)
        count = write(
            recording,
            out,
            successes_only=successes_only,
            partial=partial,
            matrices=matrices,
            overwrite=overwrite,
            progress=lambda share: bar.update(task, completed=share),
            note=lambda text: print(printable(f"note: {text}"), file=sys.stderr),
        )
    print(printable(f"wrote {count} {'episode' if count == 1 else 'episodes'} to {out}"))
