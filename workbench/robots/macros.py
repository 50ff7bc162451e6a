"""Expanding xacro. A macro is a program, so it runs in a process with limits on time and memory."""

import io
import json
import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from motrix_workbench.errors import ModelError
from motrix_workbench.robots.document import MAX_XML_BYTES, Element, parse_xml
from motrix_workbench.robots.packages import Packages

MAX_SECONDS = 10  # of the processor, so that a busy machine refuses no good file
_PATIENCE = 12  # times that, by the clock: for a macro that waits, and on other systems than Linux
MAX_MEMORY = 2**30


def has_macros(robot: Element) -> bool:
    """Many expanded files still declare the namespace, so look for its use."""
    return bool(
        robot.xpath(
            "//*[starts-with(name(), 'xacro:')]"
            " | /robot/*[self::link or self::joint]//@*[contains(., '${') or contains(., '$(')]"
        )
    )


def expand_macros(
    packages: Packages, arguments: Mapping[str, str]
) -> tuple[Element, list[Path], list[str]]:
    """The URDF, the files that it included, and the arguments that it used."""
    job = json.dumps([packages.urdf, packages.given, dict(arguments), MAX_SECONDS], default=str)
    code = f"from {__name__} import _expand; _expand()"
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-c", code, job],
            capture_output=True,
            timeout=_PATIENCE * MAX_SECONDS,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},  # each thread reserves memory
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise ModelError(f"xacro did not finish in {_PATIENCE * MAX_SECONDS} s") from None
    if done.returncode < 0:  # ended by the system
        raise ModelError(f"xacro did not finish within the limit of {MAX_SECONDS} s")
    if done.returncode:
        raise ModelError(done.stderr.decode(errors="replace").strip().rpartition("\n")[2])
    text, files, used = json.loads(done.stdout.splitlines()[-1])
    return parse_xml(text.encode(), "what xacro made of it"), [Path(file) for file in files], used


def _expand() -> None:
    import xacro  # type: ignore[import-untyped]
    from xacro import substitution_args

    urdf, given, arguments, seconds = json.loads(sys.argv[1])
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY, MAX_MEMORY))
        resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
    packages, used = Packages(Path(urdf), given), set()

    def find(name: str) -> str:
        try:
            return str(packages.folder(name))
        except ModelError as error:
            sys.exit(str(error))

    def argument(name: str, args: Mapping[str, str]) -> str:
        used.add(name)
        if name not in args:
            sys.exit(f"it needs the argument {name!r}; give --xacro {name}=VALUE")
        return args[name]

    # The library's own $(find) needs an installed ROS.
    substitution_args._eval_find = substitution_args._eval_dict["find"] = find
    substitution_args._eval_arg = argument
    # Given bytes, its XML parser honours the declared encoding; by itself it assumes the locale's.
    parse = xacro.parse
    xacro.parse = lambda _, filename: parse(io.BytesIO(Path(filename).read_bytes()), filename)
    stated = set(arguments)  # xacro adds the defaults to them
    try:
        text = xacro.process_file(urdf, mappings=arguments).toxml()
    except Exception as error:  # a macro's expressions can raise anything
        cause = " ".join(str(error).split())[:500] or type(error).__name__
        # Makers give the argument that chooses a model a default that names none.
        defaults = ", ".join(f"{n}={arguments[n]}" for n in sorted(used - stated) if n in arguments)
        hint = f"; --xacro NAME=VALUE sets its arguments, which are {defaults}" if defaults else ""
        sys.exit(f"xacro cannot expand it: {cause}{hint}")
    if len(text) > MAX_XML_BYTES:
        sys.exit(f"what xacro made of it is larger than the limit of {MAX_XML_BYTES >> 20} MiB")
    print("\n" + json.dumps([text, xacro.all_includes, sorted(used)]))
