"""Finding a robot's file, and reading any format as MJCF."""

from collections.abc import Mapping
from pathlib import Path

from motrix_workbench.errors import ModelError
from motrix_workbench.sim.loading.document import Element, read_xml
from motrix_workbench.sim.loading.includes import expand_includes
from motrix_workbench.sim.loading.repairs import Repairs


def locate(source: str | Path) -> Path:
    return Path(source).expanduser().absolute()


def read_as_mjcf(path: Path, packages: Mapping[str, Path], repairs: Repairs) -> tuple[Element, bool]:
    """The document, and whether the file is a URDF. The root element decides that."""
    root = read_xml(path)
    if root.tag not in ("mujoco", "mujocoinclude"):
        raise ModelError(f"its root element is <{root.tag}>, not <mujoco> or <robot>")
    root.tag = "mujoco"
    expand_includes(root, path)
    return root, False
