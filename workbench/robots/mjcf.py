"""MuJoCo's compiler reads the document. What it refuses and can be done without is left out."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import mujoco
from lxml import etree

from motrix_workbench.engine import log
from motrix_workbench.errors import ModelError
from motrix_workbench.robots.bundle import Bundle
from motrix_workbench.robots.document import Element, check_size
from motrix_workbench.robots.extensions import carry_extensions
from motrix_workbench.robots.inertia import NO_MASS
from motrix_workbench.robots.leniency import mend_markup, mend_spec, shorten_keys
from motrix_workbench.robots.mesh_assets import MeshAssets
from motrix_workbench.robots.repairs import Repairs
from motrix_workbench.robots.tree import take_name

_MOST_RETRIES = 200


@dataclass(frozen=True, kw_only=True)
class Compiled:
    """A compiled model, with the files that it was spared because they are only for looks."""

    model: mujoco.MjModel
    meshes: MeshAssets
    textures: dict[int, Path]  # by id


@contextmanager
def _warnings_logged() -> Iterator[None]:
    """MuJoCo would print them, and write them to a file in the working folder."""
    before = mujoco.get_mju_user_warning()
    mujoco.set_mju_user_warning(log.debug)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        mujoco.set_mju_user_warning(before)


@_warnings_logged()
def read_spec(bundle: Bundle, repairs: Repairs) -> mujoco.MjSpec:
    """Every link and joint in it has a name, and a link without mass does not stop a compile."""
    files = mujoco.MjVfs()
    spec = _parse(bundle, files, repairs)
    files.close()
    check_size(links=len(spec.bodies) - 1)
    spec.compiler.fusestatic = spec.compiler.discardvisual = False
    links, joints = {body.name for body in spec.bodies}, {joint.name for joint in spec.joints}
    for index, body in enumerate(spec.worldbody.find_all("body")):
        body.name = body.name or take_name(f"link_{index}", links)
        body.compiler.boundmass = max(body.compiler.boundmass, NO_MASS / 10)
        body.compiler.boundinertia = max(body.compiler.boundinertia, NO_MASS / 1e3)
        for joint in body.joints:
            joint.name = joint.name or take_name(f"{body.name}_joint", joints)
    mend_spec(spec, repairs)
    return spec


@_warnings_logged()
def compile_spec(spec: mujoco.MjSpec, bundle: Bundle, repairs: Repairs) -> Compiled:
    """This edits the spec."""
    meshes = MeshAssets(spec, bundle.sought, repairs)
    files = [(texture, texture.file) for texture in spec.textures if texture.file]
    for texture, file in files:
        texture.file, texture.builtin = "", mujoco.mjtBuiltin.mjBUILTIN_FLAT
        texture.width, texture.height, texture.rgb1 = 1, 1, [1, 1, 1]
        texture.type, texture.nchannel = mujoco.mjtTexture.mjTEXTURE_2D, 3
        if file in bundle.sought:
            repairs.add("Left out missing textures", bundle.sought[file])
    textures = {"", *(texture.name for texture in spec.textures)}
    for material in spec.materials:
        material.textures = [name if name in textures else "" for name in material.textures]
    while True:
        try:
            model = spec.compile()
            break
        except ValueError as error:
            if not (meshes.mend(str(error)) or shorten_keys(spec, str(error), repairs)):
                raise ModelError(meshes.explain(str(error)) or _sentence(str(error))) from None
    found = {texture.id: Path(file) for texture, file in files if file not in bundle.sought}
    return Compiled(model=model, meshes=meshes, textures=found)


def _parse(bundle: Bundle, files: mujoco.MjVfs, repairs: Repairs) -> mujoco.MjSpec:
    root = bundle.root
    for model in root.iterfind("asset/model"):
        if part := bundle.attached.get(model.get("file", "")):
            _parse(part, files, repairs)
            # MuJoCo looks a file up by its last part, which two files may share.
            model.set("file", name := f"{id(model)}.xml")
            files[name] = _one_element_a_line(part.root).encode()
    carry_extensions(root)
    for _ in range(_MOST_RETRIES):
        try:
            return mujoco.MjSpec.from_string(_one_element_a_line(root), vfs=files)
        except ValueError as error:
            line = re.search(r"line (\d+)", str(error))
            element = list(root.iter())[int(line[1]) - 1] if line else root
            if not mend_markup(root, element, str(error), repairs):
                where = f"line {element.sourceline}: " if element.sourceline else ""
                raise ModelError(f"{where}<{element.tag!s}>: {_sentence(str(error))}") from None
    raise ModelError(f"it has more than {_MOST_RETRIES} kinds of things that are not MJCF")


def _one_element_a_line(root: Element) -> str:
    """So that the line in a message tells the element."""
    for element in root.iter():
        element.text = "\n" if len(element) else None
        element.tail = None if element.getnext() is None else "\n"
    return etree.tostring(root, encoding="unicode")


def _sentence(error: str) -> str:
    """MuJoCo's message, without the lines of a text that the user never saw."""
    cause = re.sub(r"^(XML )?(Error: )+(Schema violation: )?", "", error.splitlines()[0])
    named = re.search(r"Element name '(.+?)'", error)
    return f"{cause} (in {named[1]!r})" if named and named[1] not in cause else cause
