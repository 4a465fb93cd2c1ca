"""The frame of hypotheses, and its mass functions on the wire."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain, pairwise

import numpy as np

from whosin.errors import InvalidArgumentError
from whosin.v1.evidence_pb2 import Masses, MassFunction
from whosin_server.arrays import Bools, Doubles, Indices
from whosin_server.belief import MassFunctions

NOT_A_FACE, UNKNOWN_MAN, UNKNOWN_WOMAN, FIRST_PERSON = range(4)

MAX_SETS = 64
"""How many `focal_sets` one message may list."""
_PRIOR_SIGHTINGS = 20.0
_SUM_TOLERANCE = 1e-6
# A double cannot tell a stronger contest from certainty, which only minus infinity may express.
_STRONGEST_CONTEST = -30.0

Field = Callable[[int], str]
"""Names the field of the request that a row came from."""


def estimate_rates(sightings: Doubles, prior: Doubles) -> Doubles:
    """Revise a prior by how often each hypothesis was seen. "Not a face" keeps its share."""
    # About one sighting less, so that a lone guess does not make itself likelier.
    counts = sightings**2 / (sightings + 1) + _PRIOR_SIGHTINGS * prior / (1 - prior[NOT_A_FACE])
    counts[NOT_A_FACE] = 0
    # People's genders are seldom stated, so an uneven split would favour strangers of one.
    counts[UNKNOWN_MAN:FIRST_PERSON] = counts[UNKNOWN_MAN:FIRST_PERSON].mean()
    rates: Doubles = counts * ((1 - prior[NOT_A_FACE]) / counts.sum())
    rates[NOT_A_FACE] = prior[NOT_A_FACE]
    return rates


def to_messages(functions: MassFunctions) -> list[MassFunction]:
    """Return one message for each row."""
    messages = [MassFunction() for _ in range(len(functions))]
    spared = functions.log_spared
    contests = -np.expm1(np.where(np.isinf(spared), spared, spared.clip(_STRONGEST_CONTEST)))
    _write(functions.singletons.clip(max=1.0), lambda row: messages[row].singletons)
    _write(contests, lambda row: messages[row].contests)

    complements = 2 * functions.sets.sum(axis=1) > functions.size
    places, listed = np.nonzero(functions.sets ^ complements[:, None])
    members = listed.tolist()
    for row, complement, mass, (start, end) in zip(
        functions.owners.tolist(),
        complements.tolist(),
        functions.masses.clip(max=1.0).tolist(),
        pairwise(np.searchsorted(places, np.arange(len(complements) + 1)).tolist()),
        strict=True,
    ):
        messages[row].focal_sets.add(
            hypotheses=members[start:end], complement=complement, mass=mass
        )
    return messages


def from_messages(messages: Sequence[MassFunction], size: int, field: Field) -> MassFunctions:
    """Check messages over a frame of `size` hypotheses, and return them as a batch."""
    count = len(messages)
    singletons, log_spared = np.zeros((count, size)), np.zeros((count, size))
    rows, hypotheses, masses = _read(
        [message.singletons for message in messages], size, lambda row: f"{field(row)}.singletons"
    )
    np.add.at(singletons, (rows, hypotheses), masses)
    has_base = np.bincount(rows, minlength=count) > 0
    rows, hypotheses, masses = _read(
        [message.contests for message in messages], size, lambda row: f"{field(row)}.contests"
    )
    with np.errstate(divide="ignore"):
        np.add.at(log_spared, (rows, hypotheses), np.log1p(-masses))

    owners, sets, masses = _read_sets(messages, size, field)
    has_base[owners] = True
    totals = singletons.sum(axis=1) + np.bincount(owners, masses, count) + ~has_base
    _require(
        np.abs(totals - 1) <= _SUM_TOLERANCE,
        lambda row: (
            f"{field(row)} has focal_sets and singletons that sum to {totals[row]:g}, not 1"
        ),
    )
    silent = np.flatnonzero(~has_base)
    places = np.searchsorted(owners, silent)
    return MassFunctions(
        singletons / totals[:, None],
        np.insert(owners, places, silent),
        np.insert(sets, places, True, axis=0),
        np.insert(masses / totals[owners], places, 1.0),
        log_spared,
        np.zeros(count),
    )


def _write(table: Doubles, target: Callable[[int], Masses]) -> None:
    is_listed = table != 0
    for row in np.flatnonzero(is_listed.any(axis=1)).tolist():
        message, [hypotheses] = target(row), is_listed[row].nonzero()
        message.hypotheses.extend(hypotheses.tolist())
        message.masses.extend(table[row][hypotheses].tolist())


def _read(lists: Sequence[Masses], size: int, field: Field) -> tuple[Indices, Indices, Doubles]:
    rows, hypotheses = _flatten([item.hypotheses[:] for item in lists], size, field)
    values = [item.masses[:] for item in lists]
    _require(
        np.bincount(rows, minlength=len(lists)) == [len(value) for value in values],
        lambda row: f"{field(row)}.hypotheses and .masses differ in length",
    )
    masses = _shares(chain.from_iterable(values), lambda at: f"{field(rows[at])}.masses")
    return rows, hypotheses, masses


def _read_sets(
    messages: Sequence[MassFunction], size: int, field: Field
) -> tuple[Indices, Bools, Doubles]:
    lists = [message.focal_sets[:] for message in messages]
    counts = np.array([len(sets) for sets in lists], np.intp)
    _require(
        counts <= MAX_SETS,
        lambda row: f"{field(row)}.focal_sets lists {counts[row]} sets; the limit is {MAX_SETS}",
    )
    owners = np.repeat(np.arange(len(messages)), counts)
    listed = list(chain.from_iterable(lists))

    def set_field(at: int) -> str:
        return f"{field(owners[at])}.focal_sets[{at - np.searchsorted(owners, owners[at])}]"

    sets = np.zeros((len(listed), size), np.bool_)
    sets[_flatten([item.hypotheses[:] for item in listed], size, set_field)] = True
    sets ^= np.array([item.complement for item in listed], np.bool_)[:, None]
    _require(np.count_nonzero(sets, axis=1) > 0, lambda at: f"{set_field(at)} is the empty set")
    masses = _shares((item.mass for item in listed), lambda at: f"{set_field(at)}.mass")
    return owners, sets, masses


def _flatten(lists: Sequence[list[int]], size: int, field: Field) -> tuple[Indices, Indices]:
    rows = np.repeat(np.arange(len(lists)), [len(members) for members in lists])
    hypotheses = np.fromiter(chain.from_iterable(lists), np.intp, len(rows))
    _require(
        hypotheses < size,
        lambda at: (
            f"{field(rows[at])}.hypotheses holds {hypotheses[at]}, but the frame ends at {size - 1}"
        ),
    )
    return rows, hypotheses


def _shares(values: Iterable[float], field: Field) -> Doubles:
    shares = np.fromiter(values, np.float64)
    _require(
        (shares >= 0) & (shares <= 1),
        lambda at: f"{field(at)} holds {shares[at]:g}, which is not from 0 to 1",
    )
    return shares


def _require(met: Bools, complaint: Callable[[int], str]) -> None:
    if not met.all():
        raise InvalidArgumentError(complaint(int(met.argmin())))
