"""One MJCF document from a file and those that it includes.

MuJoCo could join them, but it reads only UTF-8, and knows no limit on their size.
"""

from pathlib import Path

from motrix_workbench.errors import ModelError
from motrix_workbench.robots.document import MAX_XML_BYTES, Element, read_xml, remove

FOLDER = "included_from"  # an attribute that keeps the folder of an asset's own file


def expand_includes(root: Element, path: Path) -> list[Path]:
    """Replace each <include> by its file's content. Returns those files."""
    files = {path.resolve(): path}
    size = path.stat().st_size
    pending = [(include, path) for include in root.iter("include")]
    while pending:
        include, holder = pending.pop()
        file = _find(include.get("file", ""), holder, path)
        if file.resolve() in files:
            raise ModelError(f"{holder.name} includes {file.name} a second time, or in a cycle")
        files[file.resolve()] = file
        size += file.stat().st_size
        if size > MAX_XML_BYTES:
            raise ModelError(f"with its includes it passes the limit of {MAX_XML_BYTES >> 20} MiB")
        content = read_xml(file)
        for asset in content.iter("mesh", "texture", "hfield", "model"):
            if "file" in asset.attrib:
                asset.set(FOLDER, str(file.parent))
        pending += [(inner, file) for inner in content.iter("include")]
        for child in list(content):
            include.addprevious(child)
        remove(include)
    return list(files.values())[1:]


def _find(name: str, holder: Path, main: Path) -> Path:
    folders = dict.fromkeys([main.parent, holder.parent])
    for folder in folders:
        if (file := folder / name.replace("\\", "/")).is_file():
            return file
    sought = " or ".join(map(str, folders))
    raise ModelError(f"{holder.name} includes {name!r}, which is not in {sought}")
