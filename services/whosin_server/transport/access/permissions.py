"""What each method asks of its caller. A server with a method that is not listed does not start."""

from dataclasses import dataclass, replace
from enum import Enum, auto

from google.protobuf.descriptor import MethodDescriptor

from whosin.errors import FailedPreconditionError
from whosin.v1.access_pb2 import (
    ROLE_ADMIN,
    ROLE_GUEST,
    ROLE_READ,
    ROLE_TAG,
    ROLE_UPLOAD,
    ROLE_WRITE,
)

TOKEN_ROLES = (ROLE_GUEST, ROLE_UPLOAD, ROLE_READ, ROLE_TAG, ROLE_WRITE)
KEY_ROLES = (ROLE_UPLOAD, ROLE_READ, ROLE_TAG, ROLE_WRITE, ROLE_ADMIN)


class Reach(Enum):
    NO_LIBRARY = auto()
    ONE_LIBRARY = auto()
    """The one that the request names. Naming none means all."""
    ALL_LIBRARIES = auto()


@dataclass(frozen=True)
class Permission:
    roles: tuple[int, ...]
    reach: Reach = Reach.ONE_LIBRARY
    is_scoped: bool = False
    """Whether it lists and counts only what its caller may see. If not, it is closed to a token
    that has a subject or albums."""


def scoped(permission: Permission) -> Permission:
    return replace(permission, is_scoped=True)


ANYONE = Permission(KEY_ROLES, Reach.NO_LIBRARY)
UPLOAD = Permission((ROLE_UPLOAD, ROLE_WRITE, ROLE_ADMIN))
POLL = Permission(KEY_ROLES)
READ = Permission((ROLE_READ, ROLE_TAG, ROLE_WRITE, ROLE_ADMIN))
SEARCH = Permission((ROLE_GUEST, *READ.roles))
TAG = Permission((ROLE_TAG, ROLE_WRITE, ROLE_ADMIN))
WRITE = Permission((ROLE_WRITE, ROLE_ADMIN))
MANAGE = Permission((ROLE_ADMIN,))
READ_ALL = Permission(READ.roles, Reach.ALL_LIBRARIES)
MANAGE_ALL = Permission(MANAGE.roles, Reach.ALL_LIBRARIES)

_PERMISSIONS = {
    "LibraryService": {
        "CreateLibrary": MANAGE_ALL,
        "GetLibrary": scoped(READ),
        "ListLibraries": READ_ALL,
        "UpdateLibrary": MANAGE,
        "DeleteLibrary": MANAGE,
        "SettleLibrary": scoped(READ),
        "ExportLibrary": MANAGE,
        "ImportLibrary": MANAGE_ALL,
        "CreatePerson": scoped(WRITE),
        "GetPerson": scoped(READ),
        "ListPeople": scoped(READ),
        "UpdatePerson": WRITE,
        "MergePeople": WRITE,
        "DeletePerson": WRITE,
        "ErasePerson": WRITE,
        "EraseByPortrait": MANAGE,
        "SetOptOutTemplate": MANAGE,
        "DeleteOptOutTemplate": MANAGE,
        "ListOptOutTemplates": MANAGE,
        "ListDiscardedPhotos": READ,
        # A key of one library may neither draw a profile into it, nor learn of any.
        "CreateProfile": MANAGE_ALL,
        "GetProfile": MANAGE_ALL,
        "ListProfiles": MANAGE_ALL,
        "UpdateProfile": MANAGE_ALL,
        "AddProfilePortrait": MANAGE_ALL,
        "DeleteProfilePortrait": MANAGE_ALL,
        "GrantProfile": MANAGE_ALL,
        "RevokeProfile": MANAGE_ALL,
        "DeleteProfile": MANAGE_ALL,
        "AddPhoto": scoped(WRITE),
        "AddVideo": scoped(WRITE),
        "AddPhotos": scoped(WRITE),
        "QueuePhoto": scoped(UPLOAD),
        "UploadVideo": scoped(UPLOAD),
        "GetUpload": scoped(POLL),
        "IdentifyPhoto": scoped(READ),
        "IdentifyVideo": scoped(READ),
        "GetPhoto": scoped(READ),
        "ListPhotos": scoped(READ),
        "UpdatePhoto": scoped(WRITE),
        "DeletePhoto": scoped(WRITE),
        "GetPicture": scoped(SEARCH),
        "MakePreview": scoped(WRITE),
        "ListAlbums": scoped(READ),
        "ListEvents": scoped(READ),
        "ListPlaces": scoped(READ),
        "ListCameras": READ,
        "SetClockOffset": WRITE,
        "GetFace": scoped(READ),
        **dict.fromkeys(("BatchGetPeople", "BatchGetPhotos", "BatchGetFaces"), scoped(READ)),
        "SearchFaces": scoped(SEARCH),
        "ListFaces": scoped(READ),
        "LabelFaces": scoped(TAG),
        "DrawFace": scoped(WRITE),
        "Undo": scoped(TAG),
        "ListGroups": scoped(READ),
        "MergeGroups": scoped(TAG),
        "SplitGroup": scoped(TAG),
        "ListMergeSuggestions": scoped(READ),
        "DismissMergeSuggestion": scoped(TAG),
        "FindSimilarFaces": scoped(READ),
        "NextQuestion": scoped(READ),
        "ListChanges": READ,
        "WatchChanges": READ,
        "ListJobs": READ,
        "UpgradeModel": MANAGE_ALL,
        "GetUpgrade": READ,
        "SetQuota": MANAGE_ALL,
    },
    "AccessService": {
        "DescribeCaller": Permission((ROLE_GUEST, *KEY_ROLES), Reach.NO_LIBRARY),
        "CreateKey": MANAGE_ALL,
        "ListKeys": MANAGE_ALL,
        "RevokeKey": MANAGE_ALL,
        "CreateToken": WRITE,
    },
    "FusionService": {"RankFaces": ANYONE, "SettleFaces": ANYONE},
    # These three are on the library's port only if its operator asks for them there.
    "DetectionService": dict.fromkeys(("DetectFaces", "DetectVideoFaces"), MANAGE_ALL),
    "RecognitionService": dict.fromkeys(
        ("DescribeFaces", "PoolFaces", "MatchFaces", "CompareFaces"), MANAGE_ALL
    ),
    "ClothingService": dict.fromkeys(("DescribeClothes", "CompareClothes"), MANAGE_ALL),
}


def permission_for(method: MethodDescriptor) -> Permission:
    try:
        return _PERMISSIONS[method.containing_service.name][method.name]
    except KeyError:
        raise FailedPreconditionError(
            f"{method.full_name} has no permission; state one in access/permissions.py"
        ) from None
