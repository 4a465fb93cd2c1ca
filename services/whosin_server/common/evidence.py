"""The frame of hypotheses, and its mass functions on the wire."""

from collections.abc import Callable, Sequence
from itertools import chain, pairwise

import numpy as np

from whosin.errors import InvalidArgumentError
from whosin.v1.evidence_pb2 import Masses, MassFunction
from whosin_server.belief import MassFunctions, conjoin
from whosin_server.common.arrays import Bools, Doubles, Floats, Indices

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
    rows, weights = read_weights(messages, size, field)
    if not len(rows):
        return _from_masses(messages, size, field)
    weighed = MassFunctions.from_log_ratios(weights).scatter(rows, len(messages))
    if len(rows) == len(messages):
        return weighed
    return conjoin(weighed, _from_masses(messages, size, field))


def pack_weights(table: Floats) -> list[bytes]:
    """Return each row as a message's `weights`."""
    packed, width = table.astype("<f4", copy=False).tobytes(), 4 * table.shape[1]
    return [packed[start : start + width] for start in range(0, len(packed), width)]


def read_weights(
    messages: Sequence[MassFunction], size: int, field: Field
) -> tuple[Indices, Floats]:
    """Return the rows whose functions are given as weights, and a table of those."""
    packed = [message.weights for message in messages]
    lengths = np.array(list(map(len, packed)), np.intp)
    rows = np.flatnonzero(lengths)
    _require(
        lengths[rows] == 4 * size,
        lambda at: f"{field(rows[at])}.weights has {lengths[rows[at]]} bytes, not {4 * size}",
    )
    _require(
        np.array([len(messages[row].ListFields()) == 1 for row in rows.tolist()], np.bool_),
        lambda at: f"{field(rows[at])} has both weights and masses",
    )
    weights = np.frombuffer(b"".join(packed), "<f4").reshape(len(rows), size)
    _require(
        weights.max(axis=1) < np.inf, lambda at: f"{field(rows[at])}.weights holds NaN or infinity"
    )
    return rows, weights


def _from_masses(messages: Sequence[MassFunction], size: int, field: Field) -> MassFunctions:
    count = len(messages)
    singletons, log_spared = np.zeros((count, size)), np.zeros((count, size))
    rows, hypotheses, masses = _read_singletons(messages, size, field)
    np.add.at(singletons.ravel(), rows * size + hypotheses, masses)
    has_base = np.bincount(rows, minlength=count) > 0
    rows, hypotheses, masses = _read(
        [message.contests for message in messages], size, lambda row: f"{field(row)}.contests"
    )
    with np.errstate(divide="ignore"):
        np.add.at(log_spared.ravel(), rows * size + hypotheses, np.log1p(-masses))

    owners, sets, masses = _read_sets(messages, size, field)
    has_base[owners] = True
    totals = singletons.sum(axis=1) + np.bincount(owners, masses, count) + ~has_base
    _check_sums(totals, field)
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


def read_singletons(
    messages: Sequence[MassFunction], size: int, field: Field
) -> tuple[Indices, Indices, Doubles]:
    """Return only the masses on single hypotheses, as lists: rows, hypotheses and masses."""
    _require(
        np.array([not message.weights for message in messages], np.bool_),
        lambda row: f"{field(row)} has weights, but a belief must list its masses",
    )
    rows, hypotheses, masses = _read_singletons(messages, size, field)
    on_sets = [[item.mass for item in message.focal_sets[:]] for message in messages]
    has_base = np.bincount(rows, minlength=len(messages)) + list(map(len, on_sets)) > 0
    _check_sums(
        np.bincount(rows, masses, len(messages)) + list(map(sum, on_sets)) + ~has_base, field
    )
    return rows, hypotheses, masses


def _read_singletons(
    messages: Sequence[MassFunction], size: int, field: Field
) -> tuple[Indices, Indices, Doubles]:
    lists = [message.singletons for message in messages]
    return _read(lists, size, lambda row: f"{field(row)}.singletons")


def _check_sums(totals: Doubles, field: Field) -> None:
    _require(
        np.abs(totals - 1) <= _SUM_TOLERANCE,
        lambda row: (
            f"{field(row)} has focal_sets and singletons that sum to {totals[row]:g}, not 1"
        ),
    )


def _write(table: Doubles, target: Callable[[int], Masses]) -> None:
    cells = np.flatnonzero(table)
    rows, columns = np.divmod(cells, table.shape[1])
    hypotheses, masses = columns.tolist(), table.ravel()[cells].tolist()
    bounds = np.searchsorted(rows, np.arange(len(table) + 1)).tolist()
    for row, (start, end) in enumerate(pairwise(bounds)):
        if start < end:
            message = target(row)
            message.hypotheses.extend(hypotheses[start:end])
            message.masses.extend(masses[start:end])


def _read(lists: Sequence[Masses], size: int, field: Field) -> tuple[Indices, Indices, Doubles]:
    # Protobuf joins the lists far quicker than Python reads them one by one.
    joined = Masses.FromString(b"".join([item.SerializeToString() for item in lists]))
    counts = [len(item.hypotheses) for item in lists]
    _require(
        np.equal(counts, [len(item.masses) for item in lists]),
        lambda row: f"{field(row)}.hypotheses and .masses differ in length",
    )
    rows, hypotheses = _placed(np.array(joined.hypotheses, np.intp), counts, size, field)
    masses = _shares(np.array(joined.masses, np.float64), lambda at: f"{field(rows[at])}.masses")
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
    members = [item.hypotheses[:] for item in listed]
    flat = np.fromiter(chain.from_iterable(members), np.intp)
    sets[_placed(flat, list(map(len, members)), size, set_field)] = True
    sets ^= np.array([item.complement for item in listed], np.bool_)[:, None]
    _require(np.count_nonzero(sets, axis=1) > 0, lambda at: f"{set_field(at)} is the empty set")
    masses = _shares(np.array([item.mass for item in listed]), lambda at: f"{set_field(at)}.mass")
    return owners, sets, masses


def _placed(
    hypotheses: Indices, counts: list[int], size: int, field: Field
) -> tuple[Indices, Indices]:
    """Give each hypothesis its row, where the rows have `counts` of them."""
    rows = np.repeat(np.arange(len(counts)), counts)
    _require(
        hypotheses < size,
        lambda at: (
            f"{field(rows[at])}.hypotheses holds {hypotheses[at]}, but the frame ends at {size - 1}"
        ),
    )
    return rows, hypotheses


def _shares(shares: Doubles, field: Field) -> Doubles:
    _require(
        (shares >= 0) & (shares <= 1),
        lambda at: f"{field(at)} holds {shares[at]:g}, which is not from 0 to 1",
    )
    return shares


def _require(met: Bools, complaint: Callable[[int], str]) -> None:
    if not met.all():
        raise InvalidArgumentError(complaint(int(met.argmin())))
