"""Encoded images and videos as arrays of frames, by Pillow and PyAV."""

import contextlib
import io
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .._extras import needed
from ._columns import unstorable
from ._files import fault, reading
from ._source import Array

# Both libraries know formats that run other programs or open other files, as playlists do.
IMAGE_FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "BMP")
VIDEO_FORMATS = "mov,matroska,avi"

DEPTH = "is a depth video, whose values are quantised codes"


def images(file: Path, name: str, encoded: Sequence[Any] | Array) -> Array:
    with needed("datasets"):
        from PIL import Image

    frames = np.empty(0)
    for index, data in enumerate(encoded):
        try:
            with Image.open(io.BytesIO(data), formats=IMAGE_FORMATS) as image:
                frame = np.asarray(image.convert("RGB") if image.mode == "P" else image)
        except (OSError, SyntaxError) as error:
            problem = f"image {index:,} of an episode's {name!r} is damaged or cut short: {error}"
            raise fault(file, problem) from error
        if index == 0:
            frames = np.empty((len(encoded), *frame.shape), frame.dtype)
        if (frame.shape, frame.dtype) != (frames.shape[1:], frames.dtype):
            raise unstorable(file, name, f"has images of {frames.shape[1:]} and of {frame.shape}")
        frames[index] = frame
    return frames


@contextlib.contextmanager
def _opened(file: Path) -> Iterator[tuple[Any, Any]]:
    """Gives the container and its video stream."""
    with needed("datasets"):
        import av

    options = {"format_whitelist": VIDEO_FORMATS}
    with reading(file), av.open(str(file.absolute()), container_options=options) as container:
        yield container, container.streams.video[0]


def frame_times(file: Path) -> Array:
    """The second of each frame of a video, which is not decoded."""
    with _opened(file) as (container, stream):
        shown = (p for p in container.demux(stream) if p.pts is not None and not p.is_discard)
        return np.sort([float(packet.pts * stream.time_base) for packet in shown])


def video(file: Path, name: str, times: Array, slack: float) -> Array:
    """The RGB frames within `slack` of these seconds, which never decrease."""
    frames, done, seen = np.empty(0), 0, "has no frames there"
    with _opened(file) as (container, stream):
        stream.thread_type = "AUTO"
        stream.codec_context.options = {"err_detect": "explode"}  # or it paints over damage
        container.seek(int((times[0] + slack) / stream.time_base), stream=stream)
        for frame in container.decode(stream):
            if frame.time > times[done] + slack:
                seen = f"goes on at {frame.time:.3f} s"
                break
            seen = f"ends at {frame.time:.3f} s, so it is shorter than its episode"
            upto = int(np.searchsorted(times, frame.time + slack))
            if upto <= done:
                continue
            if frame.is_corrupt:
                raise fault(file, f"its frame at {frame.time:.3f} s is damaged")
            if frame.format.name.startswith("gray") and frame.format.components[0].bits > 8:
                raise unstorable(file, name, DEPTH)
            if done == 0:
                frames = np.empty((len(times), frame.height, frame.width, 3), np.uint8)
            frames[done:upto] = frame.to_ndarray(format="rgb24")
            done = upto
            if done == len(times):
                return frames
    raise fault(file, f"an episode needs a frame at {times[done]:.3f} s, but the video {seen}")
