"""Expanding xacro. A macro is a program, so it runs in a process with limits on time and memory."""

import io
import json
import os
import subprocess
import sys
from pathlib import Path

from motrix_workbench.errors import ModelError
from motrix_workbench.robots.document import MAX_XML_BYTES, Element, parse_xml
from motrix_workbench.robots.packages import Packages

MAX_SECONDS = 10
MAX_MEMORY = 2**30


def has_macros(robot: Element) -> bool:
    """Many expanded files still declare the namespace, so look for its use."""
    return bool(
        robot.xpath(
            "//*[starts-with(name(), 'xacro:')]"
            " | /robot/*[self::link or self::joint]//@*[contains(., '${') or contains(., '$(')]"
        )
    )


def expand_macros(packages: Packages) -> Element:
    given = json.dumps(packages.given, default=str)
    code = f"from {__name__} import _expand; _expand()"
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-c", code, packages.urdf, given],
            capture_output=True,
            timeout=MAX_SECONDS,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},  # each thread reserves memory
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise ModelError(f"xacro did not finish within the limit of {MAX_SECONDS} s") from None
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise ModelError(f"xacro cannot expand it: {cause}")
    return parse_xml(done.stdout, "what xacro made of it")


def _expand() -> None:
    import xacro  # type: ignore[import-untyped]
    from xacro import substitution_args

    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY, MAX_MEMORY))
    packages = Packages(Path(sys.argv[1]), json.loads(sys.argv[2]))

    def find(name: str) -> str:
        return str(packages.folder(name))

    # The library's own $(find) needs an installed ROS.
    substitution_args._eval_find = substitution_args._eval_dict["find"] = find
    # Given bytes, its XML parser honours the declared encoding; by itself it assumes the locale's.
    parse = xacro.parse
    xacro.parse = lambda _, filename: parse(io.BytesIO(Path(filename).read_bytes()), filename)
    try:
        text = xacro.process_file(str(packages.urdf)).toxml("utf-8")
    except Exception as error:  # a macro's expressions can raise anything
        sys.exit(" ".join(str(error).split())[:500] or type(error).__name__)
    if len(text) > MAX_XML_BYTES:
        sys.exit(f"the result is larger than the limit of {MAX_XML_BYTES >> 20} MiB")
    sys.stdout.buffer.write(text)
