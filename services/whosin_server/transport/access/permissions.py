"""What each method asks of its caller. A server with a method that is not listed does not start."""

from dataclasses import dataclass
from enum import Enum, auto

from google.protobuf.descriptor import MethodDescriptor

from whosin.errors import FailedPreconditionError
from whosin.v1.access_pb2 import ROLE_ADMIN, ROLE_READ, ROLE_UPLOAD, ROLE_WRITE

TOKEN_ROLES = (ROLE_UPLOAD, ROLE_READ, ROLE_WRITE)
KEY_ROLES = (*TOKEN_ROLES, ROLE_ADMIN)


class Reach(Enum):
    NO_LIBRARY = auto()
    ONE_LIBRARY = auto()
    """The one that the request names. Naming none means all."""
    ALL_LIBRARIES = auto()


@dataclass(frozen=True)
class Permission:
    roles: tuple[int, ...]
    reach: Reach = Reach.ONE_LIBRARY


ANYONE = Permission(KEY_ROLES, Reach.NO_LIBRARY)
UPLOAD = Permission((ROLE_UPLOAD, ROLE_WRITE, ROLE_ADMIN))
POLL = Permission(KEY_ROLES)
READ = Permission((ROLE_READ, ROLE_WRITE, ROLE_ADMIN))
WRITE = Permission((ROLE_WRITE, ROLE_ADMIN))
MANAGE = Permission((ROLE_ADMIN,))
READ_ALL = Permission(READ.roles, Reach.ALL_LIBRARIES)
MANAGE_ALL = Permission(MANAGE.roles, Reach.ALL_LIBRARIES)

_PERMISSIONS = {
    "LibraryService": {
        "CreateLibrary": MANAGE_ALL,
        "GetLibrary": READ,
        "ListLibraries": READ_ALL,
        "UpdateLibrary": MANAGE,
        "DeleteLibrary": MANAGE,
        "SettleLibrary": READ,
        "ExportLibrary": MANAGE,
        "ImportLibrary": MANAGE_ALL,
        "CreatePerson": WRITE,
        "GetPerson": READ,
        "ListPeople": READ,
        "UpdatePerson": WRITE,
        "MergePeople": WRITE,
        "DeletePerson": WRITE,
        "ErasePerson": WRITE,
        "AddPhoto": WRITE,
        "AddPhotos": WRITE,
        "QueuePhoto": UPLOAD,
        "GetUpload": POLL,
        "IdentifyPhoto": READ,
        "GetPhoto": READ,
        "ListPhotos": READ,
        "UpdatePhoto": WRITE,
        "DeletePhoto": WRITE,
        "GetPicture": READ,
        "ListEvents": READ,
        "ListPlaces": READ,
        "GetFace": READ,
        "ListFaces": READ,
        "LabelFaces": WRITE,
        "DrawFace": WRITE,
        "Undo": WRITE,
        "ListGroups": READ,
        "MergeGroups": WRITE,
        "SplitGroup": WRITE,
        "ListMergeSuggestions": READ,
        "DismissMergeSuggestion": WRITE,
        "FindSimilarFaces": READ,
        "NextQuestion": READ,
        "ListChanges": READ,
        "ListJobs": READ,
        "UpgradeModel": MANAGE_ALL,
        "GetUpgrade": READ,
        "SetQuota": MANAGE_ALL,
    },
    "AccessService": {
        "DescribeCaller": ANYONE,
        "CreateKey": MANAGE_ALL,
        "ListKeys": MANAGE_ALL,
        "RevokeKey": MANAGE_ALL,
        "CreateToken": WRITE,
    },
    "FusionService": {"RankFaces": ANYONE, "SettleFaces": ANYONE},
    # These three are on the library's port only if its operator asks for them there.
    "DetectionService": {"DetectFaces": MANAGE_ALL},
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
