"""Attempts as an H.264 video in real time, with the cameras side by side."""

import math
from collections.abc import Iterator
from fractions import Fraction
from itertools import chain, islice
from typing import BinaryIO

import numpy as np

from motrix_workbench.errors import InputError, missing_extra
from motrix_workbench.recording.demos import Demos
from motrix_workbench.recording.film import Film
from motrix_workbench.recording.moment import Moment

VIDEO_SIZE = (480, 640)
_HIGHEST_RATE = 60  # frames a second; a faster run has some of its steps left out


def write_video(file: BinaryIO, demos: Demos, film: Film) -> None:
    try:
        import av
    except ImportError:
        raise missing_extra("Video export", "video") from None

    ctrl_dt = demos.recording.header.ctrl_dt
    stride = math.ceil(1 / ctrl_dt / _HIGHEST_RATE)
    height, width = film.cameras.size[0], film.cameras.size[1] * len(film.cameras.names)
    padding = ((0, height % 2), (0, width % 2), (0, 0))  # the format wants even sides
    try:
        with av.open(file, "w", format="mp4") as video:
            rate = Fraction(1 / ctrl_dt / stride).limit_denominator(1000)
            stream = video.add_stream("libx264", rate, {"crf": "20", "preset": "veryfast"})
            codec = stream.codec_context
            codec.height, codec.width = height + height % 2, width + width % 2
            codec.pix_fmt = "yuv420p"
            for moment in islice(_moments(demos), 0, None, stride):
                image = np.pad(np.hstack(list(film(moment).values())), padding, mode="edge")
                video.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="rgb24")))
            video.mux(stream.encode())
    except av.FFmpegError as error:
        raise InputError(f"a video of {width} by {height} cannot be written: {error}") from None


def _moments(demos: Demos) -> Iterator[Moment]:
    return (step.seen for step in chain.from_iterable(map(demos.steps, demos.chosen)))
