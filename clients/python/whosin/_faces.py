"""A library's faces, and what people say of them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from whosin import arguments
from whosin._base import LibraryCalls
from whosin.arguments import Image, StrategyName, new_id
from whosin.v1 import library_faces_pb2 as pb
from whosin.v1.evidence_pb2 import MassFunction
from whosin.v1.library_photos_pb2 import GetPictureRequest
from whosin.v1.photo_pb2 import Box

FaceIds = str | Iterable[str]
"""One face's id, or several."""


class FaceCalls(LibraryCalls):
    def get_face(
        self,
        face_id: str,
        *,
        strategy: StrategyName | None = "adaptive",
        max_candidates: int = 5,
        evidence: Mapping[str, MassFunction] | None = None,
        evidence_people: Sequence[str] = (),
    ) -> pb.Face:
        """Rank a face now. In your own `evidence`, hypothesis 3 + i is `evidence_people[i]`."""
        request = pb.GetFaceRequest(
            library_id=self.id,
            face_id=face_id,
            ranking=arguments.ranking(strategy, max_candidates),
            evidence=evidence,
            evidence_person_ids=arguments.listed(evidence_people),
        )
        return self.api.GetFace(request)

    def list_faces(
        self,
        *,
        person_id: str = "",
        group_id: str = "",
        states: Sequence[pb.FaceState.ValueType] = (),
        album_id: str = "",
        include_hidden: bool = False,
        include_references: bool = False,
    ) -> Iterator[pb.Face]:
        """Yield faces, the likeliest first. Hidden and reference photos count if included."""
        request = pb.ListFacesRequest(
            library_id=self.id,
            person_id=person_id,
            group_id=group_id,
            states=states,
            album_id=album_id,
            include_hidden=include_hidden,
            include_references=include_references,
        )
        for page in arguments.pages(self.api.ListFaces, request):
            yield from page.faces

    def get_crop(self, face_id: str) -> bytes:
        """Return a face as a JPEG."""
        return self.api.GetPicture(GetPictureRequest(library_id=self.id, face_id=face_id)).jpeg

    def label(
        self,
        faces: FaceIds,
        person_id: str = "",
        *,
        new_person_name: str = "",
        rejected: FaceIds = (),
        as_picture: bool = False,
        allow_erasing: bool = False,
        seen_revision: int | None = None,
    ) -> pb.Action:
        """Say who some faces are, and in the same action that the `rejected` ones are not them.

        `as_picture` says that they are only pictures of the person, such as a framed portrait.
        Naming someone who opted out erases the faces for good, and so needs `allow_erasing`.
        With `seen_revision`, the call fails if anything has been said of the faces since then.
        """
        return self._say(
            pb.LabelFacesRequest(
                verdict=pb.VERDICT_PICTURE_OF if as_picture else pb.VERDICT_PERSON,
                face_ids=arguments.listed(faces),
                person_id=person_id,
                new_person_name=new_person_name,
                rejected_face_ids=arguments.listed(rejected),
                allow_erasing=allow_erasing,
                seen_revision=seen_revision,
            )
        )

    def label_group(
        self,
        group_id: str,
        person_id: str = "",
        *,
        new_person_name: str = "",
        allow_erasing: bool = False,
        seen_revision: int | None = None,
    ) -> pb.Action:
        """Name a group's unnamed and suggested faces. The options are those of `label`."""
        return self._say(
            pb.LabelFacesRequest(
                verdict=pb.VERDICT_PERSON,
                group_id=group_id,
                person_id=person_id,
                new_person_name=new_person_name,
                allow_erasing=allow_erasing,
                seen_revision=seen_revision,
            )
        )

    def reject(
        self, faces: FaceIds, person_id: str, *, seen_revision: int | None = None
    ) -> pb.Action:
        """Say who some faces are not."""
        request = _about(faces, pb.VERDICT_NOT_PERSON, seen_revision)
        request.person_id = person_id
        return self._say(request)

    def ignore(
        self,
        faces: FaceIds = (),
        *,
        group_id: str = "",
        photo_id: str = "",
        rejected: FaceIds = (),
        seen_revision: int | None = None,
    ) -> pb.Action:
        """Say that some faces, a group's open ones or a photo's unnamed ones are strangers.

        The `rejected` faces are someone else: they are split off, and still asked about.
        """
        request = _about(faces, pb.VERDICT_IGNORE, seen_revision)
        request.rejected_face_ids.extend(arguments.listed(rejected))
        request.group_id, request.photo_id = group_id, photo_id
        return self._say(request)

    def mark_not_a_face(
        self, faces: FaceIds, *, rejected: FaceIds = (), seen_revision: int | None = None
    ) -> pb.Action:
        """Say that what was found is no face. The `rejected` faces are split off from it."""
        request = _about(faces, pb.VERDICT_NOT_A_FACE, seen_revision)
        request.rejected_face_ids.extend(arguments.listed(rejected))
        return self._say(request)

    def unlabel(self, faces: FaceIds, *, seen_revision: int | None = None) -> pb.Action:
        """Forget all that was said of some faces."""
        return self._say(_about(faces, pb.VERDICT_CLEAR, seen_revision))

    def draw_face(
        self,
        photo_id: str,
        box: Box,
        *,
        image: Image = b"",
        person_id: str = "",
        new_person_name: str = "",
        allow_erasing: bool = False,
    ) -> pb.Face:
        """Add a missed face. `image` is needed unless the library keeps previews."""
        with arguments.naming(image):
            request = pb.DrawFaceRequest(
                library_id=self.id,
                photo_id=photo_id,
                box=box,
                image=arguments.image_bytes(image),
                person_id=person_id,
                new_person_name=new_person_name,
                allow_erasing=allow_erasing,
                request_id=new_id(),
            )
            return self.api.DrawFace(request)

    def undo(self, action_id: int = 0, *, dry_run: bool = False) -> pb.Action:
        """Take back the latest action, and return it. A `dry_run` only returns it.

        Given an `action_id`, the call fails unless that action is the latest.
        """
        request = pb.UndoRequest(
            library_id=self.id, action_id=action_id, dry_run=dry_run, request_id=new_id()
        )
        return self.api.Undo(request)

    def _say(self, request: pb.LabelFacesRequest) -> pb.Action:
        request.library_id, request.request_id = self.id, new_id()
        return self.api.LabelFaces(request)


def _about(
    faces: FaceIds, verdict: pb.Verdict.ValueType, seen_revision: int | None
) -> pb.LabelFacesRequest:
    face_ids = arguments.listed(faces)
    return pb.LabelFacesRequest(face_ids=face_ids, verdict=verdict, seen_revision=seen_revision)
