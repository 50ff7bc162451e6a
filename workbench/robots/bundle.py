"""A model's files, gathered into one MJCF document that MuJoCo can read from any folder."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from lxml import etree

from motrix_workbench.errors import ModelError
from motrix_workbench.robots.document import (
    MESH_SUFFIXES,
    Element,
    add,
    check_size,
    read_xml,
    remove,
)
from motrix_workbench.robots.includes import FOLDER, expand_includes
from motrix_workbench.robots.inertia import repair_inertials
from motrix_workbench.robots.macros import expand_macros, has_macros
from motrix_workbench.robots.packages import Packages
from motrix_workbench.robots.repairs import Repairs
from motrix_workbench.robots.tree import unused_name
from motrix_workbench.robots.urdf import urdf_to_mjcf
from motrix_workbench.robots.urdf_shapes import OWN_COLOURS, SOUGHT, mesh_unit

MAX_ATTACHED = 16


@dataclass(kw_only=True)
class Bundle:
    """Every path in it is absolute."""

    path: Path
    root: Element
    is_urdf: bool = False
    attached: dict[str, "Bundle"] = field(default_factory=dict)  # by the `file` that names each
    files: list[Path] = field(default_factory=list)  # all that it stands on, missing ones too
    arguments: list[str] = field(default_factory=list)  # those that its xacro used
    sought: dict[str, str] = field(default_factory=dict)  # by missing file: where it was sought

    def texts(self) -> list[bytes]:
        inner = (text for part in self.attached.values() for text in part.texts())
        return [etree.tostring(self.root), *inner]

    def digest(self) -> str:
        """Blind to encoding, layout, comments and the place of files."""
        places = {"file", "meshdir", "texturedir", "assetdir"}
        content = [
            (e.tag, len(e), sorted((k, v.split()) for k, v in e.items() if k not in places))
            for e in self.root.iter()
        ]
        inner = [part.digest() for part in self.attached.values()]
        return hashlib.sha256(ascii([content, inner]).encode()).hexdigest()


def read_bundle(
    path: Path, packages: Mapping[str, Path | str], xacro: Mapping[str, str], repairs: Repairs
) -> Bundle:
    """From MJCF, URDF or xacro, which the root element tells apart, or from a bare mesh."""
    if path.suffix.lower() in MESH_SUFFIXES and path.is_file():
        return gather(Bundle(path=path, root=_around_mesh(path)), repairs)
    bundle = Bundle(path=path, root=read_xml(path), files=[path])
    if bundle.root.tag not in ("mujoco", "mujocoinclude", "robot"):
        raise ModelError(
            f"its root element is <{bundle.root.tag!s}>; MJCF has <mujoco> and URDF <robot>"
        )
    if bundle.root.tag == "robot":
        finder = Packages(path, packages)
        if has_macros(bundle.root):
            bundle.root, included, bundle.arguments = expand_macros(finder, xacro)
            bundle.files += included
        bundle.root, bundle.is_urdf = urdf_to_mjcf(bundle.root, finder, repairs), True
    else:
        bundle.files += expand_includes(bundle.root, path)
    return gather(bundle, repairs)


def gather(bundle: Bundle, repairs: Repairs, attached: Iterator[int] | None = None) -> Bundle:
    """Find its assets and the models that it attaches, and mend what MuJoCo would refuse."""
    root, attached = bundle.root, attached or count(1)
    root.tag = "mujoco"
    bodies = list(root.iter("body"))
    check_size(links=len(bodies))
    check_size(depth=max((1 + len(list(b.iterancestors("body"))) for b in bodies), default=0))
    if root.find("sensor/*") is not None:
        repairs.add("Left out the file's sensors")
    etree.strip_elements(root, "sensor", "size", "statistic")
    _rename_duplicates(root, repairs)
    repair_inertials(root, repairs)
    _locate_assets(bundle, repairs)
    for model in root.iterfind("asset/model"):
        if next(attached) > MAX_ATTACHED:
            raise ModelError(f"it attaches more than {MAX_ATTACHED} models, or does so in a cycle")
        path = Path(model.get("file", ""))
        part = Bundle(path=path, root=read_xml(path))
        part.files += expand_includes(part.root, path)
        bundle.attached[str(path)] = gather(part, repairs, attached)
        bundle.files += part.files
        bundle.sought |= part.sought
    return bundle


def _around_mesh(path: Path) -> Element:
    root = etree.Element("mujoco")
    assets = add(root, "asset")
    add(assets, "mesh", name=path.stem, file=str(path), scale=[mesh_unit(path)] * 3, acd="true")
    add(assets, "material", name=OWN_COLOURS)
    body = add(add(root, "worldbody"), "body", name=path.stem)
    add(body, "geom", type="mesh", mesh=path.stem, material=OWN_COLOURS, density=0)
    return root


def _rename_duplicates(root: Element, repairs: Repairs) -> None:
    for tag in ("body", "joint", "geom", "site", "camera", "light"):
        named = root.findall(f"worldbody//{tag}[@name]")
        taken = {element.get("name", "") for element in named}
        seen = {"world"} if tag == "body" else set()
        for index, element in enumerate(named):
            if (name := element.get("name", "")) and name in seen:
                element.set("name", unique := unused_name(f"{name}_{index}", taken))
                taken.add(unique)
                repairs.add("Renamed parts whose name was taken", f"{name} to {unique}")
            seen.add(name)


def _locate_assets(bundle: Bundle, repairs: Repairs) -> None:
    folder, settings, seen = bundle.path.parent, dict[str, str](), set()
    for compiler in bundle.root.iterfind("compiler"):
        settings.update(compiler.items())
    etree.strip_attributes(bundle.root, "meshdir", "texturedir", "assetdir", "strippath")
    for asset in bundle.root.findall("asset/*"):
        own_folder = Path(asset.attrib.pop(FOLDER, str(folder)))
        if asset.get("type") == "skybox":
            remove(asset)
            continue
        file = asset.get("file", "").replace("\\", "/")
        name = asset.get("name", "" if asset.tag == "model" else Path(file).stem)
        if name and (asset.tag, name) in seen:
            repairs.add("Used the first of assets with one name", name)
            remove(asset)
            continue
        seen.add((asset.tag, name))
        if not file:
            continue
        if settings.get("strippath") == "true":
            file = Path(file).name
        setting = "texturedir" if asset.tag == "texture" else "meshdir"
        subfolder = settings.get(setting, settings.get("assetdir", "")).replace("\\", "/")
        subfolder = "" if asset.tag == "model" else subfolder
        places = [folder / subfolder / file, own_folder / subfolder / file, own_folder / file]
        place = next(filter(Path.is_file, places), places[0])
        place = place.parent.resolve() / place.name  # MuJoCo would take out any `..` by itself
        sought = asset.attrib.pop(SOUGHT, None) or f"{file} (sought at {place})"
        if not place.is_file():
            bundle.sought[str(place)] = sought
        asset.set("file", str(place))
        if name:
            asset.set("name", name)
        bundle.files.append(place)
