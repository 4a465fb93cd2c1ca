"""Decoding a video with the FFmpeg that OpenCV bundles, or refusing it before any frame is read."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

import cv2
import numpy as np

from whosin.errors import InvalidArgumentError
from whosin_server.common.arrays import Bytes
from whosin_server.common.limits import MAX_VIDEO_FRAMES, MAX_VIDEO_PIXELS, MAX_VIDEO_SECONDS
from whosin_server.detection.ffmpeg import captured
from whosin_server.detection.video.tags import read_tags

# With no other protocol, FFmpeg can open nothing but the descriptor that it is handed. OpenCV could
# read a Python file instead, but then fails on a large one and crashes on a damaged index.
_ALLOWED = "format_whitelist;mov,matroska|codec_whitelist;h264,hevc,vp9|protocol_whitelist;fd"
_CODECS = (b"h264", b"avc1", b"hevc", b"hvc1", b"hev1", b"vp90", b"vp09")

_KEY_FRAME_GAP = 1.25
"""Phones write a key frame each second. Decoding only those saves nine tenths of the time."""
_SHORT_SECONDS = 10
"""A shorter video has too few key frames to choose from."""
_MOST_FAILURES = 300
"""OpenCV reports a damaged packet, and a long run of skipped ones, just as it does the end."""
_READABLE_SHARE = 0.9
_STOPS_EARLY = "is damaged: its frames stop early"


class Video:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.tags = read_tags(file)
        if self.tags.is_cut_short:
            raise _damaged("is cut short")
        _check_length(self.tags.duration, 0)
        with _opened(file, "default", cv2.CAP_PROP_FORMAT, -1) as packets:
            self._last_frame, interval, key_frame_gap = self._survey(packets)
        self.duration = self._last_frame + interval
        if self.tags.duration and abs(self.tags.duration - self.duration) <= key_frame_gap:
            # A trimmed video still holds the frames up to the next key frame.
            self.duration = self.tags.duration
        is_enough = key_frame_gap <= _KEY_FRAME_GAP and self.duration > _SHORT_SECONDS
        self._skipped = "nonkey" if is_enough else "nonref"

    def frames(self, interval: float) -> Iterator[tuple[float, Bytes]]:
        """Yield upright BGR frames with their times in seconds, about `interval` or more apart."""
        time, latest = 0.0, -1
        with _opened(self._file, self._skipped) as capture:
            for time in _times(capture):
                if (step := int(time / interval + 0.01)) > latest:
                    is_decoded, frame = capture.retrieve()
                    if is_decoded:
                        _check_pixels(*frame.shape[:2])
                        latest = step
                        yield min(time, self.duration), np.asarray(frame, np.uint8)
        expected = min(self._last_frame, self.duration)
        if latest < 0 or time + _KEY_FRAME_GAP < _READABLE_SHARE * expected:
            raise _damaged(_STOPS_EARLY)

    def _survey(self, packets: cv2.VideoCapture) -> tuple[float, float, float]:
        """Return the last frame's time, and the usual gap of frames and longest of key frames."""
        count, last, key_frame, gap = 0, 0.0, 0.0, 0.0
        for time in _times(packets):
            count, last, gap = count + 1, max(last, time), max(gap, time - key_frame)
            if packets.get(cv2.CAP_PROP_LRF_HAS_KEY_FRAME):
                key_frame = time
        # Either alone is normal: an edit leaves frames out, and the sound may outlast the picture.
        lacks_frames = count < _READABLE_SHARE * packets.get(cv2.CAP_PROP_FRAME_COUNT)
        if lacks_frames and last + _KEY_FRAME_GAP < _READABLE_SHARE * self.tags.duration:
            raise _damaged(_STOPS_EARLY)
        usual = last / (count - 1) if count > 1 else 0
        return last, usual or 1 / max(packets.get(cv2.CAP_PROP_FPS), 1), gap


@contextmanager
def _opened(file: IO[bytes], skipped: str, *properties: int) -> Iterator[cv2.VideoCapture]:
    os.lseek(file.fileno(), 0, os.SEEK_SET)
    options = f"{_ALLOWED}|fd;{file.fileno()}|avdiscard;{skipped}"
    with captured("fd:", options, *properties) as capture:
        if not capture.isOpened():
            raise _damaged("is damaged, or holds no picture in H.264, HEVC or VP9")
        codec = (int(capture.get(cv2.CAP_PROP_FOURCC)) % 2**32).to_bytes(4, "little")
        if codec.lower() not in _CODECS:
            raise InvalidArgumentError(
                "The video is in another codec than H.264, HEVC or VP9", reason="UNSUPPORTED_VIDEO"
            )
        _check_pixels(capture.get(cv2.CAP_PROP_FRAME_WIDTH), capture.get(cv2.CAP_PROP_FRAME_HEIGHT))
        yield capture


def _times(capture: cv2.VideoCapture) -> Iterator[float]:
    """Advance frame by frame, past any damage, and yield each one's time."""
    count = failures = 0
    while failures < _MOST_FAILURES:
        if capture.grab():
            count, failures = count + 1, 0
            _check_length(time := max(capture.get(cv2.CAP_PROP_POS_MSEC) / 1000, 0), count)
            yield time
        else:
            failures += 1


def _check_length(seconds: float, frames: int) -> None:
    if seconds > MAX_VIDEO_SECONDS or frames > MAX_VIDEO_FRAMES:
        raise InvalidArgumentError(
            f"The video is longer than the limit of {MAX_VIDEO_SECONDS // 3600} hours "
            f"or {MAX_VIDEO_FRAMES:,} frames",
            reason="VIDEO_TOO_LONG",
        )


def _check_pixels(width: float, height: float) -> None:
    if width * height > MAX_VIDEO_PIXELS:
        raise InvalidArgumentError(
            f"The video's frames have {width * height:,.0f} pixels; "
            f"the limit is {MAX_VIDEO_PIXELS:,}",
            reason="TOO_MANY_PIXELS",
        )


def _damaged(cause: str) -> InvalidArgumentError:
    return InvalidArgumentError(f"The video {cause}", reason="DAMAGED_VIDEO")
