import asyncio

import pytest

import whosin
from tests.scenes import ANN, first_names, photo_of
from whosin import aio


def public(kind):
    return {name for name in dir(kind) if not name.startswith("_")}


@pytest.mark.parametrize(
    ("plain", "awaited"),
    [
        (whosin.Client, aio.AsyncClient),
        (whosin.LibraryClient, aio.AsyncLibraryClient),
        (whosin.AccessClient, aio.AsyncAccessClient),
        (whosin.ProfileClient, aio.AsyncProfileClient),
    ],
)
def test_every_method_has_an_async_form(plain, awaited):
    assert public(plain) <= public(awaited)


def test_a_library_is_labelled_and_read_from_asyncio(server, admin_key):
    async def session():
        async with aio.connect(server, token=admin_key) as client:
            library = await client.create_library("asynchronous")
            ann = await library.create_person("Ann")
            added = [p async for p in library.add_photos([photo_of(ANN), photo_of(ANN, shot=1)])]
            await library.label(added[0].faces[0].id, ann.id)
            photos = await asyncio.gather(*(library.get_photo(photo.id) for photo in added))
            with pytest.raises(whosin.NotFoundError):
                await library.get_face("nobody")
            await library.delete()
            return list(map(first_names, photos))

    assert asyncio.run(session()) == [["Ann"], ["Ann"]]
