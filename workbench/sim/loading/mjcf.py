"""From an MJCF document to the engine's description of it."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

from lxml import etree

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.errors import ModelError
from motrix_workbench.sim.engine import chatter, failures_as, msd
from motrix_workbench.sim.loading.document import (
    MAX_DEPTH,
    MAX_LINKS,
    Element,
    number,
    numbers,
    remove,
)
from motrix_workbench.sim.loading.includes import FOLDER
from motrix_workbench.sim.loading.inertia import repair_inertials
from motrix_workbench.sim.loading.repairs import Repairs
from motrix_workbench.sim.loading.tree import unused_name

SPEED_LIMIT = "speed_limit:"  # the start of a <numeric>'s name; the rest names the joint
_STAND_IN = {"vertex": "0 0 0  1 0 0  0 1 0  0 0 1", "face": "0 2 1  0 1 3  0 3 2  1 2 3"}


@dataclass(frozen=True, kw_only=True)
class Description:
    """A parsed file, with what the engine's own description has no place for."""

    world: msd.World
    keyframes: dict[str, Array]  # in MJCF's order: quaternions are wxyz
    speed_limits: dict[str, float]
    missing_meshes: dict[str, str]  # by asset name: which file, and where it was sought
    digest: str


def describe(root: Element, folder: Path, repairs: Repairs) -> Description:
    digest = _digest(root)
    _check_size(root)
    keyframes = {
        key.get("name", f"key {i}"): numbers(key, "qpos")
        for i, key in enumerate(root.iterfind("keyframe/key"))
    }
    speed_limits = {
        name.removeprefix(SPEED_LIMIT): number(numeric, "data")
        for numeric in root.iterfind("custom/numeric")
        if (name := numeric.get("name", "")).startswith(SPEED_LIMIT)
    }
    if root.find("sensor/*") is not None:
        repairs.add("Left out the file's sensors")
    # The page has its own lights and cameras.
    etree.strip_elements(
        root, "keyframe", "custom", "sensor", "visual", "statistic", "light", "camera", "size"
    )
    _rename_duplicates(root, repairs)
    repair_inertials(root, repairs)
    missing_meshes = _locate_assets(root, folder, repairs)
    with chatter() as warnings, failures_as(ModelError, "the engine cannot read it"):
        world = msd.from_str(etree.tostring(root, encoding="unicode"))
    if ignored := re.findall(r"^\s*(\S+) at line", "\n".join(warnings), re.MULTILINE):
        repairs.add("The engine ignores", *(field.replace("@", " ") for field in ignored))
    return Description(
        world=world,
        keyframes=keyframes,
        speed_limits=speed_limits,
        missing_meshes=missing_meshes,
        digest=digest,
    )


def _digest(root: Element) -> str:
    """Blind to encoding, layout, comments and the place of files."""
    places = {"file", "meshdir", "texturedir", "assetdir", FOLDER}
    content = [
        (e.tag, len(e), sorted((k, v.split()) for k, v in e.items() if k not in places))
        for e in root.iter()
    ]
    return hashlib.sha256(ascii(content).encode()).hexdigest()


def _check_size(root: Element) -> None:
    bodies = list(root.iter("body"))
    if len(bodies) > MAX_LINKS:
        raise ModelError(f"it has {len(bodies)} links; the limit is {MAX_LINKS}")
    if any(len(list(body.iterancestors("body"))) >= MAX_DEPTH for body in bodies):
        raise ModelError(f"it has a chain of more than {MAX_DEPTH} links, which is the limit")


def _rename_duplicates(root: Element, repairs: Repairs) -> None:
    for tag in ("body", "joint", "geom", "site"):
        named = root.findall(f"worldbody//{tag}[@name]")
        taken = {element.get("name", "") for element in named}
        seen = set()
        for index, element in enumerate(named):
            if (name := element.get("name", "")) in seen:
                element.set("name", unique := unused_name(f"{name}_{index}", taken))
                taken.add(unique)
                repairs.add("Renamed parts whose name was taken", f"{name} to {unique}")
            seen.add(name)


def _locate_assets(root: Element, folder: Path, repairs: Repairs) -> dict[str, str]:
    """Make every path absolute. The engine refuses missing files, so those get stand-ins."""
    compiler = root.find("compiler")
    settings = {} if compiler is None else dict(compiler.items())
    missing_meshes = {}
    for asset in root.findall("asset/*"):
        own_folder = Path(asset.attrib.pop(FOLDER, str(folder)))
        if asset.get("type") == "skybox":
            remove(asset)
        elif file := asset.get("file", "").replace("\\", "/"):
            name = asset.get("name", Path(file).stem)
            asset.set("name", name)
            setting = "texturedir" if asset.tag == "texture" else "meshdir"
            subfolder = settings.get(setting, settings.get("assetdir", "")).replace("\\", "/")
            places = [folder / subfolder / file, own_folder / subfolder / file, own_folder / file]
            if found := next(filter(Path.is_file, places), None):
                asset.set("file", str(found))
                continue
            sought = asset.attrib.pop("sought", None) or f"{file} (sought at {places[0]})"
            del asset.attrib["file"]
            if asset.tag == "mesh":
                asset.attrib.update(_STAND_IN)
                missing_meshes[name] = sought
            elif asset.tag == "texture":
                asset.attrib.update({"builtin": "flat", "width": "1", "height": "1"})
                repairs.add("Left out missing textures", sought)
            else:
                raise ModelError(f"cannot find {sought}")
    return missing_meshes
