"""One pass of `whosin import` over its folder, and what it prints."""

import shlex
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from whosin import InvalidArgumentError, LibraryClient, NotFoundError, WhosinError
from whosin_server.cli import folder, output
from whosin_server.cli.terminal import counted, say, warn, with_progress
from whosin_server.folders import pruning, zipped
from whosin_server.folders.import_state import ImportState
from whosin_server.folders.importing import no_report
from whosin_server.folders.incremental import Effect, Imported, IncrementalImport
from whosin_server.folders.placeholders import is_placeholder
from whosin_server.folders.references import enrol
from whosin_server.folders.walking import Contents, walk

_CHANGED = (Effect.ADDED, Effect.UPDATED)


@dataclass
class Result:
    imported: dict[Path, Imported] = field(default_factory=dict)
    failures: dict[Path, WhosinError] = field(default_factory=dict)
    left_out: set[Path] = field(default_factory=set)
    """The references that could not be used."""
    missing: pruning.Missing = field(default_factory=pruning.Missing)
    pruned: int = 0

    @property
    def changed(self) -> dict[Path, Imported]:
        return {path: done for path, done in self.imported.items() if done.effect in _CHANGED}

    @property
    def has_only_damaged_files(self) -> bool:
        are_damaged = (isinstance(error, InvalidArgumentError) for error in self.failures.values())
        return all(are_damaged) and bool(self.imported)


@dataclass(frozen=True)
class ImportRun:
    root: Path
    people: Path | None
    exclude: list[str]
    most_pruned: float
    """If more photos have gone, none is deleted."""
    most_shown: int

    def run(
        self,
        library: LibraryClient,
        state: ImportState,
        contents: Contents,
        previous: Result | None = None,
    ) -> Result:
        """After a `previous` pass, print only what is new."""
        try:
            result = self._import(library, state, contents, previous)
            self._prune(library, state, contents, result, previous)
        finally:
            zipped.forget()  # an open file would keep its drive from being ejected
        folder.forget_erased(library, state)
        old_failures = previous.failures if previous else {}
        failures = {p: e for p, e in result.failures.items() if p not in old_failures}
        _show(library, result.changed if previous else result.imported, self.most_shown)
        folder.report_failures(failures)
        if not previous:
            _report_placeholders(library)
        if not previous or result.changed or result.pruned:
            say(_summary(library, result))
        return result

    def _import(
        self,
        library: LibraryClient,
        state: ImportState,
        contents: Contents,
        previous: Result | None,
    ) -> Result:
        result, before, is_quiet = Result(), previous or Result(), previous is not None
        run = IncrementalImport(library, state, folder.report)
        if self.people:
            report = no_report if is_quiet else folder.report
            outcomes = enrol(library, self.people, report, people=run.people, stored=run.stored)
            result.left_out = {path for path, each in outcomes if isinstance(each, WhosinError)}
            folder.report_references(pair for pair in outcomes if pair[0] not in before.left_out)
        hashes, result.failures = folder.hash_files(contents, state, is_quiet=is_quiet)
        pruning.mark_swapped_drives(self.root, hashes, state)
        total = 0 if is_quiet else len(hashes)
        for path, outcome in with_progress(run.import_files(hashes), total, "Importing"):
            if isinstance(outcome, WhosinError):
                result.failures[path] = outcome
            else:
                result.imported[path] = outcome
        library.settle()
        photos = {
            photo.id: photo
            for photo in library.list_photos(visibility="any", include_references=True)
        }
        changed = ((path, done.photo_id) for path, done in result.changed.items())
        folder.report_regions(library, ((path, photos[i]) for path, i in changed if i in photos))
        found_ids = {done.photo_id for done in result.imported.values()}
        result.missing = pruning.find_missing(self.root, photos.values(), found_ids, state)
        return result

    def _prune(
        self,
        library: LibraryClient,
        state: ImportState,
        contents: Contents,
        result: Result,
        previous: Result | None,
    ) -> None:
        gone, out_of_reach = result.missing.gone, sorted(result.missing.out_of_reach)
        if not gone:
            fate = ""
        elif not self.most_pruned:
            fate = "--prune deletes them from the library, with their labels"
        elif len(gone) > self.most_pruned:
            fate = f"none was pruned, since more than {self.most_pruned:,} need --prune --yes"
        elif walk(self.root, self.exclude).photos != contents.photos:
            fate = "none was pruned, since files are still being moved"
        else:
            pruning.prune(library, gone, state)
            library.settle()
            fate, result.pruned = "they were deleted from the library", len(gone)
        if previous and previous.missing == result.missing and not result.pruned:
            return
        if gone:
            paths = sorted(path for paths in gone.values() for path in paths)
            folder.report_paths(
                f"Gone from the folder: {counted(len(gone), 'photo')}; {fate}:", paths
            )
        if out_of_reach:
            folder.report_paths(
                f"Kept {counted(len(out_of_reach), 'missing file')} that may be on an unplugged "
                "drive. If a folder was emptied on purpose, remove it too:",
                out_of_reach,
            )


def _show(library: LibraryClient, imported: dict[Path, Imported], most: int) -> None:
    """Print who is in the photos, or in a sample spread evenly over them."""
    paths = sorted(path for path, outcome in imported.items() if outcome.effect != Effect.DELETED)
    count = min(most, len(paths))
    for path in (paths[index * len(paths) // count] for index in range(count)):
        with suppress(NotFoundError):  # it was deleted on the page meanwhile
            say(output.text(path, library.get_photo(imported[path].photo_id)))
    if 0 < count < len(paths):
        say(f"That was {count:,} of {len(paths):,} photos; --show prints more.")


def _report_placeholders(library: LibraryClient) -> None:
    """Release 0.1.0 made people of them. Only their user may delete them."""
    for person in library.list_people(include_hidden=True):
        if is_placeholder(person.name):
            command = ["whosin", "people", "delete", "--keep-faces", "--library", library.id]
            warn(
                f"The library has a person called {person.name!r}, which is nobody's name. To stop "
                f"it being suggested: {shlex.join([*command, '--', person.id])}"
            )


def _summary(library: LibraryClient, result: Result) -> str:
    effects = Counter(outcome.effect for outcome in result.imported.values())
    others = [("pruned", result.pruned), ("could not be read", len(result.failures))]
    counts = [*sorted(effects.items()), *others]
    done = ", ".join(f"{count:,} {effect}" for effect, count in counts if count)
    about, people = library.describe(), list(library.list_people(include_hidden=True))
    return (
        f"\nPhotos: {done or 'none'}.\n"
        f"Library {library.id!r} holds {counted(about.photo_count, 'photo')}, "
        f"{counted(len(people), 'person', 'people')} and {counted(about.face_count, 'face')}: "
        f"{sum(person.labelled_count for person in people):,} labelled, "
        f"{sum(person.suggested_count for person in people):,} with a suggested name."
    )
