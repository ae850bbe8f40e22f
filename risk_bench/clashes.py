"""The import names `agents` and `wrappers` are common, and a user's own folder of either name hides ours."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path


@contextmanager
def naming_clashes() -> Iterator[None]:
    """If an import fails while one of the two is hidden, say so."""
    try:
        yield
    except (ImportError, AttributeError) as error:
        for name in ("agents", "wrappers"):
            if (found := find_spec(name)) and found.origin:
                theirs = Path(found.origin).parent if found.submodule_search_locations else Path(found.origin)
                if theirs.resolve() != Path(__file__).resolve().parents[1] / name:
                    raise ImportError(
                        f"{theirs} hides the package {name!r} of risk-envs, which has the same name; "
                        f"rename yours, for instance to my_{name}"
                    ) from error
        raise
