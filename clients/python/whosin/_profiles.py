"""Profiles, which belong to no library."""

from collections.abc import Iterator, Sequence
from datetime import date
from typing import TYPE_CHECKING

from google.protobuf.field_mask_pb2 import FieldMask

from whosin import arguments
from whosin.arguments import GenderName, Image, new_id
from whosin.v1 import library_profiles_pb2 as pb

if TYPE_CHECKING:
    from whosin.v1.library_pb2_grpc import LibraryServiceStub


class ProfileClient:
    """Users' portraits and their consent. Get one from `Client.profiles`, with an admin's key."""

    def __init__(self, api: "LibraryServiceStub") -> None:
        self.api = api
        """The service's own methods, for requests that you build yourself."""

    def create(
        self,
        profile_id: str,
        name: str,
        *,
        gender: GenderName = "unspecified",
        birth_date: date | str = "",
        reuse_deleted_id: bool = False,
    ) -> pb.Profile:
        """Create a profile, or return it if it exists with these details."""
        profile = pb.Profile(
            id=profile_id,
            name=name,
            gender=arguments.gender(gender),
            birth_date=arguments.iso(birth_date),
        )
        return self.api.CreateProfile(
            pb.CreateProfileRequest(profile=profile, reuse_deleted_id=reuse_deleted_id)
        )

    def get(self, profile_id: str) -> pb.Profile:
        """Return a profile, with its portraits' ids and where it is granted."""
        return self.api.GetProfile(pb.GetProfileRequest(profile_id=profile_id))

    def list(self) -> Iterator[pb.Profile]:
        """Yield every profile, in the order of their ids."""
        for page in arguments.pages(self.api.ListProfiles, pb.ListProfilesRequest()):
            yield from page.profiles

    def update(
        self,
        profile_id: str,
        *,
        name: str | None = None,
        gender: GenderName | None = None,
        birth_date: date | str | None = None,
    ) -> pb.Profile:
        """Change the details that are given, here and wherever the profile is granted."""
        changes = arguments.given(
            name=name,
            gender=gender and arguments.gender(gender),
            birth_date=arguments.iso(birth_date),
        )
        return self.api.UpdateProfile(
            pb.UpdateProfileRequest(
                profile=pb.Profile(id=profile_id, **changes), update_mask=FieldMask(paths=changes)
            )
        )

    def add_portrait(self, profile_id: str, image: Image) -> str:
        """Add a photo of the person alone, and return the portrait's id."""
        with arguments.naming(image):
            request = pb.AddProfilePortraitRequest(
                profile_id=profile_id, image=arguments.image_bytes(image)
            )
            return self.api.AddProfilePortrait(request).portrait_id

    def delete_portrait(self, profile_id: str, portrait_id: str) -> pb.Profile:
        """Erase a portrait for good, here and wherever the profile is granted."""
        return self.api.DeleteProfilePortrait(
            pb.DeleteProfilePortraitRequest(profile_id=profile_id, portrait_id=portrait_id)
        )

    def grant(self, profile_id: str, library_id: str, *, person_id: str = "") -> pb.Grant:
        """Make someone recognisable in a library, as `person_id` or else by the profile's id."""
        request = pb.GrantProfileRequest(
            library_id=library_id, profile_id=profile_id, person_id=person_id, request_id=new_id()
        )
        return self.api.GrantProfile(request)

    def revoke(self, profile_id: str, library_id: str) -> pb.Revocation:
        """Erase someone from a library for good, as `erase_person` does."""
        request = pb.RevokeProfileRequest(
            library_id=library_id, profile_id=profile_id, request_id=new_id()
        )
        return self.api.RevokeProfile(request)

    def delete(self, profile_id: str) -> Sequence[pb.Revocation]:
        """Erase a profile and revoke it everywhere. Calling again returns the receipts again."""
        request = pb.DeleteProfileRequest(profile_id=profile_id, request_id=new_id())
        return self.api.DeleteProfile(request).revocations
