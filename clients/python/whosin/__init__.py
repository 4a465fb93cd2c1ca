"""The Whosin SDK: ask who is in a user's photos.

Results are the protobuf messages of `whosin.v1`; the common ones are repeated here.
"""

from whosin._access import AccessClient
from whosin._client import DEFAULT_ADDRESS, Client, connect
from whosin._library import LibraryClient
from whosin._new_photo import NewPhoto
from whosin._profiles import ProfileClient
from whosin._reasons import explain, name_of
from whosin._scaling import scaled_down
from whosin.errors import (
    AlreadyExistsError,
    DeadlineExceededError,
    FailedPreconditionError,
    InvalidArgumentError,
    NotFoundError,
    PermissionDeniedError,
    ResourceExhaustedError,
    UnauthenticatedError,
    UnavailableError,
    WhosinError,
)
from whosin.v1.access_pb2 import Caller, Key, Role, Token
from whosin.v1.evidence_pb2 import FocalSet, Masses, MassFunction
from whosin.v1.library_albums_pb2 import Album
from whosin.v1.library_cameras_pb2 import Camera
from whosin.v1.library_changes_pb2 import Change, ChangeKind
from whosin.v1.library_consent_pb2 import DiscardedPhoto, PortraitErasure
from whosin.v1.library_faces_pb2 import Action, Face, FaceState
from whosin.v1.library_groups_pb2 import (
    Group,
    MergeSide,
    MergeSuggestion,
    Question,
    QuestionKind,
    SimilarFace,
)
from whosin.v1.library_jobs_pb2 import Job, JobKind, Upgrade, UpgradeState
from whosin.v1.library_people_pb2 import ErasureReceipt, Person
from whosin.v1.library_photos_pb2 import (
    Event,
    Photo,
    Place,
    Region,
    Upload,
    UploadState,
    Visibility,
)
from whosin.v1.library_profiles_pb2 import Grant, Profile, Revocation
from whosin.v1.library_search_pb2 import SearchMatch
from whosin.v1.library_settings_pb2 import Library, LibrarySettings, Quota
from whosin.v1.photo_pb2 import Box
from whosin.v1.ranking_pb2 import Candidate, Ranking

__all__ = [
    "DEFAULT_ADDRESS",
    "AccessClient",
    "Action",
    "Album",
    "AlreadyExistsError",
    "Box",
    "Caller",
    "Camera",
    "Candidate",
    "Change",
    "ChangeKind",
    "Client",
    "DeadlineExceededError",
    "DiscardedPhoto",
    "ErasureReceipt",
    "Event",
    "Face",
    "FaceState",
    "FailedPreconditionError",
    "FocalSet",
    "Grant",
    "Group",
    "InvalidArgumentError",
    "Job",
    "JobKind",
    "Key",
    "Library",
    "LibraryClient",
    "LibrarySettings",
    "MassFunction",
    "Masses",
    "MergeSide",
    "MergeSuggestion",
    "NewPhoto",
    "NotFoundError",
    "PermissionDeniedError",
    "Person",
    "Photo",
    "Place",
    "PortraitErasure",
    "Profile",
    "ProfileClient",
    "Question",
    "QuestionKind",
    "Quota",
    "Ranking",
    "Region",
    "ResourceExhaustedError",
    "Revocation",
    "Role",
    "SearchMatch",
    "SimilarFace",
    "Token",
    "UnauthenticatedError",
    "UnavailableError",
    "Upgrade",
    "UpgradeState",
    "Upload",
    "UploadState",
    "Visibility",
    "WhosinError",
    "connect",
    "explain",
    "name_of",
    "scaled_down",
]
