"""Writes a dataset through LeRobot's own library."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from motrix_workbench.bridges.lerobot.frames import Frames
from motrix_workbench.errors import InputError

# LeRobot copies a whole video file to add an episode to it, so large files take quadratic time.
_VIDEO_FILE_MB = 1
# With B-frames, a very short episode's video cannot be joined to a longer one's.
_ENCODER = {"vcodec": "h264", "crf": 18, "preset": "veryfast", "extra_options": {"bf": 0}}


def export_dataset(
    sources: Sequence[Frames],
    out: Path,
    *,
    overwrite: bool = False,
    progress: Callable[[float], object] = lambda _: None,
    note: Callable[[str], object] = lambda _: None,
) -> int:
    """Returns the number of episodes written. `note` is told of all that is left out."""
    _check_alike(sources)
    if out.exists() and not (out.is_dir() and not any(out.iterdir())):
        if not (out / "meta" / "info.json").is_file():
            raise InputError(f"{out} exists and is no LeRobot dataset; choose another name")
        if not overwrite:
            raise InputError(f"{out} exists; choose another name, or pass --overwrite")
    steps = [max(source.recording.steps, 1) for source in sources]

    def report(index: int, share: float) -> None:
        progress((sum(steps[:index]) + share * steps[index]) / sum(steps))

    try:
        with _draft_of(out.resolve()) as draft, _dataset(draft, sources[0]) as dataset:
            for index, source in enumerate(sources):
                _add(dataset, source, partial(report, index), note)
            if not dataset.num_episodes:
                wanted = "takeover" if sources[0].content.takeovers_only else "demo"
                raise InputError(f"there is no {wanted} of two frames or more to export")
            return dataset.num_episodes
    except (OSError, RuntimeError) as error:  # the second is how an encoder's thread fails
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{out} cannot be written: {cause}") from None


def _add(
    dataset: Any, source: Frames, progress: Callable[[float], None], note: Callable[[str], object]
) -> None:
    recording, demos = source.recording, source.demos(progress)
    for loss in recording.losses:
        note(loss)
    for episode in source.episodes(demos):
        if len(start := list(islice(episode, 2))) < 2:  # LeRobot has no statistics for one frame
            note(f"left out of {recording.path}: an episode that is a single frame at this --fps")
            continue
        for frame in chain(start, episode):
            dataset.add_frame(frame)
        dataset.save_episode()
    if demos.left_out:
        note(f"left out of {recording.path}: {demos.left_out}")
    if source.estimates_commands:
        note(
            f"release {recording.header.workbench} did not record the commanded joint positions, "
            f"so those of {recording.path} are estimated from how the joints moved"
        )


def _check_alike(sources: Sequence[Frames]) -> None:
    def summary(source: Frames) -> dict[str, object]:
        found = source.features().items()
        return {"frame rate": source.fps} | {
            key: each["shape"] if each["dtype"] == "video" else each["names"] for key, each in found
        }

    first = summary(sources[0])
    for source in sources[1:]:
        other = summary(source)
        for key in first | other:
            if first.get(key) != other.get(key):
                raise InputError(
                    f"one dataset has one {key}, but that of {sources[0].recording.path} is "
                    f"{first.get(key)}, and that of {source.recording.path} is {other.get(key)}"
                )


@contextmanager
def _draft_of(out: Path) -> Iterator[Path]:
    """Beside it, so that a failure leaves no half of a dataset and spoils no old one."""
    with TemporaryDirectory(prefix=f".{out.name}.", dir=out.parent) as folder:
        yield (draft := Path(folder, "new"))
        if out.exists():
            out.rename(Path(folder, "old"))
        draft.rename(out)


@contextmanager
def _dataset(root: Path, source: Frames) -> Iterator[Any]:
    import av
    import datasets
    from lerobot.configs.video import RGBEncoderConfig
    from lerobot.datasets import LeRobotDataset

    datasets.disable_progress_bars()
    av.logging.set_libav_level(av.logging.ERROR)  # or each episode prints a page
    dataset = LeRobotDataset.create(
        "local/demos",  # it is kept nowhere
        source.fps,
        source.features(),
        root,
        robot_type=source.robot,
        video_backend="pyav",
        rgb_encoder=RGBEncoderConfig(**_ENCODER),
        streaming_encoding=True,
        encoder_drop_on_full=False,
        video_files_size_in_mb=_VIDEO_FILE_MB,
    )
    try:
        yield dataset
    except BaseException:
        with suppress(Exception):  # it stops the encoders' threads; the first error is the cause
            dataset.clear_episode_buffer()
        with suppress(Exception):
            dataset.finalize()
        raise
    dataset.finalize()
