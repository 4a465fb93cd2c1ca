"""The SDK for asyncio: the same methods, awaited or iterated with `async for`.

Each call runs the plain client in a thread, so the two cannot differ. Cancelling a task cancels
its call on the server.
"""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextvars import copy_context
from functools import wraps
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar

from whosin import _client
from whosin._access import AccessClient
from whosin._client import Client
from whosin._library import LibraryClient
from whosin._profiles import ProfileClient
from whosin.transport.deadlines import Deadline, deadline

_P = ParamSpec("_P")
_Plain = TypeVar("_Plain")
_Result = TypeVar("_Result")


class _Async(Generic[_Plain]):
    def __init__(self, plain: _Plain) -> None:
        self.plain = plain
        """The client that does the work."""


async def _in_thread(
    wait: Deadline, call: Callable[[], _Result], threads: Executor | None = None
) -> _Result:
    def run() -> _Result:
        deadline.set(wait)
        return call()

    try:
        return await asyncio.get_running_loop().run_in_executor(threads, copy_context().run, run)
    except asyncio.CancelledError:
        wait.cancel()
        raise


def _awaiting(
    method: Callable[Concatenate[_Plain, _P], _Result],
) -> Callable[Concatenate[_Async[_Plain], _P], Coroutine[Any, Any, _Result]]:
    @wraps(method)
    async def call(self: _Async[_Plain], /, *args: _P.args, **kwargs: _P.kwargs) -> _Result:
        return await _in_thread(Deadline(), lambda: method(self.plain, *args, **kwargs))

    return call


def _opening(
    method: Callable[Concatenate[Client, _P], LibraryClient],
) -> Callable[Concatenate[_Async[Client], _P], Coroutine[Any, Any, "AsyncLibraryClient"]]:
    @wraps(method)
    def opened(plain: Client, /, *args: _P.args, **kwargs: _P.kwargs) -> "AsyncLibraryClient":
        return AsyncLibraryClient(method(plain, *args, **kwargs))

    return _awaiting(opened)


def _iterating(
    method: Callable[Concatenate[_Plain, _P], Iterator[_Result]],
) -> Callable[Concatenate[_Async[_Plain], _P], AsyncIterator[_Result]]:
    @wraps(method)
    async def call(
        self: _Async[_Plain], /, *args: _P.args, **kwargs: _P.kwargs
    ) -> AsyncIterator[_Result]:
        items, wait = method(self.plain, *args, **kwargs), Deadline()
        thread = ThreadPoolExecutor(1)  # a few idle watches would fill the loop's own pool
        try:
            while (item := await _in_thread(wait, lambda: next(items, None), thread)) is not None:
                yield item
        finally:
            wait.cancel()
            thread.shutdown(wait=False)

    return call


class AsyncLibraryClient(_Async[LibraryClient]):
    """One address book with its photos."""

    @property
    def id(self) -> str:
        return self.plain.id

    describe = _awaiting(LibraryClient.describe)
    configure = _awaiting(LibraryClient.configure)
    settle = _awaiting(LibraryClient.settle)
    list_jobs = _awaiting(LibraryClient.list_jobs)
    upgrade_model = _awaiting(LibraryClient.upgrade_model)
    get_upgrade = _awaiting(LibraryClient.get_upgrade)
    set_quota = _awaiting(LibraryClient.set_quota)
    list_changes = _awaiting(LibraryClient.list_changes)
    watch_changes = _iterating(LibraryClient.watch_changes)
    list_cameras = _iterating(LibraryClient.list_cameras)
    set_clock_offset = _awaiting(LibraryClient.set_clock_offset)
    export = _awaiting(LibraryClient.export)
    delete = _awaiting(LibraryClient.delete)

    create_person = _awaiting(LibraryClient.create_person)
    get_person = _awaiting(LibraryClient.get_person)
    list_people = _iterating(LibraryClient.list_people)
    update_person = _awaiting(LibraryClient.update_person)
    merge_people = _awaiting(LibraryClient.merge_people)
    delete_person = _awaiting(LibraryClient.delete_person)
    erase_person = _awaiting(LibraryClient.erase_person)
    erase_by_portrait = _awaiting(LibraryClient.erase_by_portrait)
    list_discarded_photos = _iterating(LibraryClient.list_discarded_photos)
    set_opt_out_template = _awaiting(LibraryClient.set_opt_out_template)
    delete_opt_out_template = _awaiting(LibraryClient.delete_opt_out_template)
    list_opt_out_templates = _iterating(LibraryClient.list_opt_out_templates)

    add_photo = _awaiting(LibraryClient.add_photo)
    add_portrait = _awaiting(LibraryClient.add_portrait)
    add_photos = _iterating(LibraryClient.add_photos)
    queue_photo = _awaiting(LibraryClient.queue_photo)
    get_upload = _awaiting(LibraryClient.get_upload)
    identify = _awaiting(LibraryClient.identify)
    get_photo = _awaiting(LibraryClient.get_photo)
    list_photos = _iterating(LibraryClient.list_photos)
    update_photo = _awaiting(LibraryClient.update_photo)
    delete_photo = _awaiting(LibraryClient.delete_photo)
    get_preview = _awaiting(LibraryClient.get_preview)
    make_preview = _awaiting(LibraryClient.make_preview)
    list_albums = _iterating(LibraryClient.list_albums)
    list_events = _iterating(LibraryClient.list_events)
    list_places = _iterating(LibraryClient.list_places)

    get_face = _awaiting(LibraryClient.get_face)
    list_faces = _iterating(LibraryClient.list_faces)
    search_faces = _iterating(LibraryClient.search_faces)
    get_photos = _iterating(LibraryClient.get_photos)
    get_faces = _iterating(LibraryClient.get_faces)
    get_people = _iterating(LibraryClient.get_people)
    get_crop = _awaiting(LibraryClient.get_crop)
    label = _awaiting(LibraryClient.label)
    label_group = _awaiting(LibraryClient.label_group)
    reject = _awaiting(LibraryClient.reject)
    ignore = _awaiting(LibraryClient.ignore)
    mark_not_a_face = _awaiting(LibraryClient.mark_not_a_face)
    unlabel = _awaiting(LibraryClient.unlabel)
    draw_face = _awaiting(LibraryClient.draw_face)
    undo = _awaiting(LibraryClient.undo)

    list_groups = _iterating(LibraryClient.list_groups)
    merge_groups = _awaiting(LibraryClient.merge_groups)
    split_group = _awaiting(LibraryClient.split_group)
    list_merge_suggestions = _iterating(LibraryClient.list_merge_suggestions)
    dismiss_merge = _awaiting(LibraryClient.dismiss_merge)
    find_similar_faces = _iterating(LibraryClient.find_similar_faces)
    next_question = _awaiting(LibraryClient.next_question)


class AsyncAccessClient(_Async[AccessClient]):
    """Keys and tokens."""

    describe_caller = _awaiting(AccessClient.describe_caller)
    create_key = _awaiting(AccessClient.create_key)
    list_keys = _iterating(AccessClient.list_keys)
    revoke_key = _awaiting(AccessClient.revoke_key)
    create_token = _awaiting(AccessClient.create_token)


class AsyncProfileClient(_Async[ProfileClient]):
    """Users' portraits and their consent."""

    create = _awaiting(ProfileClient.create)
    get = _awaiting(ProfileClient.get)
    list = _iterating(ProfileClient.list)
    update = _awaiting(ProfileClient.update)
    add_portrait = _awaiting(ProfileClient.add_portrait)
    delete_portrait = _awaiting(ProfileClient.delete_portrait)
    grant = _awaiting(ProfileClient.grant)
    revoke = _awaiting(ProfileClient.revoke)
    delete = _awaiting(ProfileClient.delete)


class AsyncClient(_Async[Client]):
    """All the libraries of one deployment. Get one from `connect`."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    @property
    def access(self) -> AsyncAccessClient:
        return AsyncAccessClient(self.plain.access)

    @property
    def profiles(self) -> AsyncProfileClient:
        return AsyncProfileClient(self.plain.profiles)

    def library(self, library_id: str) -> AsyncLibraryClient:
        """Refer to a library that exists. No call is made."""
        return AsyncLibraryClient(self.plain.library(library_id))

    create_library = _opening(Client.create_library)
    import_library = _opening(Client.import_library)
    close = _awaiting(Client.close)
    list_libraries = _iterating(Client.list_libraries)
    list_changes = _awaiting(Client.list_changes)
    watch_changes = _iterating(Client.watch_changes)


def _connecting(plain_connect: Callable[_P, Client]) -> Callable[_P, AsyncClient]:
    @wraps(plain_connect)
    def call(*args: _P.args, **kwargs: _P.kwargs) -> AsyncClient:
        return AsyncClient(plain_connect(*args, **kwargs))

    return call


connect = _connecting(_client.connect)
