"""A library's photos."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime
from itertools import groupby
from typing import Literal, get_args

from google.protobuf.field_mask_pb2 import FieldMask

from whosin import arguments
from whosin._base import LibraryCalls
from whosin._new_photo import NewPhoto, as_new_photo
from whosin._videos import holds_video, pieces, without_file
from whosin.arguments import Image, StrategyName, VisibilityName, new_id
from whosin.errors import WhosinError, error_for
from whosin.transport.retries import UNREACHABLE
from whosin.v1 import library_photos_pb2 as pb
from whosin.v1.library_albums_pb2 import Album, ListAlbumsRequest
from whosin.v1.library_videos_pb2 import AddVideoRequest, IdentifyVideoRequest, UploadVideoRequest
from whosin.videos import opened_video


class PhotoCalls(LibraryCalls):
    def add_photo(
        self, photo: Image | NewPhoto, *, strategy: StrategyName | None = "adaptive"
    ) -> pb.Photo:
        """Store a photo or a video and rank its faces; with no `strategy`, only store it."""
        new = as_new_photo(photo)
        with arguments.naming(new.image), opened_video(new.image) as video:
            if video:
                details = without_file(new).request(self.id, strategy)
                return self.api.AddVideo(
                    pieces(video, AddVideoRequest(library_id=self.id), details)
                )
            return self.api.AddPhoto(new.request(self.id, strategy))

    def add_portrait(self, person_id: str, image: Image) -> pb.Photo:
        """Show the library what someone looks like. Again, it restores a cleared or erased face."""
        return self.add_photo(NewPhoto(image, portrait_of=person_id), strategy=None)

    def add_photos(self, photos: Iterable[Image | NewPhoto]) -> Iterator[pb.Photo | WhosinError]:
        """Store photos in parallel, unranked. Yield each in order, or the error that it met."""
        for are_videos, run in groupby(photos, holds_video):
            yield from (self._add_videos if are_videos else self._add_stills)(run)

    def _add_videos(self, videos: Iterable[Image | NewPhoto]) -> Iterator[pb.Photo | WhosinError]:
        for video in videos:
            try:
                yield self.add_photo(video, strategy=None)
            except WhosinError as error:
                if error.reason == UNREACHABLE:
                    raise
                yield error

    def _add_stills(self, photos: Iterable[Image | NewPhoto]) -> Iterator[pb.Photo | WhosinError]:
        # Each photo read so far: None once it is sent, or the error that kept it from being sent.
        awaited = deque[WhosinError | None]()
        broken: list[Exception] = []

        def requests() -> Iterator[pb.AddPhotosRequest]:
            try:
                for photo in photos:
                    try:
                        request = as_new_photo(photo).request(self.id, None)
                    except WhosinError as error:
                        awaited.append(error)
                    else:
                        awaited.append(None)
                        yield pb.AddPhotosRequest(photo=request)
            except Exception as error:  # noqa: BLE001 - gRPC would swallow it; raised below
                broken.append(error)

        for response in self.api.AddPhotos(requests()):
            yield from iter(awaited.popleft, None)
            failure = response.failure
            failed = response.HasField("failure")
            yield (
                error_for(failure.code, failure.message, failure.reason)
                if failed
                else response.photo
            )
        yield from filter(None, awaited)
        if broken:
            raise broken[0]

    def queue_photo(self, photo: Image | NewPhoto) -> pb.Upload:
        """Return as soon as the photo is safe on the server's disk; poll it with `get_upload`.

        A video is never queued: the call returns once it has been added.
        """
        new = as_new_photo(photo)
        with arguments.naming(new.image), opened_video(new.image) as video:
            if video:
                details = without_file(new).request(self.id, None)
                return self.api.UploadVideo(
                    pieces(video, UploadVideoRequest(library_id=self.id), details)
                )
            return self.api.QueuePhoto(pb.QueuePhotoRequest(photo=new.request(self.id, None)))

    def get_upload(self, photo_id: str) -> pb.Upload:
        """Say whether a queued photo is waiting, done or refused."""
        return self.api.GetUpload(pb.GetUploadRequest(library_id=self.id, photo_id=photo_id))

    def identify(
        self,
        image: Image,
        *,
        taken_at: datetime | str = "",
        position: tuple[float, float] | None = None,
        mentions: Sequence[str] = (),
        caption: str = "",
        comments: Sequence[str] = (),
        strategy: StrategyName = "adaptive",
    ) -> pb.Photo:
        """Rank the faces of a photo or a video, and store nothing."""
        with arguments.naming(image), opened_video(image) as video:
            request = pb.IdentifyPhotoRequest(
                library_id=self.id,
                image=b"" if video else arguments.image_bytes(image),
                taken_at=arguments.iso(taken_at),
                position=arguments.position(position),
                mentioned_person_ids=arguments.listed(mentions),
                caption=caption,
                comments=arguments.listed(comments),
                ranking=arguments.ranking(strategy),
            )
            if video:
                each = IdentifyVideoRequest(library_id=self.id)
                return self.api.IdentifyVideo(pieces(video, each, request))
            return self.api.IdentifyPhoto(request)

    def get_photo(self, photo_id: str, *, strategy: StrategyName | None = "adaptive") -> pb.Photo:
        """Return a photo with its faces ranked now; with no `strategy`, as last settled."""
        ranking = arguments.ranking(strategy)
        return self.api.GetPhoto(
            pb.GetPhotoRequest(library_id=self.id, photo_id=photo_id, ranking=ranking)
        )

    def list_photos(
        self,
        *,
        people: Sequence[str] = (),
        min_probability: float = 0,
        taken_from: date | str = "",
        taken_before: date | str = "",
        event_id: str = "",
        place_id: str = "",
        album_id: str = "",
        owner: str = "",
        visibility: VisibilityName | Literal["any"] = "shown",
        include_references: bool = False,
        strategy: StrategyName | None = None,
    ) -> Iterator[pb.Photo]:
        """Yield the photos that show all of `people`, newest first; a `strategy` ranks them.

        For all that the library holds, give the `visibility` "any" and `include_references`.
        """
        visibilities = get_args(VisibilityName) if visibility == "any" else [visibility]
        request = pb.ListPhotosRequest(
            library_id=self.id,
            person_ids=arguments.listed(people),
            min_probability=min_probability,
            taken_from=arguments.iso(taken_from),
            taken_before=arguments.iso(taken_before),
            event_id=event_id,
            place_id=place_id,
            album_id=album_id,
            owner=owner,
            visibilities=map(arguments.visibility, visibilities),
            include_references=include_references,
            ranking=arguments.ranking(strategy),
        )
        for page in arguments.pages(self.api.ListPhotos, request):
            yield from page.photos

    def update_photo(
        self,
        photo_id: str,
        *,
        image: Image | None = None,
        title: str | None = None,
        taken_at: date | str | None = None,
        position: tuple[float, float] | None = None,
        mentions: Sequence[str] | None = None,
        caption: str | None = None,
        comments: Sequence[str] | None = None,
        owner: str | None = None,
        albums: Sequence[str] | None = None,
        visibility: VisibilityName | None = None,
        camera: str | None = None,
    ) -> pb.Photo:
        """Change what is given. A time of "" or a position of (0, 0) restores the file's own."""
        with arguments.naming(image or b""):
            changes = arguments.given(
                image=None if image is None else arguments.image_bytes(image),
                title=title,
                taken_at=arguments.iso(taken_at),
                position=arguments.position(position),
                mentioned_person_ids=mentions and arguments.listed(mentions),
                caption=caption,
                comments=comments and arguments.listed(comments),
                owner=owner,
                album_ids=albums and arguments.listed(albums),
                visibility=visibility and arguments.visibility(visibility),
                camera=camera,
            )
            request = pb.UpdatePhotoRequest(
                library_id=self.id,
                photo_id=photo_id,
                update_mask=FieldMask(paths=changes),
                request_id=new_id(),
                **changes,
            )
            return self.api.UpdatePhoto(request)

    def delete_photo(self, photo_id: str) -> None:
        """Erase a photo and its faces for good."""
        self.api.DeletePhoto(
            pb.DeletePhotoRequest(library_id=self.id, photo_id=photo_id, request_id=new_id())
        )

    def get_preview(self, photo_id: str) -> bytes:
        """Return the JPEG that a library with `keep_previews` holds of a photo."""
        return self.api.GetPicture(pb.GetPictureRequest(library_id=self.id, photo_id=photo_id)).jpeg

    def make_preview(self, photo_id: str, image: Image) -> bytes:
        """Return a JPEG preview that is made from a photo's own file, and is not stored."""
        with arguments.naming(image):
            request = pb.MakePreviewRequest(
                library_id=self.id, photo_id=photo_id, image=arguments.image_bytes(image)
            )
            return self.api.MakePreview(request).jpeg

    def list_albums(self) -> Iterator[Album]:
        """Yield the albums that have a shown photo, by id."""
        for page in arguments.pages(self.api.ListAlbums, ListAlbumsRequest(library_id=self.id)):
            yield from page.albums

    def list_events(self, *, album_id: str = "") -> Iterator[pb.Event]:
        """Yield the events that settling found, newest first."""
        request = pb.ListEventsRequest(library_id=self.id, album_id=album_id)
        for page in arguments.pages(self.api.ListEvents, request):
            yield from page.events

    def list_places(self, *, album_id: str = "") -> Iterator[pb.Place]:
        """Yield the places that settling found, the most photographed first."""
        request = pb.ListPlacesRequest(library_id=self.id, album_id=album_id)
        for page in arguments.pages(self.api.ListPlaces, request):
            yield from page.places
