"""The library service, as protos/whosin/v1/library.proto describes it."""

from whosin_server.library.api.albums import AlbumMethods
from whosin_server.library.api.batches import BatchMethods
from whosin_server.library.api.browsing import BrowsingMethods
from whosin_server.library.api.cameras import CameraMethods
from whosin_server.library.api.changes import ChangeMethods
from whosin_server.library.api.consent import ConsentMethods
from whosin_server.library.api.faces import FaceMethods
from whosin_server.library.api.groups import GroupMethods
from whosin_server.library.api.jobs import JobMethods
from whosin_server.library.api.libraries import LibraryMethods
from whosin_server.library.api.people import PeopleMethods
from whosin_server.library.api.photos import PhotoMethods
from whosin_server.library.api.profiles import ProfileMethods
from whosin_server.library.api.search import SearchMethods
from whosin_server.library.api.videos import VideoMethods


class LibraryServicer(
    ChangeMethods,
    CameraMethods,
    LibraryMethods,
    PeopleMethods,
    ProfileMethods,
    ConsentMethods,
    VideoMethods,
    PhotoMethods,
    BrowsingMethods,
    AlbumMethods,
    BatchMethods,
    SearchMethods,
    FaceMethods,
    GroupMethods,
    JobMethods,
):
    pass
