"""Opening the FFmpeg that OpenCV bundles."""

import io
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import cv2

_opening = threading.Lock()


@contextmanager
def captured(
    source: str | io.BytesIO, options: str, *properties: int
) -> Iterator[cv2.VideoCapture]:
    """Decode on the caller's thread, and in silence. `options` are as `name;value|name;value`."""
    with _opening:
        # OpenCV takes FFmpeg's options in no other way.
        os.environ["OPENCV_FFMPEG_CAPTURE_OPTIONS"] = options
        os.environ["OPENCV_FFMPEG_LOGLEVEL"] = "-8"
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
        settings = [cv2.CAP_PROP_N_THREADS, 1, *properties]
        capture = cv2.VideoCapture(source, cv2.CAP_FFMPEG, settings)  # type: ignore[arg-type]
    try:
        yield capture
    finally:
        capture.release()
