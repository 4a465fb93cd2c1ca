"""A library's address book."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date

from google.protobuf.field_mask_pb2 import FieldMask

from whosin import arguments
from whosin._base import LibraryCalls
from whosin.arguments import GenderName, new_id
from whosin.v1 import library_people_pb2 as pb
from whosin.v1.library_faces_pb2 import Action


class PeopleCalls(LibraryCalls):
    def create_person(
        self,
        name: str,
        *,
        person_id: str = "",
        nicknames: Sequence[str] = (),
        gender: GenderName = "unspecified",
        birth_date: date | str = "",
        reuse_deleted_id: bool = False,
    ) -> pb.Person:
        """Add someone to the address book. Two people may share a name."""
        person = pb.Person(
            id=person_id,
            name=name,
            nicknames=arguments.listed(nicknames),
            gender=arguments.gender(gender),
            birth_date=arguments.iso(birth_date),
        )
        return self.api.CreatePerson(
            pb.CreatePersonRequest(
                library_id=self.id,
                person=person,
                reuse_deleted_id=reuse_deleted_id,
                request_id=new_id(),
            )
        )

    def get_person(self, person_id: str, *, follow_merges: bool = False) -> pb.Person:
        """Return one person; with `follow_merges`, whoever they have been merged into."""
        request = pb.GetPersonRequest(
            library_id=self.id, person_id=person_id, follow_merges=follow_merges
        )
        return self.api.GetPerson(request)

    def list_people(
        self,
        *,
        name: str = "",
        prefix: str = "",
        by_count: bool = False,
        favourites_only: bool = False,
        include_hidden: bool = False,
    ) -> Iterator[pb.Person]:
        """Yield people by name, or `by_count` the favourites and then the most photographed.

        With `name`, only those who go by it. With `prefix`, only those with a word of a name that
        starts so, whatever its accents.
        """
        request = pb.ListPeopleRequest(
            library_id=self.id,
            name=name,
            prefix=prefix,
            order=pb.PEOPLE_ORDER_COUNT if by_count else pb.PEOPLE_ORDER_NAME,
            favourites_only=favourites_only,
            include_hidden=include_hidden,
        )
        for page in arguments.pages(self.api.ListPeople, request):
            yield from page.people

    def update_person(
        self,
        person_id: str,
        *,
        name: str | None = None,
        nicknames: Sequence[str] | None = None,
        gender: GenderName | None = None,
        birth_date: date | str | None = None,
        opted_out: bool | None = None,
        hidden: bool | None = None,
        favourite: bool | None = None,
        cover_face_id: str | None = None,
    ) -> pb.Person:
        """Change the details that are given. Opting out erases as `erase_person` does.

        A `cover_face_id` of "" lets the library choose again.
        """
        changes = arguments.given(
            name=name,
            nicknames=nicknames and arguments.listed(nicknames),
            gender=gender and arguments.gender(gender),
            birth_date=arguments.iso(birth_date),
            opted_out=opted_out,
            hidden=hidden,
            favourite=favourite,
            chosen_cover_face_id=cover_face_id,
        )
        return self.api.UpdatePerson(
            pb.UpdatePersonRequest(
                library_id=self.id,
                person=pb.Person(id=person_id, **changes),
                update_mask=FieldMask(paths=changes),
                request_id=new_id(),
            )
        )

    def merge_people(self, person_id: str, *, into: str) -> Action:
        """Make two people one. The names of the first become nicknames of the other."""
        return self.api.MergePeople(
            pb.MergePeopleRequest(
                library_id=self.id, person_id=person_id, into_person_id=into, request_id=new_id()
            )
        )

    def delete_person(self, person_id: str, *, keep_faces: bool = False) -> None:
        """Delete a person for good. Unless `keep_faces`, this erases as `erase_person` does."""
        self.api.DeletePerson(
            pb.DeletePersonRequest(
                library_id=self.id, person_id=person_id, keep_faces=keep_faces, request_id=new_id()
            )
        )

    def erase_person(
        self,
        person_id: str,
        *,
        opt_out: bool = False,
        dry_run: bool = False,
        also: str | Iterable[str] = (),
    ) -> pb.ErasureReceipt:
        """Delete a person, or with `opt_out` keep their name, and erase their faces for good.

        The receipt lists what went, or in a `dry_run` what would go, and the doubtful faces that
        are kept. To have some of those erased too, give their ids as `also`.
        """
        request = pb.ErasePersonRequest(
            library_id=self.id,
            person_id=person_id,
            opt_out=opt_out,
            dry_run=dry_run,
            also_face_ids=arguments.listed(also),
            request_id=new_id(),
        )
        return self.api.ErasePerson(request)
