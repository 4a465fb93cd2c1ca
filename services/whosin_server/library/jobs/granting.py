"""Keeping libraries in step with the profiles that are granted to them.

A profile changes in a transaction of its own, which raises its version. Each library then follows
in another. Whatever a crash or an outage leaves undone shows as a grant with an older version.
"""

import time
from collections.abc import Iterable, Mapping
from contextlib import suppress

from sqlalchemy import select

from whosin.errors import (
    AlreadyExistsError,
    DeadlineExceededError,
    NotFoundError,
    UnavailableError,
)
from whosin.v1.library_faces_pb2 import FACE_STATE_LABELLED
from whosin.v1.library_people_pb2 import Person
from whosin.v1.library_profiles_pb2 import GrantProfileRequest, RevokeProfileRequest
from whosin_server.common import validation
from whosin_server.library.analysis.analyser import Analyser, Analysis
from whosin_server.library.db import idempotency, schema
from whosin_server.library.db.database import Database
from whosin_server.library.db.schema import faces
from whosin_server.library.db.scope import Condition, Record, Scope
from whosin_server.library.ingest import profile_portraits
from whosin_server.library.reading.snapshots import Snapshots
from whosin_server.library.store import address_book, grants, person_erasure, profiles
from whosin_server.library.store.quotas import Quotas

_OF_ITS_PROFILE = schema.grants.c.profile_key == schema.profiles.c.key
_IS_DELETED = schema.profiles.c.id.is_(None)
_LAGS = grants.STANDS & (_IS_DELETED | (schema.grants.c.version != schema.profiles.c.version))


class Granter:
    def __init__(
        self, database: Database, analyser: Analyser, snapshots: Snapshots, quotas: Quotas
    ) -> None:
        self._database = database
        self._analyser = analyser
        self._snapshots = snapshots
        self._quotas = quotas

    def grant(self, request: GrantProfileRequest) -> Record:
        """Return the profile. Granting again restores portraits that the library has lost."""
        with self._database.read(request.library_id) as scope:
            key = profiles.get(scope.connection, request.profile_id).key
        described = self._describe(request.library_id, key, ())
        with self._database.write(request.library_id) as scope:
            profile = profiles.held(scope.connection, key)
            if not (profile and profile.id):
                raise NotFoundError(
                    f"profile {request.profile_id!r} has been deleted", reason="PROFILE_NOT_FOUND"
                )
            if not idempotency.is_repeat(scope, request, request.request_id):
                grant = self._start(scope, profile, request.person_id)
                _follow(scope, grant, profile, described)
        return profile

    def revoke(self, request: RevokeProfileRequest) -> Record:
        """Return the profile. This needs no worker."""
        with self._database.write(request.library_id) as scope:
            profile = profiles.get(scope.connection, request.profile_id)
            if not scope.find(schema.grants, profile_key=profile.key):
                raise NotFoundError(
                    f"profile {profile.id!r} is not granted to library {scope.library_id!r}",
                    reason="GRANT_NOT_FOUND",
                )
            is_repeat = idempotency.is_repeat(scope, request, request.request_id)
            if (grant := grants.standing(scope, profile.key)) and not is_repeat:
                person_erasure.revoke(scope, grant)
        return profile

    def catch_up(self, *where: Condition) -> list[str]:
        """Have the grants that lag follow their profiles, and return their libraries' ids."""
        keys = schema.grants.c["library_id", "profile_key"]
        with self._database.reading() as connection:
            lagging = connection.execute(select(*keys).where(_OF_ITS_PROFILE, _LAGS, *where)).all()
        has_workers = True
        for library_id, key in lagging:
            with suppress(NotFoundError):  # the library may go meanwhile
                has_workers = self._catch_up(library_id, key, has_workers=has_workers)
        return [library_id for library_id, _ in lagging]

    def catch_up_library(self, library_id: str) -> None:
        self.catch_up(schema.grants.c.library_id == library_id)

    def sweep(self) -> None:
        self.catch_up()
        is_old = schema.grants.c.revoked_at < time.time() - idempotency.RECEIPT_LIFETIME_SECONDS
        with self._database.writing() as connection:
            connection.execute(schema.grants.delete().where(is_old))

    def _catch_up(self, library_id: str, key: str, *, has_workers: bool) -> bool:
        """Return whether the workers answer. Without them, only new portraits must wait."""
        with self._database.read(library_id) as scope:
            grant = grants.standing(scope, key)
        described = {}
        try:
            if grant and has_workers:
                described = self._describe(library_id, key, grant.portrait_ids)
        except (UnavailableError, DeadlineExceededError):
            has_workers = False
        with self._database.write(library_id) as scope:
            profile, grant = profiles.held(scope.connection, key), grants.standing(scope, key)
            if profile and grant and profile.id:
                _follow(scope, grant, profile, described)
            elif profile and grant:
                person_erasure.revoke(scope, grant)
        self._snapshots.purge(library_id)
        return has_workers

    def _describe(self, library_id: str, key: str, had: Iterable[str]) -> dict[str, Analysis]:
        with self._database.read(library_id) as scope:
            portraits = profiles.portraits(scope.connection, key)
        return {
            each: profile_portraits.describe(
                self._analyser, portraits[each], scope.library.recogniser
            )
            for each in portraits.keys() - set(had)
        }

    def _start(self, scope: Scope, profile: Record, person_id: str) -> Record:
        """Return the grant, as having taken only those portraits that are still of use."""
        earlier = grants.standing(scope, profile.key)
        person_id = person_id or (earlier.person_id if earlier else profile.id)
        person = self._enrol(scope, profile, validation.identifier(person_id, "person_id"))
        theirs = {grant.profile_key: grant for grant in grants.of_person(scope, person.id)}
        if earlier and profile.key not in theirs and grants.person_of(scope, earlier.person_id):
            raise AlreadyExistsError(
                f"profile {profile.id!r} is already granted as person {earlier.person_id!r}"
            )
        for key in () if profile.key in theirs else theirs:
            if profiles.held(scope.connection, key):
                raise AlreadyExistsError(f"person {person.id!r} has another profile")
            grants.end(scope, theirs[key])  # it came with an archive from another deployment

        usable = faces.c.person_id == person.id, faces.c.state == FACE_STATE_LABELLED
        intact = {face.photo_id for face in scope.rows(faces, *usable, ~faces.c.erased)}
        taken = earlier.portrait_ids if earlier else []
        lost = [each for each in taken if grants.photo_id(each) not in intact]
        grants.delete_photos(scope, lost)
        row = {
            "profile_key": profile.key,
            "person_id": person.id,
            "version": 0,
            "details": earlier.details if earlier else profile.details,
            "portrait_ids": [each for each in taken if each not in lost],
        }
        scope.delete(schema.grants, schema.grants.c.profile_key == profile.key)
        scope.insert(schema.grants, [row])
        return scope.rows(schema.grants, schema.grants.c.profile_key == profile.key)[0]

    def _enrol(self, scope: Scope, profile: Record, person_id: str) -> Record:
        """See that the address book has the person, opted in, with the details that it lacked."""
        details = address_book.checked_details(Person(**profile.details))
        if person := grants.person_of(scope, person_id):
            own = {name: value for name, value in address_book.details_of(person).items() if value}
            person_id, details = person.id, details | own | {"opted_out": False}
        else:
            self._quotas.admit_person(scope)
            address_book.reclaim(scope, person_id)
        address_book.put(scope, person_id, details)
        return scope.get(schema.people, "person", person_id)


def _follow(
    scope: Scope, grant: Record, profile: Record, described: Mapping[str, Analysis]
) -> None:
    """Take what has changed in a profile, so that the library's own edits outlast the rest."""
    present, had = set(profiles.portrait_ids(scope.connection, profile.key)), {*grant.portrait_ids}
    grants.delete_photos(scope, had - present)
    taken, wanted = had & present, set[str]()
    if person := grants.person_of(scope, grant.person_id):
        if news := {k: v for k, v in profile.details.items() if grant.details.get(k) != v}:
            address_book.put(scope, person.id, address_book.details_of(person) | news)
        wanted = set() if person.opted_out else present - had
        for portrait_id in sorted(wanted & described.keys()):
            profile_portraits.store(scope, portrait_id, described[portrait_id], person.id)
            taken.add(portrait_id)
    version = profile.version if wanted <= taken else grant.version
    grants.update(
        scope, profile.key, version=version, details=profile.details, portrait_ids=sorted(taken)
    )
