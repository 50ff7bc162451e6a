"""Reading XML from users' files, within limits."""

from pathlib import Path

import numpy as np
from lxml import etree

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.errors import ModelError

Element = etree._Element

MESH_SUFFIXES = (".stl", ".obj", ".dae", ".glb", ".gltf", ".ply")
MAX_XML_BYTES = 16 * 2**20  # a file and all that it includes
MAX_MESH_BYTES = 256 * 2**20
MAX_LINKS = 1000
MAX_DEPTH = 100  # links from the root to a tip

# MuJoCo and ROS read past these, so shipped files have them.
_HARMLESS = {"NS_ERR_UNDEFINED_NAMESPACE", "ERR_HYPHEN_IN_COMMENT", "ERR_RESERVED_XML_NAME"}


def check_size(links: int = 0, depth: int = 0) -> None:
    if links > MAX_LINKS:
        raise ModelError(f"it has {links} links; the limit is {MAX_LINKS}")
    if depth > MAX_DEPTH:
        raise ModelError(f"it has a chain of more than {MAX_DEPTH} links, which is the limit")


def read_xml(path: Path) -> Element:
    if not path.is_file():
        raise ModelError(f"{path} {'is not a file' if path.exists() else 'does not exist'}")
    if path.stat().st_size > MAX_XML_BYTES:
        raise ModelError(f"{path} is larger than the limit of {MAX_XML_BYTES >> 20} MiB")
    try:
        return parse_xml(path.read_bytes(), str(path))
    except OSError as error:
        raise ModelError(f"cannot read {path}: {error.strerror}") from None


def parse_xml(text: bytes, origin: str) -> Element:
    parser = etree.XMLParser(
        recover=True, resolve_entities=False, remove_comments=True, remove_pis=True
    )
    root = etree.fromstring(text or b" ", parser)
    dtd = None if root is None else root.getroottree().docinfo.internalDTD
    if dtd is not None and dtd.entities():
        raise ModelError(f"{origin} declares XML entities, which are not expanded")
    for error in parser.error_log.filter_from_errors():
        if error.type_name not in _HARMLESS:
            raise ModelError(f"{origin} is not valid XML: line {error.line}: {error.message}")
    if root is None:
        raise ModelError(f"{origin} holds no XML element")
    return root


def numbers(element: Element | None, attribute: str, *default: float) -> Array:
    """An attribute's numbers. There must be as many as in the default, if one is given."""
    if element is None or not (text := element.get(attribute, "").strip()):
        return np.array(default, float)
    try:
        values = np.array(text.split(), float)
    except ValueError:
        values = np.array([np.nan])
    if np.isnan(values).any() or (default and len(values) != len(default)):
        wanted = {0: "numbers", 1: "a number"}.get(len(default), f"{len(default)} numbers")
        raise ModelError(
            f"line {element.sourceline}: <{element.tag!s}> needs {wanted} "
            f"for {attribute}, not {text[:60]!r}"
        )
    return values


def number(element: Element | None, attribute: str, default: float = 0.0) -> float:
    return float(numbers(element, attribute, default)[0])


def add(parent: Element, tag: str, **attributes: object) -> Element:
    """Append a child. Numbers and arrays become text, and attributes that are None are left out."""
    given = {name: as_text(value) for name, value in attributes.items() if value is not None}
    return etree.SubElement(parent, tag, given)


def as_text(value: object) -> str:
    if isinstance(value, str):
        return value
    return " ".join(f"{x:.9g}" for x in np.ravel(np.asarray(value, float)))


def remove(element: Element) -> None:
    if (parent := element.getparent()) is not None:
        parent.remove(element)
