"""The rules that make mass functions from mass functions."""

from dataclasses import replace
from functools import reduce

import numpy as np

from .masses import Bools, Doubles, Indices, MassFunctions
from .measures import log_agreement

MAX_FOCAL_SETS = 4096
"""How many intersections one step of combining may form for one function."""
_MAX_MEMBERSHIPS = 40_000_000


class TooManyFocalSetsError(ValueError):
    """Combining these functions would take too many focal sets, in one row or in all."""


def conjoin(first: MassFunctions, *others: MassFunctions) -> MassFunctions:
    """Combine row by row by the conjunctive rule, which leaves conflict on the empty set."""
    return reduce(_conjoin_pair, others, first)


def dempster(first: MassFunctions, *others: MassFunctions) -> MassFunctions:
    """Combine row by row by Dempster's rule. A row in total conflict stays so."""
    combined = conjoin(first, *others)
    kept = log_agreement(combined)
    return replace(combined, log_scale=combined.log_scale - np.where(np.isfinite(kept), kept, 0.0))


def discount(functions: MassFunctions, rates: Doubles) -> MassFunctions:
    """Move a share of each row's mass to the whole frame.

    The base and each contest are discounted as sources of their own, which keeps the row factored.
    """
    trust = 1.0 - rates
    doubt = MassFunctions.from_singletons(functions.singletons * trust[:, None], rates)
    owners, sets, masses = _merge(
        np.concatenate([functions.owners, doubt.owners]),
        np.concatenate([functions.sets, doubt.sets]),
        np.concatenate([functions.masses * trust[functions.owners], doubt.masses]),
    )
    with np.errstate(divide="ignore"):
        spared = np.log(trust)[:, None] + functions.log_spared
        log_spared = np.minimum(np.logaddexp(spared, np.log(rates)[:, None]), 0.0)
    return MassFunctions(doubt.singletons, owners, sets, masses, log_spared, doubt.log_scale)


def _conjoin_pair(left: MassFunctions, right: MassFunctions) -> MassFunctions:
    counts = np.diff(left.bounds()) * np.diff(right.bounds())
    if (counts > MAX_FOCAL_SETS).any() or counts.sum() * left.size > _MAX_MEMBERSHIPS:
        raise TooManyFocalSetsError(f"combining them takes {counts.sum():,} focal sets, too many")
    singletons = left.singletons * (right.singletons + right.covering())
    singletons += left.covering() * right.singletons
    ours, theirs = right.sets_of(left.owners)
    owners, sets, masses = _merge(
        left.owners[ours],
        left.sets[ours] & right.sets[theirs],
        left.masses[ours] * right.masses[theirs],
    )
    total = singletons.sum(axis=1) + np.bincount(owners, masses, len(left))
    divisor = np.where(total > 0, total, 1.0)
    with np.errstate(divide="ignore"):
        log_scale = left.log_scale + right.log_scale + np.log(total)
    return MassFunctions(
        singletons / divisor[:, None],
        owners,
        sets,
        masses / divisor[owners],
        left.log_spared + right.log_spared,
        log_scale,
    )


def _merge(owners: Indices, sets: Bools, masses: Doubles) -> tuple[Indices, Bools, Doubles]:
    """Drop empty and massless sets, add up a row's equal ones, and sort them by row."""
    focal = sets.any(axis=1) & (masses > 0)
    owners, sets, masses = owners[focal], sets[focal], masses[focal]
    if (np.diff(owners) > 0).all():
        return owners, sets, masses
    keys = np.hstack([owners.astype(">u4")[:, None].view(np.uint8), np.packbits(sets, axis=1)])
    _, kept, merged = np.unique(
        keys.view(f"V{keys.shape[1]}")[:, 0], return_index=True, return_inverse=True
    )
    return owners[kept], sets[kept], np.bincount(merged, masses).astype(np.float64)
