"""What an operator does to a library: jobs, upgrades and quotas."""

from whosin.errors import NotFoundError
from whosin.v1 import library_jobs_pb2 as pb
from whosin.v1.library_settings_pb2 import Quota, SetQuotaRequest
from whosin_server.library.api import Methods
from whosin_server.library.db.schema import descriptors, upgrades, uploads
from whosin_server.library.jobs.upgrades import has_staged_descriptor
from whosin_server.library.jobs.uploads import WAITING


class JobMethods(Methods):
    def list_jobs(self, request: pb.ListJobsRequest) -> pb.ListJobsResponse:
        response = pb.ListJobsResponse()
        with self._database.read(request.library_id) as scope:
            library = scope.library
            if waiting := scope.count(uploads, WAITING):
                total = library.queued_in_run
                response.jobs.add(kind=pb.JOB_KIND_IMPORT, done=total - waiting, total=total)
            if library.settled_revision < library.revision:
                done, total = library.settled_revision, library.revision
                response.jobs.add(kind=pb.JOB_KIND_SETTLE, done=done, total=total)
            if upgrade := scope.find(upgrades, state=pb.UPGRADE_STATE_RUNNING):
                done = scope.count(descriptors, has_staged_descriptor(upgrade.model))
                response.jobs.add(
                    kind=pb.JOB_KIND_UPGRADE, done=done, total=scope.count(descriptors)
                )
        return response

    def upgrade_model(self, request: pb.UpgradeModelRequest) -> pb.Upgrade:
        self._core.upgrader.start(request)
        return self.get_upgrade(pb.GetUpgradeRequest(library_id=request.library_id))

    def get_upgrade(self, request: pb.GetUpgradeRequest) -> pb.Upgrade:
        with self._database.read(request.library_id) as scope:
            upgrade = scope.find(upgrades)
        if upgrade is None:
            raise NotFoundError(f"library {request.library_id!r} has never been upgraded")
        fields = pb.Upgrade.DESCRIPTOR.fields_by_name
        return pb.Upgrade(**{field: getattr(upgrade, field) for field in fields})

    def set_quota(self, request: SetQuotaRequest) -> Quota:
        own = request.quota.SerializeToString() if request.HasField("quota") else None
        with self._database.write(request.library_id, unsettles=False) as scope:
            scope.update_library(quota=own)
            return self._core.quotas.of(scope.library)
