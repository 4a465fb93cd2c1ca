"""One library."""

from collections.abc import Sequence
from datetime import timedelta
from typing import IO

from google.protobuf.field_mask_pb2 import FieldMask

from whosin import arguments
from whosin._cameras import CameraCalls
from whosin._changes import ChangeCalls
from whosin._consent import ConsentCalls
from whosin._faces import FaceCalls
from whosin._groups import GroupCalls
from whosin._people import PeopleCalls
from whosin._photos import PhotoCalls
from whosin._search import SearchCalls
from whosin.v1 import library_jobs_pb2 as jobs
from whosin.v1 import library_settings_pb2 as pb


class LibraryClient(
    PeopleCalls,
    ConsentCalls,
    PhotoCalls,
    FaceCalls,
    SearchCalls,
    GroupCalls,
    ChangeCalls,
    CameraCalls,
):
    """One address book with its photos."""

    def describe(self) -> pb.Library:
        """Return the library's settings and counts."""
        return self.api.GetLibrary(pb.GetLibraryRequest(library_id=self.id))

    def configure(
        self,
        *,
        title: str | None = None,
        guest_search: bool | None = None,
        keep_previews: bool | None = None,
        enrolled_only: bool | None = None,
        ignore_gender: bool | None = None,
        face_lifetime: timedelta | None = None,
        auto_tag_threshold: float | None = None,
    ) -> pb.Library:
        """Change the settings that are given. A `face_lifetime` of zero keeps faces for ever."""
        changes = arguments.given(
            guest_search=guest_search,
            keep_previews=keep_previews,
            enrolled_only=enrolled_only,
            ignore_gender=ignore_gender,
            face_lifetime=face_lifetime,
            auto_tag_threshold=auto_tag_threshold,
        )
        request = pb.UpdateLibraryRequest(
            library_id=self.id,
            title=title,
            settings=pb.LibrarySettings(**{name: v for name, v in changes.items() if v}),
            update_mask=FieldMask(paths=changes),
            request_id=arguments.new_id(),
        )
        return self.api.UpdateLibrary(request)

    def settle(self, *, rebuild: bool = False) -> pb.Library:
        """Wait until suggestions, groups and events reflect every earlier write.

        With `rebuild`, all of them are worked out again, and not only those that a write touched.
        """
        return self.api.SettleLibrary(pb.SettleLibraryRequest(library_id=self.id, rebuild=rebuild))

    def list_jobs(self) -> Sequence[jobs.Job]:
        """Return the library's unfinished long work, with its progress."""
        return self.api.ListJobs(jobs.ListJobsRequest(library_id=self.id)).jobs

    def upgrade_model(self, model: str, *, force: bool = False) -> jobs.Upgrade:
        """Start moving to another recogniser; to roll back, name the previous one."""
        request = jobs.UpgradeModelRequest(
            library_id=self.id, model=model, force=force, request_id=arguments.new_id()
        )
        return self.api.UpgradeModel(request)

    def get_upgrade(self) -> jobs.Upgrade:
        """Say how the latest upgrade stands."""
        return self.api.GetUpgrade(jobs.GetUpgradeRequest(library_id=self.id))

    def set_quota(self, quota: pb.Quota | None) -> pb.Quota:
        """Give the library a quota of its own; with None, the deployment's holds again."""
        return self.api.SetQuota(pb.SetQuotaRequest(library_id=self.id, quota=quota))

    def export(self, archive: IO[bytes]) -> None:
        """Write the whole library, biometric data included, as a ZIP file.

        In it, `lost_crops` of `library.json` lists any faces whose crops object storage has lost.
        """
        for piece in self.api.ExportLibrary(pb.ExportLibraryRequest(library_id=self.id)):
            archive.write(piece.chunk)

    def delete(self) -> None:
        """Erase the library and all that it holds, for good."""
        self.api.DeleteLibrary(
            pb.DeleteLibraryRequest(library_id=self.id, request_id=arguments.new_id())
        )
