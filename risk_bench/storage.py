"""Results as a folder of Parquet tables and a JSON manifest."""

import json
from pathlib import Path

import pandas as pd

from .results import Results


def save(results: Results, folder: Path) -> None:
    """Write `results` into `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "manifest.json").write_text(json.dumps({"setting": results.setting}, indent=2), encoding="utf-8")
    results.arms.to_parquet(folder / "arms.parquet")
    results.runs.to_parquet(folder / "runs.parquet")
    results.curves.rename(columns=str).to_parquet(folder / "curves.parquet")
    results.plot(folder / "plot.png")


def load(folder: Path) -> Results:
    """The results in `folder`."""
    setting = json.loads((folder / "manifest.json").read_text(encoding="utf-8"))["setting"]
    arms, runs, curves = (pd.read_parquet(folder / f"{name}.parquet") for name in ("arms", "runs", "curves"))
    return Results(setting, arms, runs, curves.rename(columns=int))
