"""The engine's own additions to MJCF, carried through MuJoCo's compiler as `user` numbers."""

from lxml import etree

from motrix_workbench.robots.document import Element

# For each element, the attributes in the order of its numbers.
_ATTRIBUTES = {
    "geom": ("_hard", "_bounciness", "_erp"),
    "joint": ("hardlimit",),
    "position": ("implicit",),
}
HARD, BOUNCINESS, ERP, HOLLOW = range(4)  # of a geom; HOLLOW is its mesh's `acd`
_PLACES = "worldbody//geom | worldbody//joint | actuator/position"


def carry_extensions(root: Element) -> None:
    """This replaces the file's own `user` numbers, which mean nothing to the physics."""
    etree.strip_attributes(root, "user")
    names = ["acd", *(name for group in _ATTRIBUTES.values() for name in group)]
    if not any(root.find(f".//*[@{name}]") is not None for name in names):
        return
    classes = {default.get("class", "main"): default for default in root.iter("default")}

    def stated(element: Element, attribute: str) -> str:
        """By the element itself, or else by its class or those that the class lies in."""
        inherited = (parent.get("childclass") for parent in element.iterancestors())
        default = classes.get(element.get("class") or next(filter(None, inherited), "main"))
        lineage = [] if default is None else [default, *default.iterancestors("default")]
        holders = [element, *(part for each in lineage for part in each.findall(str(element.tag)))]
        return next(filter(None, (holder.get(attribute) for holder in holders)), "0")

    hollow = {mesh.get("name"): stated(mesh, "acd") for mesh in root.iterfind("asset/mesh")}
    for element in root.xpath(_PLACES):
        values = [stated(element, name) for name in _ATTRIBUTES[element.tag]]
        if element.tag == "geom":
            values.append(hollow.get(stated(element, "mesh"), "0"))
        element.set("user", " ".join(values).replace("true", "1").replace("false", "0"))
    etree.strip_attributes(root, *names)
