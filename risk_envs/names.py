"""Text forms, such as `cvar:0.95`, `risk-lcb:bound=dkw` and `my_module:MyAgent`."""

import difflib
import importlib
import inspect
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

Made = TypeVar("Made")

_WORDS = {"true": True, "false": False, "none": None}


def unknown(kind: str, name: object, known: Iterable[str]) -> ValueError:
    """The error for a name that is not among the `known`, with the nearest one."""
    by_lower_case = {choice.lower(): choice for choice in known}
    wanted = str(name).lower()
    containing = [choice for choice in by_lower_case if wanted in choice]
    nearest = difflib.get_close_matches(wanted, containing or by_lower_case, n=1, cutoff=0 if containing else 0.5)
    hint = f"did you mean {by_lower_case[nearest[0]]!r}?" if nearest else f"choose from {list(by_lower_case.values())}"
    return ValueError(f"unknown {kind} {name!r}; {hint}")


def parse(
    kind: str, text: str, known: Mapping[str, Callable[..., Made]], leading: int = 0, common: Iterable[str] = ()
) -> tuple[Callable[..., Made], dict[str, object]]:
    """What `NAME[:OPTIONS]` or `MODULE:NAME[:OPTIONS]` names, and its options by keyword.

    Options without a keyword fill the parameters in order, after the `leading` ones that the caller gives.
    The `common` ones are taken by keyword, whatever is named.
    """
    name, _, options = (part.strip() for part in text.partition(":"))
    if name.lower() in known:
        factory = known[name.lower()]
    else:
        attribute, _, options = options.partition(":")
        if not (attribute.isidentifier() and all(part.isidentifier() for part in name.split("."))):
            raise unknown(kind, name, known)
        module = importlib.import_module(name)
        if not hasattr(module, attribute):
            for own in (Path(f"{name}.py"), Path(name, "__init__.py")):
                if own.exists() and not own.samefile(module.__file__ or "."):
                    raise ValueError(f"your {own} has the name of an installed module, which hides it; rename yours")
            raise unknown(f"{kind} in {name}", attribute, dir(module))
        found = getattr(module, attribute)
        factory = found if callable(found) else lambda: found
    return factory, _keywords(name, options, list(inspect.signature(factory).parameters.values())[leading:], common)


def _keywords(name: str, options: str, parameters: list[inspect.Parameter], common: Iterable[str]) -> dict[str, object]:
    names = [parameter.name for parameter in parameters]
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)
    keywords: dict[str, object] = {}
    for position, option in enumerate(options.split(",") if options else []):
        key, _, value = (part.strip() for part in option.rpartition("="))
        if not (names or common) or (not key and position >= len(names)):
            raise ValueError(f"{name} takes at most {len(names)} options, so {option!r} is one too many")
        key = key.replace("-", "_") or names[position]
        if key not in (*names, *common) and not takes_any:
            raise unknown(f"option of {name}", key, [*names, *common])
        if key in keywords:
            raise ValueError(f"the option {key} of {name} is given twice")
        keywords[key] = value_of(value)
    return keywords


def value_of(text: str) -> object:
    """A number, True, False or None, if the text is one; else the text."""
    for convert in (int, float):
        with suppress(ValueError):
            return convert(text)
    return _WORDS.get(text.lower(), text)
