"""A study: every agent on every environment, under every measure, from a small TOML file."""

import tomllib
from collections.abc import Iterator
from concurrent.futures import Executor
from itertools import count, product
from pathlib import Path
from types import UnionType
from typing import Any, NamedTuple

from agents import AGENTS
from risk_envs import names
from risk_envs.envs.best_arm import LIMITS
from risk_envs.files import Json, as_path
from risk_envs.measures import as_measure
from risk_envs.scenarios.convert import DEFAULT_RISK

from ..results import Results
from ..run import environments, factories
from ..store import files, resuming
from . import arm_specs, collection
from .comparison import Comparison


class _Expected(NamedTuple):
    kind: type | UnionType
    what: str
    or_list: bool = True


_KEYS = {
    "environments": _Expected(str | dict, "an id, a file or a table"),
    "measures": _Expected(str, 'a text form such as "cvar:0.95"'),
    "horizon": _Expected(int, "a whole number"),
    "batch": _Expected(int, "a whole number"),
    "delay": _Expected(int, "a whole number"),
    "budgets": _Expected(int, "a whole number"),
    "agents": _Expected(str, 'a name such as "risk-lcb:bound=dkw"'),
    "metrics": _Expected(str, 'a name such as "realised_risk" or "my_module:worst"'),
    "seeds": _Expected(int, "a whole number"),
    "out": _Expected(str, "a folder's path", or_list=False),
}
_CROSSED = {"measures": "risk", "horizon": "horizon", "batch": "batch", "delay": "delay"}
"""The keys whose values are all tried on each environment, and the option that each sets."""

_ENTRY_KEYS = {key: _Expected(str, "text", or_list=False) for key in ("id", "file", "name")} | {
    "agents": _KEYS["agents"],
    "arms": _Expected(dict, 'a table such as { kind = "Gaussian", mean = 0, sd = 1 }'),
}


def read(path: Path) -> Json:
    """The study in a file. Paths in it are taken from the file's own folder."""
    try:
        study = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise ValueError(f"{path} is not valid TOML: {error}") from None
    for key, value in study.items():
        if key not in _KEYS:
            raise names.unknown(f"key in {path}:", key, _KEYS)
        _check_type(f"in {path}, {key}", value, _KEYS[key])
    if not study.get("environments"):
        raise ValueError(f"{path} names no environments")
    study["environments"] = [_entry(each, path.parent) for each in _listed(study["environments"])]
    return study | {"out": path.parent / as_path("out", study.get("out", f"results/{path.stem}"))}


def _check_type(name: str, value: object, expected: _Expected) -> None:
    values = _listed(value) if expected.or_list else [value]
    if not values or not all(isinstance(each, expected.kind) and not isinstance(each, bool) for each in values):
        raise TypeError(f"{name} must be {expected.what}{', or a list of them' * expected.or_list}, not {value!r}")


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _entry(entry: object, folder: Path) -> Json:
    if isinstance(entry, str):
        entry = {"file" if environments.is_table(entry) or (folder / entry).exists() else "id": entry}
    if not isinstance(entry, dict) or len(entry.keys() & {"id", "file", "arms"}) != 1:
        raise ValueError(f"an environment needs one of id, file and arms, unlike {entry!r}")
    for key in entry.keys() & _ENTRY_KEYS.keys():
        _check_type(f"an environment's {key}", entry[key], _ENTRY_KEYS[key])
    return entry | {"file": folder / as_path("file", entry["file"])} if "file" in entry else entry


def _comparisons(study: Json) -> Iterator[Comparison]:
    idle = set(_listed(study.get("agents", [])))
    for entry, *values in product(*(_listed(study.get(key)) for key in ("environments", *_CROSSED))):
        crossed = dict(zip(_CROSSED.values(), values, strict=True))
        if study.get("budgets") or entry.keys() & LIMITS:  # which the study's horizon gives way to
            del crossed["horizon"]
        options = {key: value for key, value in (crossed | entry).items() if value is not None}
        if str(options.get("instance_seed", 0)).lower() == "none":  # which TOML cannot say
            options["instance_seed"] = None
        name, wanted = options.pop("name", "own arms"), options.pop("agents", study.get("agents"))
        if study.get("budgets"):
            options.setdefault("budget", max(_listed(study["budgets"])))
        if "arms" in options:
            arms = arm_specs.build(_listed(options.pop("arms")), as_measure(options.get("risk", DEFAULT_RISK)))
            env = environments.named(name, arms, options)
        else:
            env = environments.resolve(options.pop("id", None) or options.pop("file"), **options)
        ours = factories.serving(filter(_is_native, _listed(wanted or [])), env.problem, env.goal)
        suited = wanted and [agent for agent in _listed(wanted) if agent in ours or not _is_native(agent)]
        idle -= set(suited or ())
        if suited != []:
            yield Comparison(env, suited, study.get("seeds", 100), study.get("budgets"), study.get("metrics"))
    if idle:
        raise ValueError(f"{min(idle)} serves none of the study's environments and measures")


def _is_native(agent: str) -> bool:
    return agent.partition(":")[0].lower() in AGENTS


def run(study: Json, out: Path, workers: int | None, executor: Executor | None) -> Iterator[Results]:
    """Each comparison's results, as it finishes in a folder of its own. All are checked before the first is run."""
    comparisons = list(_comparisons(study))
    with files.locked(out):
        found = collection.read_index(out) or {"comparisons": {}}
        if "sweep" in found:
            raise resuming.OtherConfiguration(out, "it is a sweep's")
        settings = [each.setting | {"agents": list(each.factories)} for each in comparisons]
        folders = _folders(out, found["comparisons"], settings)
        files.write_json(out / collection.INDEX, {"comparisons": dict(zip(folders, settings, strict=True))})
        for folder, comparison in zip(folders, comparisons, strict=True):
            yield comparison.run(out / folder, workers, executor)
        collection.gather(out)


def _folders(out: Path, stored: Json, settings: list[Json]) -> list[str]:
    """Each stored comparison keeps its own, and must still be there. A further agent may bring further ones."""
    unmatched, folders = {name: setting | {"agents": None} for name, setting in stored.items()}, list[str]()
    numbers, further = count(len(stored) + 1), list[Json]()
    for setting in (each | {"agents": None} for each in settings):
        if not (name := next((name for name, old in unmatched.items() if old == setting), None)):
            name, further = f"{next(numbers):02}-{collection.folder_name(setting)}", [*further, setting]
        unmatched.pop(name, None)
        folders.append(name)
    for old, new in zip(unmatched.values(), further, strict=False):
        resuming.refuse_changes(out, old, new)
    if unmatched:
        raise resuming.OtherConfiguration(
            out, f"its number of comparisons is {len(stored)}, and {min(unmatched)} is not listed"
        )
    return folders
