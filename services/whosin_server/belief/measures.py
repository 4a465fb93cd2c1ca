"""What a mass function says of each hypothesis. docs/mathematics.md derives the formulas."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from .masses import Bools, Doubles, MassFunctions

# Stands for the logarithm of 0 where it is multiplied by 0; its exponential is exactly 0.
_LOG_ZERO = -1e4


@dataclass(frozen=True, eq=False)
class Measures:
    """Rows by hypotheses, with conflict normalised away. Total conflict reads as ignorance."""

    belief: Doubles
    pignistic: Doubles
    plausibility: Doubles


def measure(functions: MassFunctions) -> Measures:
    """Return the belief, pignistic probability and plausibility of every single hypothesis."""
    contour = functions.log_contour()
    strongest = contour.max(axis=1, keepdims=True)
    defined = np.isfinite(strongest[:, 0])
    plausibility = np.exp(contour - np.where(defined[:, None], strongest, 0.0))
    belief, pignistic = plausibility.copy(), plausibility.copy()
    bounds = functions.bounds()
    for row in np.flatnonzero(defined & (np.diff(bounds) > 0)):
        own = slice(bounds[row], bounds[row + 1])
        sets, masses = functions.sets[own], functions.masses[own]
        alone, shared = _divide(sets, masses, np.exp(functions.log_spared[row]))
        singletons = functions.singletons[row]
        whole = singletons + masses @ sets
        scale = np.divide(plausibility[row], whole, out=np.zeros_like(whole), where=whole > 0)
        belief[row], pignistic[row] = scale * (singletons + alone), scale * (singletons + shared)
    pignistic[~defined], plausibility[~defined] = 1 / functions.size, 1.0
    total = pignistic.sum(axis=1, keepdims=True)
    return Measures(belief / total, pignistic / total, plausibility / total)


def conflict(functions: MassFunctions) -> Doubles:
    """Return each row's mass on the empty set."""
    return np.maximum(-np.expm1(log_agreement(functions)), 0.0)


def log_agreement(functions: MassFunctions) -> Doubles:
    """Return the logarithm of 1 less the conflict."""
    contested = _log_contested(np.exp(functions.log_spared))
    emptied = (functions.sets * contested[functions.owners]).sum(axis=1)
    sets = np.bincount(functions.owners, functions.masses * -np.expm1(emptied), len(functions))
    singletons = (functions.singletons * np.exp(functions.log_spared)).sum(axis=1)
    with np.errstate(divide="ignore"):
        kept: Doubles = np.log(sets + singletons)
    # Where all is contested so hard that the sum underflows, only single survivors count.
    lost = np.flatnonzero(np.isinf(kept))
    kept[lost] = np.logaddexp.reduce(functions.take(lost).log_contour(), axis=1)
    return functions.log_scale + kept


def bracket(functions: MassFunctions, members: Bools) -> tuple[Doubles, Doubles]:
    """Return each row's belief in, and plausibility of, one set of hypotheses."""
    whole = log_agreement(functions)
    defined = np.isfinite(whole)

    def plausibility(kept: Bools) -> Doubles:
        within = replace(functions, log_spared=np.where(kept, functions.log_spared, -np.inf))
        share = np.exp(log_agreement(within) - np.where(defined, whole, 0.0))
        return np.where(defined, share.clip(0, 1), 1.0)

    return 1 - plausibility(~members), plausibility(members)


def _divide(sets: Bools, masses: Doubles, spared: Doubles) -> tuple[Doubles, Doubles]:
    """Return the mass that a spared hypothesis gets alone, and as its pignistic share of sets."""
    contested = _log_contested(spared)
    others = (sets @ contested)[:, None] - contested
    alone = masses @ np.exp(np.where(sets, others, -np.inf))

    # N/2 + 1 nodes are exact. The integrand is near exp(-x sum(spared)), for which far fewer are.
    nodes, weights = _quadrature(min(len(spared) // 2 + 1, 20 + int(4 * np.sqrt(spared.sum()))))
    factors = 1.0 - spared[:, None] * nodes
    products = np.exp(sets @ np.log(factors)) * weights
    return alone, masses @ (sets * (products @ (1.0 / factors).T))


def _log_contested(spared: Doubles) -> Doubles:
    with np.errstate(divide="ignore"):
        return np.maximum(np.log1p(-spared), _LOG_ZERO)


@lru_cache(maxsize=64)
def _quadrature(count: int) -> tuple[Doubles, Doubles]:
    """Return Gauss-Legendre nodes and weights for the interval from 0 to 1."""
    nodes, weights = np.polynomial.legendre.leggauss(count)
    return (nodes + 1) / 2, weights / 2
