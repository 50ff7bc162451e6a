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
from motrix_workbench.robots.document import Element, check_size, remove
from motrix_workbench.robots.extensions import carry_extensions
from motrix_workbench.robots.inertia import NO_MASS
from motrix_workbench.robots.mesh_assets import MeshAssets
from motrix_workbench.robots.repairs import Repairs
from motrix_workbench.robots.tree import take_name

_MOST_RETRIES = 200
_LOOKS = {"texture", "layer", "light", "camera"}
_IGNORED = "Ignored what is not MJCF"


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
            if not (meshes.mend(str(error)) or _shorten_key(spec, str(error), repairs)):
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
            if not _leave_out(root, element, str(error), repairs):
                where = f"line {element.sourceline}: " if element.sourceline else ""
                raise ModelError(f"{where}<{element.tag!s}>: {_sentence(str(error))}") from None
    raise ModelError(f"it has more than {_MOST_RETRIES} kinds of things that are not MJCF")


def _one_element_a_line(root: Element) -> str:
    """So that the line in a message tells the element."""
    for element in root.iter():
        element.text = "\n" if len(element) else None
        element.tail = None if element.getnext() is None else "\n"
    return etree.tostring(root, encoding="unicode")


def _leave_out(root: Element, element: Element, error: str, repairs: Repairs) -> bool:
    """Remove what a message is about, and its like, if that is unknown or only for looks."""
    parent = element.getparent()
    alike = [root] if parent is None else root.findall(f".//{parent.tag!s}/{element.tag!s}")
    alike = alike or root.findall(str(element.tag))
    if unknown := re.search(r"unrecognized attribute: '(.*)'", error):
        for each in alike:
            for name in each.attrib:
                if etree.QName(name).localname == unknown[1].rpartition(":")[2]:
                    del each.attrib[name]
        etree.cleanup_namespaces(root)
        repairs.add(_IGNORED, f"{unknown[1]} of <{element.tag!s}>")
    elif "unrecognized element" in error:
        for each in alike:
            remove(each)
        repairs.add(_IGNORED, f"<{element.tag!s}>")
    elif element.tag in _LOOKS or (parent is not None and parent.tag == "visual"):
        remove(element)
        repairs.add(_IGNORED, f"the <{element.tag!s}> of line {element.sourceline}")
    else:
        return False
    return True


def _shorten_key(spec: mujoco.MjSpec, error: str, repairs: Repairs) -> bool:
    if not (found := re.search(r"keyframe .*invalid (\w+) size, expected (\d+)", error)):
        return False
    part, size = found[1], int(found[2])
    too_long = [key for key in spec.keys if len(getattr(key, part)) > size]
    for key in too_long:
        before = list(getattr(key, part))
        setattr(key, part, before[:size])
        repairs.change(
            "Cut keyframes that are too long", f"{part} of {key.name}", len(before), size
        )
    return bool(too_long)


def _sentence(error: str) -> str:
    """MuJoCo's message, without the lines of a text that the user never saw."""
    cause = re.sub(r"^(XML )?(Error: )+(Schema violation: )?", "", error.splitlines()[0])
    named = re.search(r"Element name '(.+?)'", error)
    return f"{cause} (in {named[1]!r})" if named and named[1] not in cause else cause
