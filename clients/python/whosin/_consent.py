"""Erasing by portrait, late consent and opt-out templates."""

from collections.abc import Iterable, Iterator

from whosin import arguments
from whosin._base import LibraryCalls
from whosin.arguments import Image, new_id
from whosin.v1 import library_consent_pb2 as pb


class ConsentCalls(LibraryCalls):
    def erase_by_portrait(
        self, image: Image, *, dry_run: bool = False, also: str | Iterable[str] = ()
    ) -> pb.PortraitErasure:
        """Erase whoever a portrait shows for good, named or not. The portrait is not stored.

        The receipt lists what went, or in a `dry_run` what would go, and the doubtful faces that
        are kept. To have some of those erased too, give their ids as `also`.
        """
        with arguments.naming(image):
            request = pb.EraseByPortraitRequest(
                library_id=self.id,
                image=arguments.image_bytes(image),
                dry_run=dry_run,
                also_face_ids=arguments.listed(also),
                request_id=new_id(),
            )
            return self.api.EraseByPortrait(request)

    def list_discarded_photos(self) -> Iterator[pb.DiscardedPhoto]:
        """Yield the photos with faces that `enrolled_only` discarded.

        Once someone has been enrolled, add these files again under the same ids to find them.
        """
        request = pb.ListDiscardedPhotosRequest(library_id=self.id)
        for page in arguments.pages(self.api.ListDiscardedPhotos, request):
            yield from page.photos

    def set_opt_out_template(self, person_id: str, image: Image) -> None:
        """Keep one face of someone who opted out, only to discard their faces as they arrive."""
        with arguments.naming(image):
            request = pb.SetOptOutTemplateRequest(
                library_id=self.id,
                person_id=person_id,
                image=arguments.image_bytes(image),
                request_id=new_id(),
            )
            self.api.SetOptOutTemplate(request)

    def delete_opt_out_template(self, person_id: str) -> None:
        """Erase someone's template, if they have one. They stay opted out."""
        self.api.DeleteOptOutTemplate(
            pb.DeleteOptOutTemplateRequest(
                library_id=self.id, person_id=person_id, request_id=new_id()
            )
        )

    def list_opt_out_templates(self) -> Iterator[str]:
        """Yield the id of each person who has left a template."""
        request = pb.ListOptOutTemplatesRequest(library_id=self.id)
        for page in arguments.pages(self.api.ListOptOutTemplates, request):
            yield from page.person_ids
