"""The fusion service on the wire."""

from whosin.errors import InvalidArgumentError
from whosin.v1.fusion_pb2 import (
    RankFacesRequest,
    RankFacesResponse,
    SettleFacesRequest,
    SettleFacesResponse,
)
from whosin_server.belief import MassFunctions, TooManyFocalSetsError
from whosin_server.common.evidence import to_messages
from whosin_server.fusion.combine import Case
from whosin_server.fusion.constants import FITTED, Constants
from whosin_server.fusion.explain import explain
from whosin_server.fusion.inquiry import read_inquiry

DEFAULT_CANDIDATES = 5


class FusionServicer:
    def __init__(self, constants: Constants = FITTED) -> None:
        self._constants = constants

    def rank_faces(self, request: RankFacesRequest) -> RankFacesResponse:
        inquiry = read_inquiry(request.inquiry)
        try:
            verdict = Case(inquiry, self._constants).decide()
        except TooManyFocalSetsError as error:
            raise InvalidArgumentError(f"inquiry.sources: {error}") from error
        max_candidates = request.max_candidates or DEFAULT_CANDIDATES
        return explain(verdict, request.inquiry, inquiry.links, max_candidates)

    def settle_faces(self, request: SettleFacesRequest) -> SettleFacesResponse:
        try:
            case = Case(read_inquiry(request.inquiry), self._constants)
            beliefs = case.settle(learn_prior=request.learn_prior)
        except TooManyFocalSetsError as error:
            raise InvalidArgumentError(f"inquiry.sources: {error}") from error
        ignorance = (1 - beliefs.sum(axis=1)).clip(min=0)
        return SettleFacesResponse(
            beliefs=to_messages(MassFunctions.from_singletons(beliefs, ignorance))
        )
