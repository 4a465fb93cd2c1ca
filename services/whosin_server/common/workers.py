"""What the library asks of the four stateless services.

A worker's servicer meets its protocol directly, and a gRPC stub meets it from afar.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

from whosin.v1.clothing_pb2 import (
    CompareClothesRequest,
    CompareClothesResponse,
    DescribeClothesRequest,
    DescribeClothesResponse,
)
from whosin.v1.detection_pb2 import DetectFacesRequest, DetectFacesResponse, DetectVideoFacesRequest
from whosin.v1.fusion_pb2 import (
    RankFacesRequest,
    RankFacesResponse,
    SettleFacesRequest,
    SettleFacesResponse,
)
from whosin.v1.recognition_pb2 import (
    CompareFacesRequest,
    CompareFacesResponse,
    DescribeFacesRequest,
    DescribeFacesResponse,
    MatchFacesRequest,
    MatchFacesResponse,
    PoolFacesRequest,
    PoolFacesResponse,
)


class Detection(Protocol):
    def detect_faces(self, request: DetectFacesRequest) -> DetectFacesResponse: ...
    def detect_video_faces(
        self, requests: Iterable[DetectVideoFacesRequest]
    ) -> DetectFacesResponse: ...


class Recognition(Protocol):
    def describe_faces(self, request: DescribeFacesRequest) -> DescribeFacesResponse: ...
    def pool_faces(self, request: PoolFacesRequest) -> PoolFacesResponse: ...
    def match_faces(self, request: MatchFacesRequest) -> MatchFacesResponse: ...
    def compare_faces(self, request: CompareFacesRequest) -> CompareFacesResponse: ...


class Clothing(Protocol):
    def describe_clothes(self, request: DescribeClothesRequest) -> DescribeClothesResponse: ...
    def compare_clothes(self, request: CompareClothesRequest) -> CompareClothesResponse: ...


class Fusion(Protocol):
    def rank_faces(self, request: RankFacesRequest) -> RankFacesResponse: ...
    def settle_faces(self, request: SettleFacesRequest) -> SettleFacesResponse: ...


@dataclass(frozen=True)
class Workers:
    detection: Detection
    recognition: Recognition
    clothing: Clothing
    fusion: Fusion
