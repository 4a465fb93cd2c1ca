"""Profiles, and granting them to libraries."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from sqlalchemy import Connection, select

from whosin.errors import AlreadyExistsError, NotFoundError
from whosin.v1 import library_profiles_pb2 as pb
from whosin.v1.library_people_pb2 import ErasureReceipt, Person
from whosin_server.common import validation
from whosin_server.library.api.erasing import ErasingMethods
from whosin_server.library.db import paging, schema
from whosin_server.library.db.scope import Record, Scope, select_by
from whosin_server.library.ingest import profile_portraits
from whosin_server.library.store import address_book, grants, profiles


class ProfileMethods(ErasingMethods):
    def create_profile(self, request: pb.CreateProfileRequest) -> pb.Profile:
        profile_id = validation.identifier(request.profile.id, "profile.id")
        details, reuse = _details(request.profile, profiles.DETAILS), request.reuse_deleted_id
        with self._writing(profile_id) as connection:
            if (existing := profiles.find(connection, profile_id)) is None:
                profiles.create(connection, profile_id, details, reuse_deleted_id=reuse)
            elif existing.details != details:
                raise AlreadyExistsError(f"profile {profile_id!r} exists, with other details")
        return self._profile(profile_id)

    def get_profile(self, request: pb.GetProfileRequest) -> pb.Profile:
        return self._profile(request.profile_id)

    def list_profiles(self, request: pb.ListProfilesRequest) -> pb.ListProfilesResponse:
        ids = schema.profiles.c.id
        with self._database.reading() as connection:
            query = select(schema.profiles).where(ids.is_not(None))
            rows, token = paging.page(connection, query, [ids], request)
            shown = [_view(connection, row) for row in rows]
        return pb.ListProfilesResponse(profiles=shown, next_page_token=token)

    def update_profile(self, request: pb.UpdateProfileRequest) -> pb.Profile:
        fields = validation.fields_to_update(request.profile, request.update_mask, profiles.DETAILS)
        details = _details(request.profile, fields)
        with self._writing(request.profile.id) as connection:
            profile = profiles.get(connection, request.profile.id)
            profiles.change(connection, profile, details=profile.details | details)
        self._spread(profile)
        return self._profile(profile.id)

    def add_profile_portrait(
        self, request: pb.AddProfilePortraitRequest
    ) -> pb.AddProfilePortraitResponse:
        self._profile(request.profile_id)  # refused before the work
        portrait = profile_portraits.cut(self._core.analyser, request.image)
        with self._writing(request.profile_id) as connection:
            profile = profiles.get(connection, request.profile_id)
            portrait_id = profiles.add_portrait(connection, profile, request.image, portrait)
        self._spread(profile)
        return pb.AddProfilePortraitResponse(
            portrait_id=portrait_id, profile=self._profile(profile.id)
        )

    def delete_profile_portrait(self, request: pb.DeleteProfilePortraitRequest) -> pb.Profile:
        with self._writing(request.profile_id, erases=True) as connection:
            profile = profiles.get(connection, request.profile_id)
            profiles.delete_portrait(connection, profile, request.portrait_id)
        for library_id in self._spread(profile):
            self._core.after_erasing(library_id)
        self._database.finish_erasing()
        return self._profile(profile.id)

    def grant_profile(self, request: pb.GrantProfileRequest) -> pb.Grant:
        profile = self._core.granter.grant(request)
        with self._database.read(request.library_id) as scope:
            if grant := grants.standing(scope, profile.key):
                return _grant_view(scope, grant, profile)
        raise NotFoundError("the grant was made, and has ended since", reason="GRANT_NOT_FOUND")

    def revoke_profile(self, request: pb.RevokeProfileRequest) -> pb.Revocation:
        return self._revocation(request.library_id, self._core.granter.revoke(request).key)

    def delete_profile(self, request: pb.DeleteProfileRequest) -> pb.DeleteProfileResponse:
        profile_id, request_id = request.profile_id, request.request_id
        with self._writing(profile_id, erases=True) as connection:
            gone = profiles.deleted(connection, profile_id)
            # A late retry must spare the next profile of this id.
            is_repeat = any(profiles.is_deleted_by(each, request_id) for each in gone)
            if not is_repeat and (not gone or profiles.find(connection, profile_id)):
                gone = [profiles.get(connection, profile_id)]
                profiles.delete(connection, gone[0], request_id)
        is_theirs = schema.grants.c.profile_key.in_([each.key for each in gone])
        self._core.granter.catch_up(is_theirs)
        with self._database.reading() as connection:
            keys = schema.grants.c["library_id", "profile_key"]
            revoked = connection.execute(select(*keys).where(is_theirs).order_by(*keys)).all()
        response = pb.DeleteProfileResponse()
        for library_id, key in revoked:
            with suppress(NotFoundError):  # the library may go meanwhile
                response.revocations.append(self._revocation(library_id, key))
        if not response.revocations:  # so no receipt can say that copies are left
            self._database.finish_erasing()
        return response

    @contextmanager
    def _writing(self, profile_id: str, *, erases: bool = False) -> Iterator[Connection]:
        validation.identifier(profile_id, "the profile's id")
        with self._database.writing(f"profile:{profile_id}", erases=erases) as connection:
            yield connection

    def _spread(self, profile: Record) -> list[str]:
        return self._core.granter.catch_up(schema.grants.c.profile_key == profile.key)

    def _profile(self, profile_id: str) -> pb.Profile:
        with self._database.reading() as connection:
            return _view(connection, profiles.get(connection, profile_id))

    def _revocation(self, library_id: str, key: str) -> pb.Revocation:
        """Finish as much of a recorded revocation as a call may, and return its receipt."""
        with self._database.read(library_id) as scope:
            library = scope.library
        _, is_pending = self._finish_pending(library)
        with self._database.read(library_id) as scope:
            grant = scope.find(schema.grants, profile_key=key)
        if grant is None or grant.receipt is None:
            raise NotFoundError(
                "the profile was revoked, and has been granted again since", reason="GRANTED_AGAIN"
            )
        receipt = ErasureReceipt.FromString(grant.receipt)
        receipt.pending = is_pending
        return pb.Revocation(library_id=library_id, person_id=grant.person_id, receipt=receipt)


def _details(profile: pb.Profile, fields: Iterable[str]) -> dict[str, Any]:
    person = Person(**{field: getattr(profile, field) for field in profiles.DETAILS})
    return address_book.checked_details(person, fields)


def _view(connection: Connection, profile: Record) -> pb.Profile:
    theirs = select(schema.grants).filter_by(profile_key=profile.key).where(grants.STANDS)
    shown = pb.Profile(
        id=profile.id,
        **profile.details,
        portrait_ids=profiles.portrait_ids(connection, profile.key),
    )
    for grant in connection.execute(theirs.order_by(schema.grants.c.library_id)).all():
        library = connection.execute(select_by(schema.libraries, "id"), {"id": grant.library_id})
        shown.grants.append(_grant_view(Scope(connection, library.one()), grant, profile))
    return shown


def _grant_view(scope: Scope, grant: Record, profile: Record) -> pb.Grant:
    person = grants.person_of(scope, grant.person_id)
    return pb.Grant(
        library_id=scope.library_id,
        person_id=person.id if person else "",
        pending=grant.version != profile.version,
    )
