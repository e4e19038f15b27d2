"""Encoded images and videos as arrays of frames, by Pillow and PyAV."""

import io
from collections.abc import Sequence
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


def video(file: Path, name: str, times: Array, fps: float) -> Array:
    """The RGB frames at these seconds, which never decrease. None may be half a frame away."""
    with needed("datasets"):
        import av

    frames, done, slack, seen = np.empty(0), 0, 0.5 / fps, "has no frames there"
    options = {"format_whitelist": VIDEO_FORMATS}
    with reading(file), av.open(str(file.absolute()), container_options=options) as container:
        stream: Any = container.streams.video[0]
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
