"""Which columns hold the arms, the values and the counts, and which way is better. Only the obvious is not asked."""

import shlex
from typing import NamedTuple

import numpy as np
import pandas as pd

from risk_envs import checks, names

from . import kinds
from .cells import as_text, blank, folded, listed, where
from .kinds import Kind
from .numbers import is_number
from .options import Options
from .sheets import Sheet

ARM_NAMES = {"arm", "arms", "action"}
LOSS_NAMES, REWARD_NAMES = {"loss", "losses", "cost", "costs"}, {"reward", "rewards"}
TELLING_NAMES = ARM_NAMES | LOSS_NAMES | REWARD_NAMES


class Layout(NamedTuple):
    """Positions of columns. `labels` has those of any "arm", "context", "cluster" and "count".

    With no arm column the table is wide: each of `values` is an arm.
    """

    labels: dict[str, int]
    values: list[int]
    sign: int
    kinds: list[Kind]
    features: list[int]
    more_contexts: list[int]

    @property
    def arm(self) -> int | None:
        return self.labels.get("arm")

    @property
    def contexts(self) -> list[int]:
        return [self.labels["context"], *self.more_contexts] if "context" in self.labels else []

    @property
    def used(self) -> list[int]:
        return [*self.values, *self.labels.values(), *self.features, *self.more_contexts]

    def with_arm(self, position: int | None) -> "Layout":
        return self if position is None else self._replace(labels={"arm": position} | self.labels)

    def unused(self, *wanted: Kind) -> list[int]:
        """The columns of these kinds that are left out, kind by kind."""
        used = set(self.used)
        return [at for kind in wanted for at, each in enumerate(self.kinds) if each is kind and at not in used]


class DirectionUnknown(ValueError):
    """Nothing says whether the values are losses or rewards."""

    def with_commands(self, command: str) -> str:
        """The question, with each answer as a whole command."""
        question = str(self).rpartition("? ")[0]
        return f"{question}? If so, run: {command} --reward ; if lower is better, run: {command} --loss"


def selected(sheet: Sheet, conditions: dict[str, list[str]]) -> Sheet:
    """The rows in which each of these columns has one of its values. Letter case counts only where it must."""
    for name, wanted in conditions.items():
        cells = as_text(sheet.cells[find_one(sheet, name)])
        distinct, kept = cells.unique().tolist(), set[str]()
        for value in wanted:
            alike = (cell for cell in distinct if folded(cell).removesuffix(".0") == folded(value).removesuffix(".0"))
            if not (found := [value] if value in distinct else list(alike)):
                raise names.unknown(f"value of {name!r},", value, distinct[:30])
            kept.update(found)
        sheet = sheet._replace(cells=sheet.cells[where(cells, kept.__contains__)])
    return sheet


def layout(sheet: Sheet, options: Options) -> Layout:
    """The layout that the user's words, or else the table itself, leave no doubt about."""
    held = [kinds.kind_of(heading.name, sheet.cells[position]) for position, heading in enumerate(sheet.header)]
    _refuse_data_as_header(sheet, held, options)
    for name, wanted in options.where.items():
        if len(wanted) == 1:
            held[find_one(sheet, name)] = Kind.SELECTED
    labels = {role: find_one(sheet, name) for role, name in options.labels.items()}
    values = list(dict.fromkeys(position for name in options.values for position in _find(sheet, name)))
    features, contexts = (
        [*dict.fromkeys(find_one(sheet, name) for name in each)] for each in (options.features, options.more_contexts)
    )
    found, arm = Layout(labels, values, options.sign, held, features, contexts), labels.get("arm")
    classes = [(role, labels[role]) for role in labels.keys() & {"context", "cluster"}]
    for role, position in [*classes, *(("feature", at) for at in features), *(("context", at) for at in contexts)]:
        if found.used.count(position) > 1:
            raise ValueError(f"the column {sheet.name(position)!r} cannot hold the {role}s and something else too")
    if len(set(found.used)) < len(found.used) or (arm is not None and (len(values) > 1 or options.wide)):
        raise _ask(sheet, "a table has --arm and one other column of values, or else a column for each arm")
    if arm is None and not options.wide and len(values) < 2:
        called = [each for each in _called(sheet, ARM_NAMES) if each not in found.used]
        found = found.with_arm(called[0] if len(called) == 1 else None)
    found = found._replace(values=values or _value_columns(sheet, found, options))
    if found.arm is None and not options.wide and len(values) < 2:
        if options.asks_for_counts and len(found.values) == 1:  # or the counts might be taken for the codes of arms
            _refuse_unread_counts(sheet, found)
        found = found.with_arm(_arm_column(sheet, found))
    if found.arm is not None and len(found.values) > 1:
        raise _ask(sheet, f"which of {_named(sheet, found.values)} holds the values?")
    if found.arm is None:
        checks.integer("the number of arms", len(found.values), 1, checks.MAX_ARMS)
        if not values and len(found.values) > 1:
            _refuse_doubtful_arms(sheet, found.values)
    if options.asks_for_counts:
        _refuse_unread_counts(sheet, found)
    return found._replace(sign=options.sign or _sign_by_name(sheet, found.values))


def _refuse_data_as_header(sheet: Sheet, held: list[Kind], options: Options) -> None:
    numeric = [sheet.name(position) for position, kind in enumerate(held) if kind is Kind.NUMBERS]
    is_said = sheet.titles is None or options.values or options.wide
    if numeric and all(map(is_number, numeric)) and not is_said:
        raise _ask(sheet, "it seems to have no header row; add one, or if those are its names give --wide")


def _find(sheet: Sheet, name: str) -> list[int]:
    """Several only where the name heads a group of columns."""
    exact = [position for position, heading in enumerate(sheet.header) if heading.name == name]
    found = exact or [place for place, heading in enumerate(sheet.header) if folded(heading.name) == folded(name)]
    if len(found) > 1:
        raise ValueError(f"{len(found)} columns are called {name!r}; rename one")
    if found := found or _called(sheet, {folded(name)}):
        return found
    raise names.unknown("column", name, (heading.name for heading in sheet.header if heading.name))


def find_one(sheet: Sheet, name: str) -> int:
    if len(found := _find(sheet, name)) > 1:
        raise ValueError(f"{len(found)} columns are called {name!r}; name one of {_named(sheet, found)}")
    return found[0]


def _called(sheet: Sheet, wanted: set[str]) -> list[int]:
    return [position for position, heading in enumerate(sheet.header) if heading.answers_to(wanted)]


def _value_columns(sheet: Sheet, found: Layout, options: Options) -> list[int]:
    """The columns that are called a loss or a reward; or else all the numbers but for counts and totals."""
    wanted = {1: LOSS_NAMES, -1: REWARD_NAMES, 0: LOSS_NAMES | REWARD_NAMES}[options.sign]
    called = [position for position in _called(sheet, wanted) if position not in found.used]
    is_long = found.arm is not None or (bool(found.unused(Kind.TEXT)) and not options.wide)
    if called and (is_long or not options.sign):
        if len(called) > 1 and folded(sheet.name(called[0])) in wanted:  # and not the heading of a group
            raise _ask(sheet, f"which of {_named(sheet, called)} holds the values?")
        return called
    if not (others := (candidates := sorted(found.unused(Kind.NUMBERS, Kind.FLAGS)))):
        raise _ask(sheet, "no column seems to hold values")
    if is_long or options.asks_for_counts:
        others = [each for each in others if not kinds.may_be_counts(sheet.name(each), sheet.cells[each])]
    if len(others) > 2 and not is_long and options.totals != "keep":
        others = [each for each in others if not kinds.is_total_name(sheet.name(each))]
    return others or candidates


def _arm_column(sheet: Sheet, found: Layout) -> int | None:
    """The one column of recurring names, beside one of values. None if the table is wide."""
    texts = found.unused(Kind.TEXT)
    if len(found.values) > 1:
        for position in texts:
            if 2 * blank(sheet.cells[position]).mean() < 1 or kinds.sample(sheet.cells[position]).map(is_number).any():
                raise _ask(sheet, f"does the column {sheet.name(position)!r} name the arms? If not, give --wide")
        return None
    recurring = [each for each in texts if kinds.repeats(sheet.cells[each])]
    distinct = kinds.sample(sheet.cells[recurring[0]]).nunique() if recurring else 0
    if len(recurring) == 1 and (len(texts) == 1 or len(sheet.cells) > 2 * distinct > 2):
        return recurring[0]
    others = found.unused(Kind.FLAGS, Kind.NUMBERS, Kind.IDS, Kind.DATES, Kind.NOTES)
    coded = [each for each in others if sheet.name(each) and kinds.repeats(sheet.cells[each])]
    coded = [each for each in coded if kinds.sample(sheet.cells[each]).duplicated().any()]
    if not texts and len(others) == len(coded) == 1 and found.kinds[coded[0]] in (Kind.FLAGS, Kind.NUMBERS):
        return coded[0]
    lone_id = [each for each in others if len(others) == 1 and found.kinds[each] is Kind.IDS and sheet.name(each)]
    emptied = [each for each in found.unused(Kind.EMPTY) if sheet.name(each)]
    if suspects := texts or coded or lone_id or emptied:
        option = shlex.quote(sheet.name(suspects[0]) or "COLUMN")
        raise _ask(
            sheet,
            f"the arm column is not obvious: {_named(sheet, suspects)} may hold arms, or ids and the like. "
            f"Give --arm {option} or another, or --wide to take {sheet.name(found.values[0])!r} as one arm",
        )
    return None


def _refuse_doubtful_arms(sheet: Sheet, values: list[int]) -> None:
    rivals = {position: kinds.sample(sheet.cells[position]) for position in values[:10]}
    for position in values:
        others = [cells for each, cells in rivals.items() if each != position]
        if doubt := kinds.doubt_about(sheet.name(position), sheet.cells[position], others):
            raise _ask(sheet, f"the column {sheet.name(position)!r} may hold losses, or {doubt}")


def _refuse_unread_counts(sheet: Sheet, found: Layout) -> None:
    for position in found.unused(Kind.NUMBERS):
        if kinds.may_be_counts(sheet.name(position), sheet.cells[position]) or _is_histogram(sheet, found, position):
            name = sheet.name(position)
            raise ValueError(
                f"does the column {name!r} say how often each row occurred? "
                f"If so give --count {shlex.quote(name)}, and if not --count none"
            )


def _is_histogram(sheet: Sheet, found: Layout, position: int) -> bool:
    """Whole numbers beside values that each arm lists once, in their order."""
    head = sheet.cells.head(1000)
    counts, values = (pd.to_numeric(head[each], errors="coerce") for each in (position, found.values[0]))
    if len(found.values) > 1 or not (counts % 1 == 0).all():
        return False
    if found.arm is None and counts.duplicated(keep=False).all():  # as the codes of arms are
        return False
    arms = np.zeros(len(head)) if found.arm is None else head[found.arm]
    arms = [arms, *(head[each] for each in (*found.contexts, *found.features))]
    steps = np.sign(values.groupby(arms).diff().dropna())
    numbering = (counts.groupby(arms).diff().dropna() > 0).all()
    enough = 1 if sheet.name(position) in ("size", "0") else 4  # pandas calls the sizes of groups so
    return bool(counts.min() >= 0 and abs(steps.sum()) == len(steps) >= enough and not (numbering and enough > 1))


def _sign_by_name(sheet: Sheet, values: list[int]) -> int:
    for sign, wanted in ((1, LOSS_NAMES), (-1, REWARD_NAMES)):
        if set(values) <= set(_called(sheet, wanted)):
            return sign
    raise DirectionUnknown(
        f"is a higher value of {_named(sheet, values)} better? "
        "If so give --reward (reward=True), and if lower is better --loss (loss=True)"
    )


def _named(sheet: Sheet, positions: list[int]) -> str:
    return listed([repr(sheet.name(position)) for position in positions])


def _ask(sheet: Sheet, doubt: str) -> ValueError:
    columns = listed([repr(heading.name) for heading in sheet.header if heading.name], most=30)
    return ValueError(
        f"{doubt}{'.' * (not doubt.endswith('?'))} Its columns are [{columns}]. Name them as in --arm COLUMN "
        "--loss COLUMN, or for a column per arm --loss COLUMN COLUMN ...; --reward where higher is better"
    )
