"""Merged meshes kept on disk, since reading a robot's mesh files is most of the start-up time."""

import hashlib
import logging
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from motrix_workbench.robots.visual import Visual
from motrix_workbench.sim import rendering

log = logging.getLogger("motrix_workbench.web")

_MOST_FILES = 500
_BUILDERS = [
    Path(__file__).with_name("meshes.py"),
    *sorted(Path(rendering.__file__).parent.glob("*.py")),
]


def glb(visuals: Sequence[Visual]) -> bytes:
    """The visuals as one GLB file; empty if there is nothing to draw."""
    file = _folder() / f"{_fingerprint(visuals)}.glb"
    with suppress(OSError):
        return file.read_bytes()
    from motrix_workbench.panels.web.meshes import merged_glb  # trimesh is slow to import

    data, notices = merged_glb(visuals)
    for notice in notices:
        log.warning(notice)
    if not notices:
        with suppress(OSError):  # a full or read-only disk only costs time
            _store(file, data)
    return data


def prepare() -> None:
    """With nothing cached the readers will be needed, so import them while the robot loads."""
    if not _folder().exists():
        with suppress(OSError):
            _folder().mkdir(parents=True)
        import_module("motrix_workbench.panels.web.meshes")


def _folder() -> Path:
    return user_cache_path("motrix-workbench") / "meshes"


def _fingerprint(visuals: Sequence[Visual]) -> str:
    digest = hashlib.sha256()
    for part in [*_BUILDERS, *(part for visual in visuals for part in _ingredients(visual))]:
        if isinstance(part, np.ndarray):
            digest.update(part.tobytes())
        elif isinstance(part, Path) and part.exists():
            digest.update(repr((part.resolve(), part.stat().st_mtime_ns)).encode())
        else:
            digest.update(repr(part).encode())
    return digest.hexdigest()


def _ingredients(visual: Visual) -> list[object]:
    mesh: list[object] = [*visual.mesh] if isinstance(visual.mesh, tuple) else [visual.mesh]
    if isinstance(visual.mesh, Path):
        mesh.append(visual.mesh.with_suffix(".mtl"))
    looks = [visual.rgba, visual.texture, visual.uv, visual.tile]
    return [visual.shape, visual.size, visual.transform, *looks, *mesh]


def _store(file: Path, data: bytes) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=file.parent, delete=False) as draft:
        draft.write(data)
    Path(draft.name).replace(file)  # whole or not at all, also beside another workbench
    for old in sorted(file.parent.iterdir(), key=lambda f: f.stat().st_mtime)[:-_MOST_FILES]:
        old.unlink()
