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
from whosin_server.fusion.combine import Fusion
from whosin_server.fusion.explain import explain
from whosin_server.fusion.inquiry import read_inquiry

DEFAULT_CANDIDATES = 5


class FusionServicer:
    def rank_faces(self, request: RankFacesRequest) -> RankFacesResponse:
        has_reasons = not request.without_reasons
        inquiry = read_inquiry(request.inquiry, has_reasons=has_reasons)
        try:
            fused = Fusion(inquiry).combine(has_reasons=has_reasons)
        except TooManyFocalSetsError as error:
            raise InvalidArgumentError(f"inquiry.sources: {error}") from error
        max_candidates = request.max_candidates or DEFAULT_CANDIDATES
        return explain(fused, request.inquiry, inquiry.links, max_candidates)

    def settle_faces(self, request: SettleFacesRequest) -> SettleFacesResponse:
        try:
            fusion = Fusion(read_inquiry(request.inquiry))
            beliefs = fusion.settle(learn_prior=request.learn_prior)
        except TooManyFocalSetsError as error:
            raise InvalidArgumentError(f"inquiry.sources: {error}") from error
        ignorance = (1 - beliefs.sum(axis=1)).clip(min=0)
        return SettleFacesResponse(
            beliefs=to_messages(MassFunctions.from_singletons(beliefs, ignorance))
        )
