"""Searching a library for one person, and reading many things by id."""

from collections.abc import Iterable, Iterator
from itertools import islice

from whosin import arguments
from whosin._base import LibraryCalls
from whosin.arguments import Image
from whosin.v1.library_faces_pb2 import BatchGetFacesRequest, Face
from whosin.v1.library_people_pb2 import BatchGetPeopleRequest, Person
from whosin.v1.library_photos_pb2 import BatchGetPhotosRequest, Photo
from whosin.v1.library_search_pb2 import SearchFacesRequest, SearchMatch


class SearchCalls(LibraryCalls):
    def search_faces(
        self,
        image: Image = b"",
        *,
        face_id: str = "",
        album_id: str = "",
        event_id: str = "",
        min_probability: float = 0,
    ) -> Iterator[SearchMatch]:
        """Yield the faces of the person in a selfie, or in face `face_id`, the likeliest first.

        Nothing of the selfie is stored. A `min_probability` of 0 stands for the server's default.
        """
        with arguments.naming(image):
            request = SearchFacesRequest(
                library_id=self.id,
                image=arguments.image_bytes(image),
                face_id=face_id,
                album_id=album_id,
                event_id=event_id,
                min_probability=min_probability,
            )
            for page in arguments.pages(self.api.SearchFaces, request):
                yield from page.matches

    def get_photos(self, photo_ids: Iterable[str]) -> Iterator[Photo]:
        """Yield many photos in few calls, unranked. Those that do not exist are left out."""
        for batch in _batches(photo_ids):
            request = BatchGetPhotosRequest(library_id=self.id, photo_ids=batch)
            yield from self.api.BatchGetPhotos(request).photos

    def get_faces(self, face_ids: Iterable[str]) -> Iterator[Face]:
        """Yield many faces in few calls, unranked. Those that do not exist are left out."""
        for batch in _batches(face_ids):
            request = BatchGetFacesRequest(library_id=self.id, face_ids=batch)
            yield from self.api.BatchGetFaces(request).faces

    def get_people(self, person_ids: Iterable[str]) -> Iterator[Person]:
        """Yield many people in few calls. Those who do not exist are left out."""
        for batch in _batches(person_ids):
            request = BatchGetPeopleRequest(library_id=self.id, person_ids=batch)
            yield from self.api.BatchGetPeople(request).people


def _batches(ids: Iterable[str]) -> Iterator[list[str]]:
    remaining = iter(dict.fromkeys(arguments.listed(ids)))
    return iter(lambda: list(islice(remaining, arguments.PAGE_SIZE)), [])
