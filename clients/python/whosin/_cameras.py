"""A library's cameras, and their clocks."""

from collections.abc import Iterator
from datetime import timedelta

from whosin import arguments
from whosin._base import LibraryCalls
from whosin.v1 import library_cameras_pb2 as pb


class CameraCalls(LibraryCalls):
    def list_cameras(self) -> Iterator[pb.Camera]:
        """Yield the cameras that dated photos, each with the correction of its clock."""
        request = pb.ListCamerasRequest(library_id=self.id)
        for page in arguments.pages(self.api.ListCameras, request):
            yield from page.cameras

    def set_clock_offset(self, camera_id: str, offset: timedelta | None) -> pb.Camera:
        """Say what to add to a camera's times. With None, that is estimated again."""
        request = pb.SetClockOffsetRequest(
            library_id=self.id,
            camera_id=camera_id,
            clock_offset=None if offset is None else offset.total_seconds(),
            request_id=arguments.new_id(),
        )
        return self.api.SetClockOffset(request)
