"""From a column of labels to categories: the arms, contexts or clusters, in their order."""

import re
import unicodedata
from collections import Counter
from contextlib import suppress

import numpy as np
import pandas as pd

from risk_envs import checks

from .cells import Mask, as_text, is_text
from .options import Options


def check_arms(count: int) -> None:
    """Raise if there are too many arms."""
    checks.integer("the number of arms", count, 0, checks.MAX_ARMS)


def categories(cells: pd.Series, kept: Mask, role: str, options: Options) -> pd.Categorical:
    """Each row's label; NaN for a row that has none, or is not `kept`."""
    labels = cells if is_text(cells) else as_text(cells)
    labels = labels if kept.all() else labels.where(kept, "")
    if options.fill_down:
        labels = labels.mask(labels == "").ffill().fillna("").where(kept, "")
    codes, distinct = pd.factorize(labels)
    if role == "arm":
        check_arms(len(distinct))
    written = [" ".join(unicodedata.normalize("NFC", name).split()) for name in distinct]
    spellings: dict[str, list[int]] = {}
    for code in np.argsort(-np.bincount(codes), kind="stable"):
        likeness = unicodedata.normalize("NFKC", written[code]).casefold().removesuffix(".") or written[code]
        likeness = likeness if role == "arm" else re.sub(r"(?<=\d)\.0+$", "", likeness)
        spellings.setdefault(written[code] if options.letter_case == "keep" else likeness, []).append(code)
    spellings.pop("", None)
    groups = {written[group[0]]: group for group in spellings.values()}
    names, places = in_order(list(groups)), np.full(len(distinct), -1, np.int32)
    for place, name in enumerate(names):
        if options.letter_case is None and len(forms := sorted({written[code] for code in groups[name]})) > 1:
            raise ValueError(
                f"the {role}s {forms} differ only by letter case or form; give --letter-case merge or keep"
            )
        places[groups[name]] = place
    return pd.Categorical.from_codes(places[codes], names)


def in_order(names: list[str]) -> list[str]:
    """By their numbers, or alphabetically with the numbers in them compared as such.

    >>> in_order(["arm 10", "Arm 2", "b"]), in_order(["10", "-1", "2.5"])
    (['Arm 2', 'arm 10', 'b'], ['-1', '2.5', '10'])
    """
    for name, count in Counter(names).most_common(1):
        if count > 1:
            raise ValueError(f"{count} columns are called {name!r}; rename one")
    with suppress(ValueError):
        if np.isfinite(list(map(float, names))).all():
            return sorted(names, key=float)
    return sorted(names, key=lambda name: re.sub("[0-9]+", lambda digits: digits[0].zfill(30), name.casefold()))


def joined(columns: list[pd.Categorical]) -> pd.Categorical:
    """A label for each combination that occurs, in the order of its parts; NaN where any of those is."""
    codes = np.column_stack([each.codes for each in columns])
    present, places = np.unique(codes[is_whole := (codes >= 0).all(axis=1)], axis=0, return_inverse=True)
    parts = [each.categories[own] for each, own in zip(columns, present.T, strict=True)]
    names, combined = [*map(" / ".join, zip(*parts, strict=True))], np.full(len(codes), -1)
    if len(set(names)) < len(names):
        raise ValueError(f"two different contexts would both be named {max(names, key=names.count)!r}; rename one")
    combined[is_whole] = places.ravel()
    return pd.Categorical.from_codes(combined, names)
