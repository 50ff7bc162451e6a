"""A trained network from an ONNX file, and how it meets an env."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from motrix_workbench.bridges.lerobot import features
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.deciders.adapter import joint_position_space, twist_space
from motrix_workbench.deciders.base import Decider, twist_columns
from motrix_workbench.deciders.chunks.contract import Contract, View, missing_cameras
from motrix_workbench.deciders.chunks.player import Player
from motrix_workbench.deciders.exports import check_trained_on, is_motrixlabs
from motrix_workbench.deciders.network import Network
from motrix_workbench.envs import Env, Observation
from motrix_workbench.envs.scaling import unscaled
from motrix_workbench.envs.spaces import TWIST
from motrix_workbench.errors import InputError, unknown

# Such a policy drives the first arm, with or without a gripper, and the rest stays still.
_ONE_ARM = (TWIST, (*TWIST, "grip"))
_SCALES = ("units", "bounds")
_SPACES = {"twist": twist_space, "joint_position": joint_position_space}
_RESHAPING = {"Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Cast"}

Reader = Callable[[Observation], Array]


def open_policy(path: Path, env: Env, *, lockstep: bool) -> Decider:
    """One that gives chunks, sees pictures or has a rate of its own runs off the loop."""
    policy = Policy(path, env)
    contract = policy.contract
    if policy.network.gives_chunks or contract.views or "fps" in policy.network.metadata:
        return Player(str(path), partial(Network, path), lambda _: contract, env, lockstep=lockstep)
    return policy


class Policy:
    """Runs the network at each step.

    `scaled` says whether its outputs go from -1 to 1 between the action's bounds. If not, they
    are in the action's own units.
    """

    def __init__(self, path: Path, env: Env):
        self.network = network = Network(path)
        self._env, self._fresh, metadata = env, env.mask(None), network.metadata
        try:
            check_trained_on(metadata, env)
            self.action_kind, outputs = _checked_action(metadata, env)
            views = _views(network, env)
            self.contract = Contract(
                vectors=_readers(network, views, env),
                views=views,
                action_kind=self.action_kind,
                actions=self._actions,
                fps=_positive(metadata, "fps") or 1 / env.ctrl_dt,
                n_action_steps=round(_positive(metadata, "n_action_steps")) or None,
            )
            self._check_shapes(outputs)
            self.scaled = _is_scaled(path, network, env)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        except (ValueError, TypeError) as error:
            raise InputError(f"{path}: its metadata is malformed ({error})") from None
        self._space = _SPACES[self.action_kind](env) if self.action_kind else env.action_space
        self._width = self._space.shape[0]
        one_arm = self.action_kind and outputs in _ONE_ARM
        self._driven = twist_columns(env)[0].stop if one_arm else self._width

    def reset(self, env_ids: Array) -> None:
        self._fresh |= self._env.mask(env_ids)

    def act(self, obs: Observation) -> Array:
        inputs = {name: read(obs) for name, read in self.contract.vectors.items()}
        given = self.network.run(inputs, self._fresh)
        self._fresh[:] = False
        return self._actions(given)

    def _actions(self, given: Array) -> Array:
        given = given[..., : self._driven]
        actions = np.zeros((*given.shape[:-1], self._width), given.dtype)
        actions[..., : given.shape[-1]] = given
        if not self.scaled:
            return actions
        return unscaled(self._space, actions.reshape(-1, self._width)).reshape(actions.shape)

    def _check_shapes(self, outputs: tuple[str, ...]) -> None:
        env, network = self._env, self.network
        inputs = {name: read(env.state.obs) for name, read in self.contract.vectors.items()}
        for name, rows in inputs.items():
            taken = network.inputs[name]
            if isinstance(taken[-1], int) and taken[-1] != rows.shape[-1]:
                raise InputError(
                    f"it takes {name} of shape {taken}, and {env.name} gives {rows.shape}"
                )
        for name, (_, size) in self.contract.views.items():
            inputs[name] = np.zeros((env.num_envs, *size, 3), np.uint8)
        try:
            given = network.run(inputs, self._fresh).shape
        except Exception as error:
            offered = ", ".join(str(rows.shape) for rows in inputs.values())
            raise InputError(f"it fails on observations of shape {offered}: {error}") from None
        steps = given[1:-1] if network.gives_chunks else ()
        if given != (wanted := (env.num_envs, *steps, len(outputs))):
            raise InputError(f"it gives actions of shape {given}, and {env.name} takes {wanted}")


def _views(network: Network, env: Env) -> dict[str, View]:
    """A picture's input has its camera's name, and its channels first or last."""
    views = {}
    for name, shape in network.inputs.items():
        if len(shape) == 4:
            sides = shape[1:3] if shape[-1] == 3 else shape[2:]
            height, width = (
                side if isinstance(side, int) else usual
                for side, usual in zip(sides, env.cameras.size, strict=True)
            )
            views[name] = (name.removeprefix(features.IMAGES), (height, width))
    if missing := missing_cameras(views, env):
        raise InputError(missing[0])
    return views


def _readers(network: Network, views: dict[str, View], env: Env) -> dict[str, Reader]:
    """An input is the observation of its name. One of any other name, or a sole one, is flat."""
    columns, terms = _observed_columns(network.metadata, env), features.observable(env)
    names = [name for name in network.inputs if name not in views]
    readers: dict[str, Reader] = {}
    flat = []
    for name in names:
        if name == features.STATE:
            readers[name] = partial(features.read, features.joint_positions(env))
        elif name == features.ENVIRONMENT:
            usual = features.usual_terms(env, pictures=bool(views))
            readers[name] = partial(features.read, features.of_terms(env, usual))
        elif name in terms:
            readers[name] = partial(features.read, features.of_terms(env, [name]))
        else:
            readers[name] = lambda obs: obs.policy[:, columns]
            flat.append(name)
    if len(flat) > 1:
        raise InputError(
            f"its inputs {', '.join(flat)} are unknown, and only one can be obs.policy. "
            f"{env.name} has {', '.join([features.STATE, features.ENVIRONMENT, *terms])}; "
            "recurrent state NAME_in needs an output NAME_out"
        )
    if len(network.inputs) == 1 and names and network.inputs[names[0]][-1] == len(columns):
        return {names[0]: lambda obs: obs.policy[:, columns]}
    return readers


def _positive(metadata: dict[str, str], key: str) -> float:
    """0 if it is absent."""
    if key in metadata and not 0 < float(metadata[key]) < np.inf:
        raise ValueError(f"{key} is {metadata[key]}")
    return float(metadata.get(key, 0))


def _is_scaled(path: Path, network: Network, env: Env) -> bool:
    """Trainers that end a network in tanh stretch it to the bounds outside of what they export."""
    metadata = network.metadata
    if scale := metadata.get("action_scale"):
        if scale not in _SCALES:
            raise unknown("action_scale", scale, _SCALES)
        return scale == "bounds"
    names_its_action = "action_kind" in metadata or "action_names" in metadata
    if names_its_action or is_motrixlabs(metadata, env):
        return False
    return _ends_in_tanh(path, network.output)


def _ends_in_tanh(path: Path, action: str) -> bool:
    import onnx

    graph = onnx.load(path, format="protobuf", load_external_data=False).graph
    makers = {output: node for node in graph.node for output in node.output}
    node = makers.get(action)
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
    if kind == "joint_position":
        joints = joint_position_space(env).names
        names = tuple(json.loads(metadata.get("action_names", "[]"))) or joints
        if names in (joints, tuple(features.names(features.joint_positions(env)))):
            return kind, names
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
