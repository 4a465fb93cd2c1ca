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
    ) -> Iterator[pb.Face]:
        """Yield faces, the likeliest first."""
        request = pb.ListFacesRequest(
            library_id=self.id, person_id=person_id, group_id=group_id, states=states
        )
        for page in arguments.pages(self.api.ListFaces, request):
            yield from page.faces

    def get_crop(self, face_id: str) -> bytes:
        """Return a face as a JPEG."""
        return self.api.GetPicture(GetPictureRequest(library_id=self.id, face_id=face_id)).jpeg

    def label(self, faces: FaceIds, person_id: str) -> pb.Action:
        """Say who some faces are."""
        return self._say(pb.VERDICT_PERSON, faces, person_id=person_id)

    def label_group(self, group_id: str, person_id: str) -> pb.Action:
        """Name those of a group's faces on which there is no verdict yet."""
        return self._say(pb.VERDICT_PERSON, group_id=group_id, person_id=person_id)

    def reject(self, faces: FaceIds, person_id: str) -> pb.Action:
        """Say who some faces are not."""
        return self._say(pb.VERDICT_NOT_PERSON, faces, person_id=person_id)

    def ignore(self, faces: FaceIds = (), *, group_id: str = "", photo_id: str = "") -> pb.Action:
        """Say that some faces, or the open ones of a group or a photo, are strangers."""
        return self._say(pb.VERDICT_IGNORE, faces, group_id=group_id, photo_id=photo_id)

    def mark_not_a_face(self, faces: FaceIds) -> pb.Action:
        return self._say(pb.VERDICT_NOT_A_FACE, faces)

    def unlabel(self, faces: FaceIds) -> pb.Action:
        """Forget all that was said of some faces."""
        return self._say(pb.VERDICT_CLEAR, faces)

    def draw_face(
        self, photo_id: str, box: Box, *, image: Image = b"", person_id: str = ""
    ) -> pb.Face:
        """Add a missed face. `image` is needed unless the library keeps previews."""
        with arguments.naming(image):
            request = pb.DrawFaceRequest(
                library_id=self.id,
                photo_id=photo_id,
                box=box,
                image=arguments.image_bytes(image),
                person_id=person_id,
                request_id=new_id(),
            )
            return self.api.DrawFace(request)

    def undo(self) -> pb.Action:
        """Take back the latest action, and return it."""
        return self.api.Undo(pb.UndoRequest(library_id=self.id, request_id=new_id()))

    def _say(
        self,
        verdict: pb.Verdict.ValueType,
        faces: FaceIds = (),
        *,
        group_id: str = "",
        photo_id: str = "",
        person_id: str = "",
    ) -> pb.Action:
        request = pb.LabelFacesRequest(
            library_id=self.id,
            face_ids=arguments.listed(faces),
            group_id=group_id,
            photo_id=photo_id,
            verdict=verdict,
            person_id=person_id,
            request_id=new_id(),
        )
        return self.api.LabelFaces(request)
