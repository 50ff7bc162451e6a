"""One MJCF document from a file and those that it includes."""

from pathlib import Path

from motrix_workbench.errors import ModelError
from motrix_workbench.robots.document import MAX_XML_BYTES, Element, read_xml, remove

FOLDER = "included_from"  # an attribute that keeps the folder of an asset's own file

_SECTIONS_OF_SETTINGS = {"mujoco", "compiler", "option", "visual", "default"}


def expand_includes(root: Element, path: Path) -> None:
    """Replace each <include> by its file's content, and join the sections that then repeat."""
    seen = {path.resolve()}
    size = path.stat().st_size
    pending = [(include, path) for include in root.iter("include")]
    while pending:
        include, holder = pending.pop()
        file = _find(include.get("file", ""), holder, path)
        if file.resolve() in seen:
            raise ModelError(f"{holder.name} includes {file.name} a second time, or in a cycle")
        seen.add(file.resolve())
        size += file.stat().st_size
        if size > MAX_XML_BYTES:
            raise ModelError(f"with its includes it passes the limit of {MAX_XML_BYTES >> 20} MiB")
        content = read_xml(file)
        for asset in content.iter("mesh", "texture", "hfield"):
            asset.set(FOLDER, str(file.parent))
        pending += [(inner, file) for inner in content.iter("include")]
        for child in list(content):
            include.addprevious(child)
        remove(include)
    _join_repeats(root)


def _find(name: str, holder: Path, main: Path) -> Path:
    folders = dict.fromkeys([main.parent, holder.parent])
    for folder in folders:
        if (file := folder / name.replace("\\", "/")).is_file():
            return file
    sought = " or ".join(map(str, folders))
    raise ModelError(f"{holder.name} includes {name!r}, which is not in {sought}")


def _join_repeats(parent: Element) -> None:
    first: dict[tuple[str, str], Element] = {}
    for child in list(parent):
        kept = first.setdefault((str(child.tag), child.get("class", "main")), child)
        if kept is not child:
            kept.attrib.update(child.attrib)
            kept.extend(list(child))
            remove(child)
    for child in parent:
        if child.tag in _SECTIONS_OF_SETTINGS:
            _join_repeats(child)
