"""Words and numbers for a terminal. Nothing here imports Textual."""

import getpass
import math
import os
from urllib.parse import urlsplit

from motrix_workbench.settings import Value


def printable(text: str) -> str:
    """One line that a terminal can only show: line breaks become spaces, other controls go."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else " " for c in text if c.isprintable() or c.isspace())


def number(value: float) -> str:
    """At most 7 characters, with the point in a steady place for ordinary sizes."""
    size = abs(value)
    if math.isnan(size):
        return "–"
    if size >= 1e5 or 1e-5 < size < 1e-4:
        return f"{value:.0e}".replace("e-0", "e-").replace("e+0", "e")
    decimals = 4 if size < 0.1 else 3 if size < 10 else 1 if size < 1000 else 0
    return f"{value:z.{decimals}f}"


def spelled(value: Value) -> str:
    """A setting's value, as the user would type it."""
    if isinstance(value, bool):
        return "on" if value else "off"
    return value if isinstance(value, str) else f"{value:g}"


def ssh_line(url: str) -> str:
    """Under SSH, the command that brings the page to the user's machine; otherwise empty."""
    connection, page = os.environ.get("SSH_CONNECTION", "").split(), urlsplit(url)
    if len(connection) != 4 or not page.port:
        return ""
    _, _, server, ssh_port = connection
    host = page.netloc.rpartition(":")[0]
    option = "" if ssh_port == "22" else f" -p {ssh_port}"
    return f"ssh -L {page.port}:{host}:{page.port}{option} {getpass.getuser()}@{server}"


def without_common_stem(names: tuple[str, ...]) -> list[str]:
    """`left/waist` and `left/elbow` become `waist` and `elbow`."""
    stems = ["", *(names[0][: i + 1] for i, c in enumerate(names[0][:-1]) if c in "/_")]
    stem = [stem for stem in stems if all(name.startswith(stem) for name in names)][-1]
    return [name.removeprefix(stem) for name in names]
