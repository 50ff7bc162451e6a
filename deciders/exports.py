"""Finds the network in what MotrixLab writes: a run's directory, or a deploy artifact."""

import hashlib
import json
from pathlib import Path

from motrix_workbench.bridges.motrixlab import PREFIX, TASK_PREFIX
from motrix_workbench.envs import Env
from motrix_workbench.errors import InputError

_CHECKPOINTS = (".pt", ".pth")
_SCHEMA = "motrix-deploy/v1"


def is_export(path: Path) -> bool:
    return path.suffix.lower() in _CHECKPOINTS or path.is_dir()


def find_onnx(path: Path, env: Env) -> Path:
    """A checkpoint is never opened: that would need torch, and could run code."""
    if not path.is_dir():
        run = path.parent.parent if path.parent.name == "checkpoints" else "RUN_DIRECTORY"
        raise InputError(f"{path} is a torch checkpoint; {_how_to_export(run)}")
    for onnx in (path / "checkpoints" / "policy.onnx", path / "policy.onnx"):
        if onnx.is_file():
            return onnx
    run = path.parent if path.name == "checkpoints" else path
    if (run / "checkpoints").is_dir():
        raise InputError(f"{run} has no checkpoints/policy.onnx; {_how_to_export(run)}")
    if (path / "manifest.json").is_file():
        return _artifact_policy(path, env)
    raise InputError(
        f"{path} is neither a MotrixLab run, with checkpoints/, nor a deploy artifact, with "
        "manifest.json"
    )


def check_trained_on(metadata: dict[str, str], env: Env) -> None:
    """MotrixLab's exporter notes the env's name in the ONNX file."""
    foreign = env.name.startswith(PREFIX)
    name = env.name.rpartition(":")[2] if foreign else TASK_PREFIX + env.name
    trained = metadata.get("env_name", name)
    # One of our tasks may have been registered under any name; then only its shapes can tell.
    if trained != name and (foreign or trained.startswith(TASK_PREFIX)):
        raise InputError(f"it was trained on {trained}; open that with --env {PREFIX}{trained}")


def is_motrixlabs(metadata: dict[str, str], env: Env) -> bool:
    """Whether MotrixLab exported the network, or owns the env that it is for."""
    return "env_name" in metadata or env.name.startswith(PREFIX)


def _how_to_export(run: Path | str) -> str:
    return f"export it with `mxlab export-onnx run_dir={run}`, then pass that directory"


def _artifact_policy(root: Path, env: Env) -> Path:
    """MotrixLab's own reader refuses an artifact whose task is not installed."""
    file = root / "manifest.json"
    try:
        manifest = json.loads(file.read_bytes())
        if (schema := manifest["schema_version"]) != _SCHEMA:
            raise InputError(f"{file} has the schema {schema}, and only {_SCHEMA} is known")
        onnx, expected = root / manifest["policy"]["payload_path"], manifest["policy"]["sha256"]
        period = float(manifest["control"]["period_s"])
    except InputError:
        raise
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{file} is not a deploy manifest: {error!r}") from None
    if not (onnx.resolve().is_relative_to(root.resolve()) and onnx.is_file()):
        raise InputError(f"{file} names the policy {onnx}, which is not a file in the artifact")
    with onnx.open("rb") as content:
        if hashlib.file_digest(content, "sha256").hexdigest() != expected:
            raise InputError(f"{onnx} has changed since its export: its SHA-256 is not {expected}")
    if not abs(period - env.ctrl_dt) < 1e-6:
        raise InputError(f"{root} acts every {period} s, and the env every {env.ctrl_dt} s")
    return onnx
