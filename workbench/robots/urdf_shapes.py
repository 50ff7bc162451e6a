"""URDF's visual and collision shapes, written as MJCF geoms."""

from pathlib import Path

import numpy as np
from lxml import etree

from motrix_workbench.controllers import rotations
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.robots.document import Element, add, number, numbers
from motrix_workbench.robots.packages import Packages
from motrix_workbench.robots.repairs import Repairs

OWN_COLOURS = "the mesh's own colours"  # the name of a material that stands for none
SOUGHT = "sought"  # an attribute that says where a missing file was looked for
_LIGHT_GREY = (0.75, 0.76, 0.78, 1)
_COLOURED_FORMATS = {".dae", ".glb", ".gltf"}


def origin(holder: Element | None) -> dict[str, Array]:
    """An element's <origin>, as MJCF attributes."""
    element = None if holder is None else holder.find("origin")
    roll, pitch, yaw = rotations.from_rotvec(np.diag(numbers(element, "rpy", 0, 0, 0)))
    xyzw = rotations.multiply(yaw, rotations.multiply(pitch, roll))
    return {"pos": numbers(element, "xyz", 0, 0, 0), "quat": xyzw[[3, 0, 1, 2]]}


class UrdfShapes:
    def __init__(
        self, robot: Element, assets: Element, packages: Packages, repairs: Repairs
    ) -> None:
        self.assets, self.packages, self.repairs = assets, packages, repairs
        self.meshes: dict[tuple[str, ...], Element] = {}
        # A material defined in one link may be used by its name in another.
        self.materials = {m.get("name"): m for m in robot.iter("material") if len(m)}
        add(assets, "material", name=OWN_COLOURS)

    def add_to(self, body: Element, link: Element) -> None:
        for part in link.iterchildren("visual", "collision"):
            shape = part.find("geometry/*")
            attributes = None if shape is None else self._shape(shape)
            if attributes is None:
                self.repairs.add(
                    "Left out shapes of no known kind or no size", link.get("name", "")
                )
                continue
            if part.tag == "visual":
                attributes |= self._paint(part, attributes) | {"contype": "0", "conaffinity": "0"}
            group = "2" if part.tag == "visual" else "3"
            # In a URDF, shapes have no mass.
            add(body, "geom", group=group, density=0, **origin(part), **attributes)

    def _shape(self, shape: Element) -> dict[str, object] | None:
        if shape.tag == "mesh" and shape.get("filename"):
            return {"type": "mesh", "mesh": self._mesh(shape)}
        radius, half_length = number(shape, "radius"), number(shape, "length") / 2
        sizes: dict[object, Array | list[float]] = {
            "box": numbers(shape, "size", 0, 0, 0) / 2,
            "sphere": [radius],
            "cylinder": [radius, half_length],
            "capsule": [radius, half_length],
        }
        size = sizes.get(shape.tag, [0.0])
        return {"type": shape.tag, "size": size} if np.min(size) > 0 else None

    def _mesh(self, shape: Element) -> str:
        """The name of an asset for this file and scale."""
        reference = shape.get("filename", "")
        key = (reference, shape.get("scale", ""))
        if key not in self.meshes:
            places = self.packages.places(reference)
            file = next(filter(Path.is_file, places), places[0])
            one_number = len(numbers(shape, "scale")) == 1
            scale = np.ones(3) * numbers(shape, "scale", *[1] * (1 if one_number else 3))
            name = f"mesh {len(self.meshes)}"
            asset = add(
                self.assets, "mesh", name=name, file=str(file), scale=scale * mesh_unit(file)
            )
            if not file.is_file():
                hint = "; --package NAME=DIR locates a package" if "package:" in reference else ""
                asset.set(
                    SOUGHT, f"{reference} (sought at {', '.join(map(str, places[:4]))}{hint})"
                )
            self.meshes[key] = asset
        return self.meshes[key].get("name", "")

    def _paint(self, visual: Element, shape: dict[str, object]) -> dict[str, object]:
        """As in RViz, a mesh that has colours keeps them."""
        material = visual.find("material")
        if material is not None and not len(material):
            material = self.materials.get(material.get("name"))
        colour = None if material is None else material.find("color")
        if "mesh" in shape:
            reference = next(visual.iterfind("geometry/mesh")).get("filename", "")
            suffix = Path(reference).suffix.lower()
            if suffix in _COLOURED_FORMATS or (suffix == ".obj" and colour is None):
                return {"material": OWN_COLOURS}
        return {"rgba": numbers(colour, "rgba", *_LIGHT_GREY)}


def mesh_unit(file: Path) -> float:
    """The metres in a mesh's unit of length. Only COLLADA states one, in its first element."""
    if file.suffix.lower() != ".dae" or not file.is_file():
        return 1.0
    parser = etree.XMLPullParser(tag="{*}unit", recover=True, resolve_entities=False)
    with file.open("rb") as stream:
        parser.feed(stream.read(2**14))
    return next((number(unit, "meter", 1) for _, unit in parser.read_events()), 1.0)
