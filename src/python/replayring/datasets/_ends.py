"""The option `ends`: what the user says of the arrays that may mark an episode's end."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from .._errors import SchemaError
from ._files import fault, listed

Meaning = Literal["terminated", "truncated", "ignored"]
Option = str | int | Iterable[str | int] | Mapping[Any, Meaning] | None


@dataclass(frozen=True)
class Ends:
    """given: the user has said something, if only that nothing more marks ends."""

    given: bool
    meanings: dict[str, Meaning]
    time_limit: int | None

    def among(
        self, file: Path, names: Collection[str], defaults: Mapping[str, Meaning]
    ) -> dict[str, Meaning]:
        """The meaning of each of a source's arrays that has one."""
        if unknown := [name for name in self.meanings if name not in names]:
            problem = f"ends: it has no {listed(unknown)}, only {listed(names)}"
            raise fault(file, problem, SchemaError)
        return {name: defaults[name] for name in defaults if name in names} | self.meanings

    def terminals(self, file: Path, names: Collection[str], defaults: Iterable[str]) -> list[str]:
        """For a format that states its bounds: the flags that say whether an episode terminated."""
        if self.time_limit:
            problem = "ends: it says where its episodes end, so it takes no time limit"
            raise fault(file, problem, SchemaError)
        meanings = self.among(file, names, dict.fromkeys(defaults, "terminated"))
        return [name for name, meaning in meanings.items() if meaning == "terminated"]


def meaning_of(end: Any) -> Meaning:
    """Of an end that comes with none. Only a name that says so is taken for a termination."""
    return "terminated" if "termina" in str(end).lower() else "truncated"


def parse(option: Option) -> Ends:
    pairs: Iterable[tuple[Any, Any]]
    if isinstance(option, Mapping):
        pairs = option.items()
    else:
        several: Any = option if np.iterable(option) and not isinstance(option, str) else [option]
        pairs = [] if option is None else [(end, meaning_of(end)) for end in several]
    meanings, time_limit = {}, None
    for end, meaning in pairs:
        if meaning not in get_args(Meaning):
            raise SchemaError(
                f'ends: expected "terminated", "truncated" or "ignored" for {end!r:.80}, '
                f"got {meaning!r:.80}"
            )
        is_limit = np.issubdtype(type(end), np.integer) and end > 0 and meaning == "truncated"
        if isinstance(end, str):
            meanings[end] = meaning
        elif is_limit and not time_limit:
            time_limit = int(end)
        else:
            raise SchemaError(
                "ends: expected names of arrays, and at most one time limit, as a number of "
                f"steps that truncates; got {end!r:.80}"
            )
    return Ends(option is not None, meanings, time_limit)


def are_flags(values: NDArray[Any]) -> bool:
    """Whether there is one 0 or 1 for each step."""
    is_binary = values.dtype == bool or bool(((values == 0) | (values == 1)).all())
    return is_binary and values.size == len(values)


def flags(file: Path, name: str, values: NDArray[Any]) -> NDArray[np.bool_]:
    if not are_flags(values):
        raise fault(file, f"{name!r} marks ends, so it must hold one 0 or 1 for each step")
    return values.reshape(-1).astype(bool)
