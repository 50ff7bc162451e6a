"""A LeRobot checkpoint, run by LeRobot's own library."""

import json
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from motrix_workbench.bridges.lerobot import require_lerobot
from motrix_workbench.bridges.lerobot.features import ACTION, ENVIRONMENT, IMAGES
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.deciders.chunks.contract import Wants, fit
from motrix_workbench.deciders.chunks.player import Player
from motrix_workbench.envs import Env
from motrix_workbench.errors import InputError, summary

_PLACES = (".", "pretrained_model", "last/pretrained_model", "checkpoints/last/pretrained_model")


def open_checkpoint(folder: Path, env: Env, *, lockstep: bool) -> Player:
    """`folder` is a model's, a checkpoint's, or a training run's for its last checkpoint."""
    require_lerobot("A LeRobot checkpoint")
    found = [folder / place for place in _PLACES if (folder / place / "config.json").is_file()]
    if not found:
        raise InputError(
            f"{folder} is no LeRobot checkpoint: it has no config.json, nor "
            "checkpoints/last/pretrained_model"
        )
    model = partial(Checkpoint, found[0].resolve(), env.task.sentence)
    return Player(str(folder), model, partial(fit, env=env), env, lockstep=lockstep)


class Checkpoint:
    def __init__(self, folder: Path, task: str):
        from lerobot.configs import PreTrainedConfig
        from lerobot.policies.factory import get_policy_class, make_pre_post_processors

        try:
            config = PreTrainedConfig.from_pretrained(folder)
            if hasattr(config, "pretrained_backbone_weights"):
                config.pretrained_backbone_weights = None  # a download, which ours would replace
            policy_class = get_policy_class(config.type)
            self._policy = policy_class.from_pretrained(folder, config=config, strict=True)
            self._before, self._after = make_pre_post_processors(
                config,
                folder,
                preprocessor_overrides={"device_processor": {"device": config.device}},
            )
        except Exception as error:  # its errors share no base class
            raise InputError(f"LeRobot cannot load it: {summary(error)}") from None
        try:
            n_action_steps = self._policy.chunk_inference_spec().execution_steps
            self._gives_chunks = True
        except ValueError:  # it keeps a history or an ensemble, and so has to see each frame
            n_action_steps, self._gives_chunks = 1, False
        info = _dataset_info(folder, self._before)
        self.wants = _wants(config, info, n_action_steps)
        self._task = _only_task(info) or task

    def infer(self, inputs: dict[str, Array], fresh: Array) -> Array:
        import torch

        if fresh.any():
            for part in (self._policy, self._before, self._after):
                part.reset()
        batch: dict[str, Any] = {key: torch.from_numpy(rows) for key, rows in inputs.items()}
        for key in self.wants.views:
            batch[key] = batch[key].permute(0, 3, 1, 2).contiguous() / 255
        with torch.inference_mode():
            prepared = self._before(batch | {"task": [self._task] * len(fresh)})
            if self._gives_chunks:
                actions = self._after(self._policy.predict_action_chunk(prepared))
            else:
                actions = self._after(self._policy.select_action(prepared))[:, None]
        return actions.float().cpu().numpy()

    def close(self) -> None:
        pass


def _wants(config: Any, info: Path, n_action_steps: int) -> Wants:
    shapes = {key: tuple(each.shape) for key, each in config.input_features.items()}
    shapes[ACTION] = tuple(config.action_feature.shape)
    views = {key: (key.removeprefix(IMAGES), shapes.pop(key)[1:]) for key in config.image_features}
    try:
        dataset = json.loads(info.read_bytes())
        fps, names = (
            float(dataset["fps"]),
            {key: _names(dataset["features"][key]) for key in shapes},
        )
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{info} is not of its dataset: {summary(error)}") from None
    for key, shape in shapes.items():
        if (len(names[key]),) != shape:
            raise InputError(f"its {key} has shape {shape}, and {info} names {len(names[key])}")
    if not 0 < fps < np.inf:
        raise InputError(f"{info} has the frame rate {fps}")
    action = names.pop(ACTION)
    return Wants(vectors=names, views=views, action=action, fps=fps, n_action_steps=n_action_steps)


def _names(feature: dict[str, Any]) -> list[str]:
    names = feature["names"] or []
    if isinstance(names, dict):  # older datasets have {"motors": [...]}
        names = [name for group in names.values() for name in group]
    return [str(name) for name in names]


def _dataset_info(folder: Path, preprocessor: Any) -> Path:
    """A checkpoint has only shapes. The frame rate and what each number means are its dataset's."""
    from lerobot.utils.constants import HF_LEROBOT_HOME

    if (folder / "info.json").is_file():
        return folder / "info.json"
    problem = "it names no dataset"
    if (folder / "train_config.json").is_file():
        dataset = json.loads((folder / "train_config.json").read_bytes())["dataset"]
        root = Path(dataset.get("root") or HF_LEROBOT_HOME / dataset["repo_id"])
        problem = f"its dataset is no longer at {root}"
        for start in (Path(), *folder.parents):  # of a relative path
            if (info := start / root / "meta" / "info.json").is_file():
                if _has_statistics(info.with_name("stats.json"), preprocessor):
                    return info
                problem = f"its dataset at {root} has changed since the training"
    raise InputError(
        f"{problem}. Copy the meta/info.json of that dataset into {folder}: "
        "it has the frame rate, and says what each number means"
    )


def _has_statistics(file: Path, preprocessor: Any) -> bool:
    """Whether the dataset is still the one whose statistics the checkpoint was given."""
    now = json.loads(file.read_bytes()) if file.is_file() else {}
    for step in preprocessor.steps:
        then = getattr(step, "stats", None) or {}
        for key in then.keys() & {ACTION, ENVIRONMENT, "timestamp"}:
            old, new = np.ravel(then[key]["mean"]), np.ravel(now.get(key, {}).get("mean", []))
            if old.shape != new.shape or not np.allclose(old, new, atol=1e-5):
                return False
    return True


def _only_task(info: Path) -> str | None:
    """The sentence that it was trained with, if there was just one."""
    from lerobot.datasets.io_utils import load_tasks

    if not info.with_name("tasks.parquet").is_file():
        return None
    sentences = list(load_tasks(info.parents[1]).index)
    return sentences[0] if len(sentences) == 1 else None
