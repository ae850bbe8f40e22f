"""The functions of the features that the regressions combine. They are free of the features' units and offsets."""

from typing import NamedTuple

import numpy as np

from ..checks import Floats, Integers
from ..features import Features

_BINS, _PAIRED, _CLIP, _MOST_ROWS = 64, 6, 3.0, 4096
_WAVES = np.array([[2, 1.0], [3, 0.7], [4, 0.5]])  # half periods over the ranks, and amplitudes


class Basis(NamedTuple):
    """Its terms are each standardised feature, three waves in each numeric feature's rank, and some products of two.

    Attributes:
        centres: For each place in the vector of features, its mean.
        stretches: One over its standard deviation; 0 while it is constant.
        numeric: The places that have waves.
        edges: For each of those, the values that part its ranks into bins.
        waves: For each of those and each wave, its value in each bin.
        pairs: The places whose products are terms.
        groups: For each term, the number of its group. Terms of one group share their prior variance.
    """

    centres: Floats
    stretches: Floats
    numeric: Integers
    edges: Floats
    waves: Floats
    pairs: Integers
    groups: Integers

    @classmethod
    def empty(cls, features: Features, is_linear: bool = False) -> "Basis":
        """One that has seen no features yet, so that all its terms are 0."""
        owners = np.repeat(np.arange(len(features)), [len(each) or 1 for each in features.categories])
        numeric = np.flatnonzero([not (is_linear or features.categories[owner]) for owner in owners])
        pairs = np.transpose(np.triu_indices(0 if is_linear or len(features) == 1 else min(owners.size, _PAIRED), 1))
        later = len(features) + np.repeat(np.arange(numeric.size + 1), [len(_WAVES)] * numeric.size + [len(pairs)])
        tables = np.full((numeric.size, _BINS - 1), np.inf), np.zeros((numeric.size, len(_WAVES), _BINS))
        return cls(*np.zeros((2, owners.size)), numeric, *tables, pairs.copy(), np.concatenate([owners, later]))

    def renew(self, rows: Floats, relevance: Floats) -> None:
        """Fit it to the features seen so far. The places of the highest `relevance` are paired."""
        spans, centres = np.ptp(columns := np.ascontiguousarray(rows.T), axis=1), columns.mean(axis=1)
        self.centres[:], self.stretches[:] = centres, 1 / np.where(spans > 0, columns.std(axis=1), np.inf)
        ordered = np.sort(columns[self.numeric, :: -(-len(rows) // _MOST_ROWS)])
        self.edges[:] = ordered[:, np.arange(1, _BINS) * ordered.shape[1] // _BINS]
        for values, edges, waves in zip(ordered, self.edges, self.waves, strict=True):
            ends = np.concatenate([[0], values.searchsorted(edges, "right"), [values.size]]) / values.size
            is_binary = np.count_nonzero(np.diff(values)) < 2
            waves[:] = (
                (not is_binary) * 2**0.5 * _WAVES[:, 1:] * np.cos(np.pi * _WAVES[:, :1] * (ends[:-1] + ends[1:]) / 2)
            )
        if len(self.pairs):
            places = np.sort(np.argsort(-relevance * (spans > 0), kind="stable")[:_PAIRED])
            self.pairs[:] = places[np.transpose(np.triu_indices(places.size, 1))]


def expand(basis: Basis, features: Floats, terms: Floats) -> None:
    """Write the terms of one vector of features; or of many, if both arrays have a column for each."""
    term = basis.centres.size
    for place in range(term):
        standardised = (features[place] - basis.centres[place]) * basis.stretches[place]
        terms[place] = np.minimum(np.maximum(standardised, -_CLIP), _CLIP)
    for row in range(basis.numeric.size):
        bins = np.searchsorted(basis.edges[row], features[basis.numeric[row]])
        for wave in range(basis.waves.shape[1]):
            terms[term] = basis.waves[row, wave][bins]
            term += 1
    for pair in range(len(basis.pairs)):
        terms[term + pair] = terms[basis.pairs[pair, 0]] * terms[basis.pairs[pair, 1]]
