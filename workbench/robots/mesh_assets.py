"""A spec's meshes. MuJoCo reads those that physics needs; the panels read the rest themselves."""

import re
from collections.abc import Mapping
from itertools import product
from pathlib import Path

import mujoco
import numpy as np

from motrix_workbench.errors import ModelError
from motrix_workbench.robots import meshes
from motrix_workbench.robots.repairs import Repairs

_STAND_IN = [0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 1]
_THICKNESS = 2e-4  # m, given to a flat mesh


class MeshAssets:
    """Prepares a spec for compiling. Sets and mappings hold meshes by name."""

    def __init__(self, spec: mujoco.MjSpec, sought: Mapping[str, str], repairs: Repairs) -> None:
        self.spec, self.repairs = spec, repairs
        self.files = {mesh.name: Path(mesh.file) for mesh in spec.meshes if mesh.file}
        self.left_out: set[str] = set()
        self._thickened: set[str] = set()
        paired = {name for pair in spec.pairs for name in (pair.geomname1, pair.geomname2)}
        geoms = [geom for geom in spec.geoms if geom.meshname]
        measured = {g.meshname for g in geoms if _weighs(g) or g.type not in _MESH_SHAPES}
        solid = {g.meshname for g in geoms if g.contype or g.conaffinity or g.name in paired}
        self.physical = measured | solid
        for name, file in self.files.items():
            mesh = spec.mesh(name)
            if name not in measured:
                mesh.inertia = mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL  # which needs no volume
            missing = sought.get(str(file))
            fault = f"there is no {missing}" if missing else meshes.fault(file)
            if fault and name in self.physical:
                raise ModelError(f"it needs a mesh for collisions or mass, but {fault}")
            if fault:
                self.left_out.add(name)
                repairs.add("Left out visual meshes", fault)
            if fault or (name not in self.physical and file.suffix != ".msh"):
                mesh.file, mesh.uservert = "", _STAND_IN
            elif file.suffix.lower() not in (".stl", ".obj", ".msh"):
                self._read_for_mujoco(mesh)

    def mend(self, error: str) -> bool:
        """Try to mend the mesh that a compiler's message is about."""
        if (name := self._culprit(error)) is None or name in self._thickened:
            return False
        mesh = self.spec.mesh(name)
        if mesh.file:  # such as an STL in text, or with more faces than MuJoCo takes
            self._read_for_mujoco(mesh)
            return True
        corners = np.array(list(product([-0.5, 0.5], repeat=3))) * _THICKNESS / np.abs(mesh.scale)
        vertices = np.reshape(mesh.uservert, (-1, 1, 3)) + corners
        mesh.uservert, mesh.userface = vertices.ravel(), []
        self._thickened.add(name)
        self.repairs.change("Thickened flat meshes, in m", self._label(name), 0, _THICKNESS)
        return True

    def put_back_looks(self) -> None:
        """Replace each stand-in by its file, or remove it if MuJoCo cannot read that."""
        for name in sorted(self.files.keys() - self.physical):
            mesh = self.spec.mesh(name)
            mesh.file, mesh.uservert = str(self.files[name]), []
            trial = mujoco.MjSpec()
            trial.add_mesh(file=mesh.file, inertia=mesh.inertia)
            try:
                trial.compile()
            except ValueError:
                for geom in [geom for geom in self.spec.geoms if geom.meshname == name]:
                    self.spec.delete(geom)
                self.spec.delete(mesh)

    def explain(self, error: str) -> str | None:
        name = self._culprit(error)
        return name and f"cannot use the mesh {self._label(name)}: {error.splitlines()[0]}"

    def _culprit(self, error: str) -> str | None:
        for name, file in self.files.items():
            if self.spec.mesh(name).file and str(file) in error:
                return name
        named = re.search(r"Element name '(.+?)'", error)
        about_mesh = re.search("mesh|hull|vertices|faces", error.splitlines()[0])
        return named[1] if named and about_mesh and self.spec.mesh(named[1]) else None

    def _label(self, name: str) -> str:
        return self.files[name].name if name in self.files else name

    def _read_for_mujoco(self, mesh: mujoco.MjsMesh) -> None:
        vertices, faces = meshes.read(self.files[mesh.name])
        mesh.file, mesh.uservert, mesh.userface = "", vertices.ravel(), faces.ravel()


_MESH_SHAPES = (mujoco.mjtGeom.mjGEOM_MESH, mujoco.mjtGeom.mjGEOM_SDF)


def _weighs(geom: mujoco.MjsGeom) -> bool:
    """Whether a link that can move takes mass from it."""
    body, compiler = geom.parent, geom.compiler
    rule, (first, last) = compiler.inertiafromgeom, compiler.inertiagrouprange
    rules = mujoco.mjtInertiaFromGeom
    inferred = rule == rules.mjINERTIAFROMGEOM_TRUE or (
        rule == rules.mjINERTIAFROMGEOM_AUTO and not body.explicitinertial
    )
    amount = geom.density if np.isnan(geom.mass) else geom.mass
    while body is not None and not body.joints:
        body = body.parent
    return inferred and amount > 0 and first <= geom.group <= last and body is not None
