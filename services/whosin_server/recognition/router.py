"""Several recognisers side by side, so that libraries can move between them one at a time."""

from collections.abc import Iterable, Sequence
from itertools import chain

from whosin.v1 import recognition_pb2 as pb
from whosin_server.recognition.servicer import RecognitionServicer


class RecognitionRouter:
    def __init__(self, servicers: Sequence[RecognitionServicer]) -> None:
        """The first is the default, which new libraries get."""
        self._default = servicers[0]
        nothing = pb.DescribeFacesRequest()
        self._by_model = {each.describe_faces(nothing).model: each for each in servicers}

    def load(self) -> None:
        for servicer in self._by_model.values():
            servicer.load()

    def describe_faces(self, request: pb.DescribeFacesRequest) -> pb.DescribeFacesResponse:
        # A release may change a recogniser's version. Its libraries then stay with it, by name.
        namesakes = (
            it for model, it in self._by_model.items() if _named_alike(model, request.model)
        )
        servicer = self._by_model.get(request.model) or next(namesakes, self._default)
        response = servicer.describe_faces(request)
        response.offered_models.extend(self._by_model)
        return response

    def pool_faces(self, request: pb.PoolFacesRequest) -> pb.PoolFacesResponse:
        faces = (each.face for person in request.people for each in person.references)
        return self._maker_of(faces).pool_faces(request)

    def match_faces(self, request: pb.MatchFacesRequest) -> pb.MatchFacesResponse:
        dated = chain(request.probes, *(person.references for person in request.people))
        return self._maker_of(each.face for each in dated).match_faces(request)

    def compare_faces(self, request: pb.CompareFacesRequest) -> pb.CompareFacesResponse:
        return self._maker_of(request.faces).compare_faces(request)

    def _maker_of(self, faces: Iterable[pb.FaceDescriptor]) -> RecognitionServicer:
        """Go by the first face; its maker refuses any of another model."""
        return self._by_model.get(next((face.model for face in faces), ""), self._default)


def _named_alike(first: str, second: str) -> bool:
    return first.rpartition("-")[0] == second.rpartition("-")[0]
