"""The functions of the features that the regressions combine. They are free of the features' units and offsets."""

from typing import Any, NamedTuple

import numpy as np

from ..checks import Floats, Integers
from ..features import Features

_BINS, _CLIP, _MOST_ROWS = 512, 3.0, 4096
_WAVES = np.array([[2, 1.0], [3, 0.7], [4, 0.5]])  # half periods over the ranks, and amplitudes
_PAIRED, _GRIDDED, _BANDS = 6, 3, 4
BOXES = _BANDS**_GRIDDED


class Basis(NamedTuple):
    """Its terms are each standardised feature, three waves in each numeric feature's rank, and some products of two.

    A grid on up to three features also parts their space into *boxes*, for what no smooth term can follow.

    Attributes:
        centres: For each place in the vector of features, its mean.
        stretches: One over its standard deviation; 0 while it is constant.
        numeric: The places that have waves.
        spans: For each of those, the start and the length of the range that is cut into even bins. Ranks are looked up
            by those, which is far faster than a search.
        waves: For each of those and each wave, its value in each bin.
        pairs: The places whose products are terms.
        gridded: The places of the grid.
        cuts: For each of those, the values that part it into bands.
        groups: For each term, the number of its group. The terms of a group share their prior variance.
    """

    centres: Floats
    stretches: Floats
    numeric: Integers
    spans: Floats
    waves: Floats
    pairs: Integers
    gridded: Integers
    cuts: Floats
    groups: Integers

    @classmethod
    def empty(cls, features: Features, is_linear: bool) -> "Basis":
        """One that has seen no features yet. A linear one has only the standardised features."""
        owners = np.repeat(np.arange(len(features)), [len(each) or 1 for each in features.categories])
        numeric = np.flatnonzero([not (is_linear or features.categories[owner]) for owner in owners])
        paired, gridded = (0 if is_linear else min(owners.size, most) for most in (_PAIRED, _GRIDDED))
        pairs = np.column_stack(np.triu_indices(paired if len(features) > 1 else 0, 1))
        later = np.repeat(len(features) + np.arange(numeric.size + 1), [len(_WAVES)] * numeric.size + [len(pairs)])
        waves = np.ones((numeric.size, 2)), np.zeros((numeric.size, len(_WAVES), _BINS))
        grid = np.arange(gridded), np.zeros((gridded, _BANDS - 1))
        groups = np.concatenate([owners, later])
        return cls(np.zeros(owners.size), np.zeros(owners.size), numeric, *waves, pairs, *grid, groups)

    def renew(self, rows: Floats, relevance: Floats) -> None:
        """Fit it to the features seen so far. The places of the highest `relevance` are paired, and gridded."""
        columns = np.ascontiguousarray(rows.T)
        varies = columns.min(axis=1) < columns.max(axis=1)
        self.centres[:], self.stretches[:] = columns.mean(axis=1), 1 / np.where(varies, columns.std(axis=1), np.inf)
        # A stride that is a round number could fall in step with an hour or a weekday.
        sample = (np.arange(_MOST_ROWS) * 0.6180339887 % 1 * len(rows)).astype(np.int64)
        ordered = np.sort(columns if len(rows) <= _MOST_ROWS else columns[:, sample])
        distinct = [values[np.diff(values, append=np.inf) > 0] for values in ordered]
        for place, span, waves in zip(self.numeric, self.spans, self.waves, strict=True):
            low, high = (values := ordered[place])[[values.size // 100, -1 - values.size // 100]]
            span[:] = low, high - low or np.inf
            counts = np.bincount(bin_of(values, *span), minlength=_BINS)
            ranks = (counts.cumsum() - counts / 2) / values.size
            waves[:] = 2**0.5 * _WAVES[:, 1:] * np.cos(np.pi * _WAVES[:, :1] * ranks)
            waves *= distinct[place].size > 2
        leading = np.lexsort((-relevance, ~varies))
        if len(self.pairs):
            self.pairs[:] = np.sort(leading[:_PAIRED])[np.column_stack(np.triu_indices(leading[:_PAIRED].size, 1))]
        self.gridded[:] = np.sort(leading[: self.gridded.size])
        for place, cuts in zip(self.gridded, self.cuts, strict=True):
            cuts[:] = distinct[place][(np.arange(1, _BANDS) * distinct[place].size - 1) // _BANDS]


def bin_of(value: Any, start: float, length: float) -> Any:
    """The even bin of a value, or of many."""
    # A length that is no round number of bins keeps round values off their edges, where rounding would decide.
    return np.int64(np.minimum(np.maximum((value - start) / length * (_BINS - 0.381966), 0), _BINS - 1))


def expand(basis: Basis, features: Floats, terms: Floats) -> Any:
    """Write the terms of one vector of features, and return its box. Or of many, if both arrays have a column for each.

    Agents compile this for one vector.
    """
    term = basis.centres.size
    for place in range(term):
        standardised = (features[place] - basis.centres[place]) * basis.stretches[place]
        terms[place] = np.minimum(np.maximum(standardised, -_CLIP), _CLIP)
    for row in range(basis.numeric.size):
        bins = bin_of(features[basis.numeric[row]], basis.spans[row, 0], basis.spans[row, 1])
        for wave in range(basis.waves.shape[1]):
            terms[term] = basis.waves[row, wave][bins]
            term += 1
    for pair in range(len(basis.pairs)):
        terms[term + pair] = terms[basis.pairs[pair, 0]] * terms[basis.pairs[pair, 1]]
    box = 0
    for row in range(basis.gridded.size):
        box *= _BANDS
        for cut in basis.cuts[row]:
            box += features[basis.gridded[row]] > cut
    return box
