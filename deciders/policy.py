"""A trained network, run by onnxruntime."""

import json
from pathlib import Path

import numpy as np
import onnxruntime

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.deciders.adapter import twist_space
from motrix_workbench.deciders.base import twist_columns
from motrix_workbench.deciders.exports import check_trained_on, is_motrixlabs
from motrix_workbench.envs import Env, Observation
from motrix_workbench.envs.scaling import unscaled
from motrix_workbench.envs.spaces import TWIST
from motrix_workbench.errors import InputError, unknown

_DTYPES = {"tensor(float)": np.float32, "tensor(double)": np.float64, "tensor(float16)": np.float16}
# Such a policy drives the first arm, with or without a gripper, and the rest stays still.
_ONE_ARM = (TWIST, (*TWIST, "grip"))
_SCALES = ("units", "bounds")
_RESHAPING = {"Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Cast"}


class Policy:
    """Reads `obs.policy`, or those of its terms that the file's metadata lists.

    `scaled` says whether its outputs go from -1 to 1 between the action's bounds. If not, they
    are in the action's own units.
    """

    def __init__(self, path: Path, env: Env):
        self._session = _open(path)
        self._input = self._session.get_inputs()[0]
        metadata = self._session.get_modelmeta().custom_metadata_map
        try:
            check_trained_on(metadata, env)
            self._columns = _observed_columns(metadata, env)
            self.action_kind, outputs = _checked_action(metadata, env)
            self._check_shapes(env, outputs)
            self.scaled = _is_scaled(path, metadata, env)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        except (ValueError, TypeError) as error:
            raise InputError(f"{path}: its metadata is malformed ({error})") from None
        self._space = twist_space(env) if self.action_kind else env.action_space
        self._width = self._space.shape[0]
        one_arm = self.action_kind and outputs in _ONE_ARM
        self._driven = twist_columns(env)[0].stop if one_arm else self._width

    def reset(self, env_ids: Array) -> None:
        pass

    def act(self, obs: Observation) -> Array:
        given = self._run(obs.policy[:, self._columns])[:, : self._driven]
        actions = np.zeros((len(given), self._width), given.dtype)
        actions[:, : given.shape[1]] = given
        return unscaled(self._space, actions) if self.scaled else actions

    def _check_shapes(self, env: Env, outputs: tuple[str, ...]) -> None:
        taken, offered = tuple(self._input.shape), (env.num_envs, len(self._columns))
        if isinstance(taken[-1], int) and taken[-1] != offered[-1]:
            raise InputError(
                f"it takes observations of shape {taken}, and {env.name} gives {offered}"
            )
        try:
            given, wanted = self._run(np.zeros(offered)).shape, (env.num_envs, len(outputs))
        except Exception as error:
            raise InputError(f"it fails on observations of shape {offered}: {error}") from None
        if given != wanted:
            raise InputError(f"it gives actions of shape {given}, and {env.name} takes {wanted}")

    def _run(self, rows: Array) -> Array:
        name, shape = self._input.name, self._input.shape
        rows = np.ascontiguousarray(rows, _DTYPES[self._input.type])
        if len(shape) == 1:
            return np.array([self._session.run(None, {name: row})[0] for row in rows])
        size = shape[0] if isinstance(shape[0], int) else len(rows)
        padded = np.resize(rows, (-(-len(rows) // size), size, rows.shape[1]))
        return np.concatenate([self._session.run(None, {name: b})[0] for b in padded])[: len(rows)]


def _open(path: Path) -> onnxruntime.InferenceSession:
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # its spinning workers would starve the loop
    options.log_severity_level = 4
    try:
        session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    except Exception as error:  # its errors share no base class
        raise InputError(f"{path} is not a usable ONNX file: {error}") from None
    inputs = session.get_inputs()
    if len(inputs) != 1 or inputs[0].type not in _DTYPES or len(inputs[0].shape) not in (1, 2):
        found = ", ".join(f"{i.name} {i.type} {i.shape}" for i in inputs)
        raise InputError(f"{path} must have one float input of (batch, width), not: {found}")
    return session


def _is_scaled(path: Path, metadata: dict[str, str], env: Env) -> bool:
    """Trainers that end a network in tanh stretch it to the bounds outside of what they export."""
    if scale := metadata.get("action_scale"):
        if scale not in _SCALES:
            raise unknown("action_scale", scale, _SCALES)
        return scale == "bounds"
    names_its_action = "action_kind" in metadata or "action_names" in metadata
    return not (names_its_action or is_motrixlabs(metadata, env)) and _ends_in_tanh(path)


def _ends_in_tanh(path: Path) -> bool:
    import onnx

    graph = onnx.load(path, format="protobuf", load_external_data=False).graph
    makers = {output: node for node in graph.node for output in node.output}
    node = makers.get(graph.output[0].name)
    while node and node.op_type in _RESHAPING:
        node = makers.get(node.input[0])
    return node is not None and node.op_type == "Tanh"


def _observed_columns(metadata: dict[str, str], env: Env) -> Array:
    layout, columns = env.policy_layout, np.arange(env.policy_layout.size)
    if "observation_terms" not in metadata:
        return columns
    chosen = []
    for name, width in json.loads(metadata["observation_terms"]):
        if name not in layout.slices:
            raise InputError(
                f"it observes {name}, and {env.name} has only: {', '.join(layout.slices)}"
            )
        chosen.append(columns[layout.slices[name]])
        if len(chosen[-1]) != width:
            raise InputError(f"its {name} has shape ({width},), and the env's {chosen[-1].shape}")
    return np.concatenate(chosen)


def _checked_action(metadata: dict[str, str], env: Env) -> tuple[str | None, tuple[str, ...]]:
    """The decider's `action_kind`, and the names of the network's outputs."""
    if (trained := metadata.get("env", env.name)) != env.name:
        raise InputError(f"it was trained on {trained}, not on {env.name}")
    if not np.isclose(period := float(metadata.get("ctrl_dt", env.ctrl_dt)), env.ctrl_dt):
        raise InputError(f"it acts every {period} s, and the env every {env.ctrl_dt} s")
    space, twists = env.action_space, twist_space(env).names
    kind = metadata.get("action_kind", space.kind)
    usual = space.names if kind == space.kind else twists
    names = tuple(json.loads(metadata.get("action_names", "[]"))) or usual
    if kind == "twist" and names in (twists, *_ONE_ARM):
        return kind, names
    if kind != space.kind or names != space.names:
        meaning = metadata.get("action_meaning", kind)
        raise InputError(
            f"its action is {meaning} ({', '.join(names)}), "
            f"and the env's is {space.meaning} ({', '.join(space.names)})"
        )
    return None, names
