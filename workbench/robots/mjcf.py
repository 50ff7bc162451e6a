"""From an MJCF document to the engine's description of it."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np
from lxml import etree

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.engine import chatter, failures_as, msd
from motrix_workbench.errors import ModelError
from motrix_workbench.robots import frames
from motrix_workbench.robots.document import (
    Element,
    check_size,
    number,
    numbers,
    read_xml,
    remove,
)
from motrix_workbench.robots.includes import FOLDER, expand_includes
from motrix_workbench.robots.inertia import repair_inertials
from motrix_workbench.robots.repairs import Repairs
from motrix_workbench.robots.tree import Tree, unused_name

SPEED_LIMIT = "speed_limit:"  # the start of a <numeric>'s name; the rest names the joint
MAX_ATTACHED = 16
_STAND_IN = {"vertex": "0 0 0  1 0 0  0 1 0  0 0 1", "face": "0 2 1  0 1 3  0 3 2  1 2 3"}


@dataclass(kw_only=True)
class Description:
    """A parsed file, with what the engine's own description has no place for."""

    world: msd.World
    keyframes: dict[str, dict[str, Array]]  # the first, and home
    speed_limits: dict[str, float]
    missing_meshes: dict[str, str]  # by asset name: which file, and where it was sought
    digest: str


def describe(root: Element, path: Path, repairs: Repairs) -> Description:
    return _describe(root, path, repairs, count(1))


def _describe(root: Element, path: Path, repairs: Repairs, attached: Iterator[int]) -> Description:
    """The engine cannot read <attach>, so each becomes an empty link that gets its model after."""
    expand_includes(root, path)
    digest = _digest(root)
    files = {
        m.get("name") or Path(m.get("file", "")).stem: m.get("file", "")
        for m in root.iterfind("asset/model")
    }
    etree.strip_elements(root, "model")
    parts = []
    for attach in list(root.iter("attach")):
        if (index := next(attached)) > MAX_ATTACHED:
            raise ModelError(f"it attaches more than {MAX_ATTACHED} models, or does so in a cycle")
        model, body, prefix = attach.get("model", ""), attach.get("body"), attach.get("prefix", "")
        file = path.parent / files.get(model, model)
        part = _describe(read_xml(file), file, repairs, attached)
        attach.clear()
        attach.tag, attach.attrib["name"] = "body", (mount := f"attachment_{index}")
        parts.append((mount, part, body, prefix))
    whole = _parse(root, path.parent, digest, repairs)
    for attachment in parts:
        _attach(whole, *attachment)
    return whole


def _parse(root: Element, folder: Path, digest: str, repairs: Repairs) -> Description:
    bodies = list(root.iter("body"))
    check_size(links=len(bodies))
    check_size(depth=max((1 + len(list(b.iterancestors("body"))) for b in bodies), default=0))
    keys = root.findall("keyframe/key")[:1] + root.findall("keyframe/key[@name='home']")[:1]
    keyframes = {key.get("name", "without a name"): numbers(key, "qpos") for key in keys}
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
    first, last = numbers(root.find("compiler"), "inertiagrouprange", 0, np.inf)
    etree.strip_attributes(root, "inertiagrouprange")  # which the engine would ignore
    missing_meshes = _locate_assets(root, folder, repairs)
    with chatter() as warnings, failures_as(ModelError, "the engine cannot read it"):
        world = msd.from_str(etree.tostring(root, encoding="unicode"))
    if ignored := re.findall(r"^\s*(\S+) at line", "\n".join(warnings), re.MULTILINE):
        repairs.add("The engine ignores", *(field.replace("@", " ") for field in ignored))
    tree = Tree(world)
    for _, geom in tree.geoms():
        if not first <= geom.visual.group <= last:
            geom.inertial.mass = 0.0
    return Description(
        world=world,
        keyframes={key: _read_keyframe(tree, qpos) for key, qpos in keyframes.items()},
        speed_limits=speed_limits,
        missing_meshes=missing_meshes,
        digest=digest,
    )


def _attach(
    whole: Description, mount: str, part: Description, body: str | None, prefix: str
) -> None:
    with failures_as(ModelError, f"the engine cannot attach {body or 'a model'}"):
        whole.world.attach(part.world, mount, body, other_prefix=prefix)
    whole.speed_limits |= {prefix + name: speed for name, speed in part.speed_limits.items()}
    whole.missing_meshes |= {prefix + name: file for name, file in part.missing_meshes.items()}
    for key, positions in part.keyframes.items():
        whole.keyframes.setdefault(key, {}).update((prefix + j, q) for j, q in positions.items())
    whole.digest += part.digest


def _read_keyframe(tree: Tree, qpos: Array) -> dict[str, Array]:
    """Split MJCF's qpos by joint, or by link for a free body. What it leaves out is not set."""
    sizes = {}
    for root, body in tree.bodies.items():
        if body.free is not None:
            sizes[root] = 7
        sizes |= {j: 4 if tree.is_ball(j) else 1 for j in tree.joints_of(tree.subtree(root))}
    parts = dict(zip(sizes, np.split(qpos, np.cumsum(list(sizes.values()))), strict=False))
    parts = {name: part for name, part in parts.items() if len(part) == sizes[name]}
    for part in parts.values():
        if len(part) > 1:
            part[-4:] = frames.unit(np.roll(part[-4:], -1))
    return parts


def _digest(root: Element) -> str:
    """Blind to encoding, layout, comments and the place of files."""
    places = {"file", "meshdir", "texturedir", "assetdir", FOLDER}
    content = [
        (e.tag, len(e), sorted((k, v.split()) for k, v in e.items() if k not in places))
        for e in root.iter()
    ]
    return hashlib.sha256(ascii(content).encode()).hexdigest()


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
    missing_meshes, seen = {}, set()
    for asset in root.findall("asset/*"):
        own_folder = Path(asset.attrib.pop(FOLDER, str(folder)))
        if asset.get("type") == "skybox":
            remove(asset)
        elif file := asset.get("file", "").replace("\\", "/"):
            name = asset.get("name", Path(file).stem)
            if (asset.tag, name) in seen:
                repairs.add("Used the first of assets with one name", name)
                remove(asset)
                continue
            seen.add((asset.tag, name))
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
                raise ModelError(f"there is no {sought}")
    return missing_meshes
