"""Tiny videos, encoded from pictures."""

import io
from fractions import Fraction

import av
import numpy as np
from PIL import Image

from tests.scenes import photo_of

ENCODERS = {
    "h264": ("libx264", {"preset": "veryfast", "crf": "20"}),
    "hevc": ("libx265", {"preset": "ultrafast", "crf": "20", "x265-params": "log-level=none"}),
    "vp9": ("libvpx-vp9", {"deadline": "realtime", "cpu-used": "8", "crf": "20"}),
}


def scene(*heads, seconds=1, rate=4, slots=2):
    """Return the frames of people side by side, who move a little from each to the next."""
    shots = (photo_of(*heads, shot=shot, slots=slots) for shot in range(round(seconds * rate)))
    return [np.asarray(Image.open(io.BytesIO(jpeg))) for jpeg in shots]


def write_clip(
    path, frames, *, codec="h264", rate=4, rotation=0, tags=None, muxing=None, **encoding
):
    """Encode RGB arrays, in the container that the path's suffix names, and return the path.

    `rotation` is how far a player must turn the frames anticlockwise. `tags` are the container's,
    such as "creation_time"; those with dots in their names become QuickTime keys.
    """
    tags, muxing = tags or {}, dict(muxing or {})
    if any("." in name for name in tags):
        muxing["movflags"] = muxing.get("movflags", "") + "+use_metadata_tags"
    encoder, options = ENCODERS.get(codec, (codec, {}))
    with av.open(str(path), "w", options=muxing) as output:
        output.metadata.update(tags)
        stream = output.add_stream(encoder, Fraction(rate), options=options | encoding)
        stream.height, stream.width, _ = frames[0].shape
        stream.pix_fmt = encoding.get("pixel_format", "yuv420p")
        if rotation:
            stream.set_display_rotation(rotation)
        for frame in frames:
            output.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(frame))))
        output.mux(stream.encode())
    return path
