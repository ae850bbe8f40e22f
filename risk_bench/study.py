"""A study: every agent on every environment, under every measure, from a small TOML file."""

import hashlib
import re
import tomllib
from collections.abc import Iterator
from concurrent.futures import Executor
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd

from agents import AGENTS
from risk_envs import names
from risk_envs.envs.base import DEFAULT_RISK
from risk_envs.measures import as_measure

from . import arm_specs, environments, lineup, report, storage
from .results import Results
from .runner import Comparison

INDEX = "study.json"
_KEYS = ("environments", "measures", "horizon", "budgets", "agents", "seeds", "out")


def read(path: Path) -> dict[str, Any]:
    """The study in a file. Paths in it are taken from the file's own folder."""
    try:
        study = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise ValueError(f"{path} is not valid TOML: {error}") from None
    for key in study.keys() - _KEYS:
        raise names.unknown(f"key in {path}:", key, _KEYS)
    if not study.get("environments"):
        raise ValueError(f"{path} names no environments")
    study["environments"] = [_entry(each, path.parent) for each in _listed(study["environments"])]
    return study | {"out": path.parent / study.get("out", f"results/{path.stem}")}


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _entry(entry: Any, folder: Path) -> dict[str, Any]:
    if isinstance(entry, str):
        entry = {"file" if environments.is_table(entry) else "id": entry}
    if not isinstance(entry, dict) or len(entry.keys() & {"id", "file", "arms"}) != 1:
        raise ValueError(f"an environment needs one of id, file and arms, unlike {entry!r}")
    return entry | {"file": folder / entry["file"]} if "file" in entry else entry


def _comparisons(study: dict[str, Any]) -> Iterator[Comparison]:
    idle = set(_listed(study.get("agents", [])))
    for entry, risk, horizon in product(*(_listed(study.get(key)) for key in _KEYS[:3])):
        options = {
            key: value for key, value in {"risk": risk, "horizon": horizon, **entry}.items() if value is not None
        }
        name, wanted = options.pop("name", "own arms"), options.pop("agents", study.get("agents"))
        if study.get("budgets"):
            options.setdefault("budget", max(study["budgets"]))
        if "arms" in options:
            arms = arm_specs.build(options.pop("arms"), as_measure(options.get("risk", DEFAULT_RISK)))
            env = environments.named(name, arms, **options)
        else:
            env = environments.resolve(options.pop("id", None) or options.pop("file"), **options)
        suited = wanted and [agent for agent in _listed(wanted) if not _is_ours(agent) or lineup.plays(agent, env)]
        idle -= set(suited or ())
        if suited != []:
            yield Comparison(env, suited, study.get("seeds", 100), study.get("budgets"))
    if idle:
        raise ValueError(f"{min(idle)} serves none of the study's environments and measures")


def _is_ours(agent: str) -> bool:
    return agent.partition(":")[0].lower() in AGENTS


def run(study: dict[str, Any], out: Path, workers: int | None, executor: Executor | None) -> Iterator[Results]:
    """Each comparison's results, as it finishes in a folder of its own. All are checked before the first is run."""
    comparisons, index = list(_comparisons(study)), {}
    for number, each in enumerate(comparisons, 1):
        setting = each.setting | {"agents": list(each.factories)}
        index[f"{number:02}-{slug(each.setting)}"] = setting
    with storage.locked(out):
        if (out / INDEX).exists():
            stored = storage.read_json(out / INDEX)["comparisons"]
            for old, new in zip(stored.values(), index.values(), strict=False):
                storage.refuse_changes(out, old, new)
            storage.refuse_changes(out, {"number of comparisons": len(stored)}, {"number of comparisons": len(index)})
        else:
            storage.refuse_strangers(out)
            storage.write_json(out / INDEX, {"comparisons": index})
        for folder, comparison in zip(index, comparisons, strict=True):
            yield comparison.run(out / folder, workers, executor)
        gather(out)


def slug(setting: dict[str, Any]) -> str:
    """A folder's name that says what it holds."""
    words = f"{setting['environment'].rpartition('/')[2]} {setting['risk'].partition('(')[0]} {setting['horizon']}"
    return re.sub("[^a-z0-9]+", "-", words.lower()).strip("-")[-80:]


def default_folder(setting: dict[str, Any]) -> Path:
    """A folder that only this configuration uses, so that the same command resumes and another starts afresh."""
    return Path("results", f"{slug(setting)}-{hashlib.sha256(repr(setting).encode()).hexdigest()[:6]}")


def folders(out: Path) -> list[Path]:
    """The folders of the study's comparisons that have been drawn."""
    listed = (out / Path(name).name for name in storage.read_json(out / INDEX)["comparisons"])
    return [folder for folder in listed if (folder / "plot.png").exists()]


def gather(out: Path) -> None:
    """Write the study's own summary and report, from those of its comparisons."""
    parts = [(storage.load(folder), (folder / "plot.png").read_bytes()) for folder in folders(out)]
    if not parts:
        raise ValueError(f"{out} holds no finished comparison yet")
    keys = ("environment", "risk", "horizon")
    summaries = [each.summary().reset_index().assign(**{key: each.setting[key] for key in keys}) for each, _ in parts]
    storage.write_table(out / "summary.parquet", pd.concat(summaries, ignore_index=True))
    report.write(out / "report.html", out.resolve().name, parts)
