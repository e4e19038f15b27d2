"""A table of episodes as a Minari data set, in HDF5."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from .. import _dtypes, _names
from .._errors import Evicted, Exists, SchemaError
from .._extras import needed
from .._fields import Episodes, Field
from .._names import Path as FieldPath
from .._table import Table
from . import _columns, _formats, _report, _staging
from ._files import fault
from ._minari import MAIN_DATA, METADATA, TUPLE_KEY
from ._report import Progress, Summary

# The oldest release that reads this layout. Minari refuses a version later than its own.
MINARI_VERSION = "0.5.0"


def save(table: Table, path: str | os.PathLike[str], *, progress: Progress = None) -> None:
    """Writes a table's episodes as a Minari data set, in a new folder, whole or not at all.

    Raises `Exists` if there is anything at `path`. Extras become infos. An episode that is still
    open is saved as truncated. `progress` is as for `load()`.
    """
    _report.show(save_with_summary(table, path, progress), progress)


def _leaves(nested: Any, path: FieldPath = ()) -> Iterator[tuple[FieldPath, Any]]:
    """Only a tuple's members have integers in their paths."""
    if isinstance(nested, dict):
        for key, member in nested.items():
            yield from _leaves(member, (*path, str(key)))
    elif isinstance(nested, tuple):
        for index, member in enumerate(nested):
            yield from _leaves(member, (*path, index))
    else:
        yield path, nested


def _check_fields(table: Table) -> None:
    if not isinstance(table, Table) or not isinstance(table.fields, Episodes):
        raise SchemaError(f"expected a table of episodes, got {table!r:.120}")
    for path, field in _leaves(table.fields):
        if field.dtype.kind != "U" and None in field.shape:
            raise SchemaError(f"{_names.quote(path)}: Minari has no variable-length arrays")
        for key in path:
            if isinstance(key, str) and re.search(rf"/|^\.?$|^{TUPLE_KEY}", key):
                raise SchemaError(f"{_names.quote(path)}: Minari cannot store the name {key!r}")


def _plain(values: Any) -> Any:
    """HDF5 has no bfloat16, and a float32 holds one exactly."""
    if isinstance(values, np.ndarray) and _dtypes.name_of(values.dtype) == "bfloat16":
        return (values.view(np.uint16).astype(np.uint32) << 16).view(np.float32)
    return values


class Export:
    def __init__(self, table: Table) -> None:
        self.table, self.fields = table, table.fields
        self.extras = [name for name in self.fields if name not in _columns.ESSENTIAL]
        self.summary = Summary("exported")
        # What the spaces of text must allow.
        self.longest, self.characters = 1, {" "}

    def _arrays(self, batch: Any) -> Iterator[tuple[FieldPath, Any]]:
        pairs = zip(_leaves(batch["obs"]), _leaves(batch["next_obs"]), strict=True)
        for (path, values), (_, nexts) in pairs:
            is_text = isinstance(values, list)
            joined = values + nexts[-1:] if is_text else np.concatenate([values, nexts[-1:]])
            yield ("observations", *path), joined
        terminated, truncated = batch["terminated"], batch["truncated"].copy()
        truncated[-1] = not terminated[-1]
        infos = {name: batch[name] for name in self.extras}
        if self.extras == ["infos"] and isinstance(infos["infos"], dict):
            infos = infos["infos"]  # as they were before an import
        yield from _leaves(
            {
                "actions": batch["action"],
                "rewards": batch["reward"],
                "terminations": terminated,
                "truncations": truncated,
                "infos": infos,
            }
        )

    def _write_episode(self, file: Any, first_id: int, text: Any) -> None:
        batch = self.table.episode(first_id)
        number, steps = self.summary.episodes, len(batch.ids)
        group = file.create_group(f"episode_{number}")
        group.attrs.update({"id": number, "total_steps": steps})
        group.create_group("infos")
        for path, values in self._arrays(batch):
            name = "/".join(key if isinstance(key, str) else f"{TUPLE_KEY}{key}" for key in path)
            if isinstance(values, list):
                self.longest = max(self.longest, *map(len, values))
                self.characters.update(*set(values))
                if "\0" in self.characters:
                    raise SchemaError(f"{name!r} has text with a NUL, which HDF5 cannot store")
            dtype = text if isinstance(values, list) else None
            group.create_dataset(name, data=_plain(values), dtype=dtype)
        self.summary.count(steps, bool(batch["terminated"][-1]))

    def write_episodes(self, path: Path, progress: Progress) -> None:
        with needed("datasets"):
            import h5py

        episodes, evicted = self.table.list_episodes(), 0
        meter = _report.meter(progress, int(episodes["steps"].sum()))
        with h5py.File(path, "x", track_order=True) as file, meter as show:
            for first_id, done in zip(episodes["id"], episodes["steps"].cumsum(), strict=True):
                try:
                    self._write_episode(file, first_id, h5py.string_dtype())
                except Evicted:
                    evicted += 1
                show(int(done))
        if not self.summary.episodes:
            raise SchemaError(f"table {self.table.name!r} holds no episode to export")
        if partial := np.count_nonzero(~episodes["whole"]):
            self.summary.notes.append(f"episodes that are open or partly evicted: {partial:,}")
        if evicted:
            self.summary.notes.append(f"episodes left out, as writers overtook them: {evicted:,}")

    def _space(self, fields: Any) -> dict[str, Any]:
        """As Minari serialises one. A table knows no bounds, so each is the dtype's own."""
        if isinstance(fields, dict):
            return {"type": "Dict", "subspaces": {k: self._space(v) for k, v in fields.items()}}
        if not isinstance(fields, Field):
            return {"type": "Tuple", "subspaces": [self._space(member) for member in fields]}
        if fields.dtype.kind == "U":
            charset = "".join(sorted(self.characters))
            return {"type": "Text", "min_length": 0, "max_length": self.longest, "charset": charset}
        dtype, shape = _plain(np.zeros(1, fields.dtype)).dtype, np.array(fields.shape, int).tolist()
        bounds: tuple[Any, Any] = (-np.inf, np.inf) if dtype.kind == "f" else (0, 1)
        if dtype.kind in "iu":
            bounds = np.iinfo(dtype).min, np.iinfo(dtype).max
        low, high = (np.full(shape, bound, dtype).tolist() for bound in bounds)
        return {"type": "Box", "dtype": dtype.name, "shape": shape, "low": low, "high": high}

    def metadata(self, target: Path) -> dict[str, Any]:
        return {
            "dataset_id": _dataset_id(target),
            "minari_version": MINARI_VERSION,
            "data_format": "hdf5",
            "jpeg_encoding": False,
            "total_episodes": self.summary.episodes,
            "total_steps": self.summary.steps,
            "dataset_size": round(self.summary.bytes / 1e6, 1),
            "observation_space": json.dumps(self._space(self.fields["obs"])),
            "action_space": json.dumps(self._space(self.fields["action"])),
        }


def _dataset_id(target: Path) -> str:
    """Its place among Minari's own data sets, or else its name, as Minari's rules allow it."""
    target, home = target.resolve(), _formats.minari_home().resolve()
    name = target.relative_to(home).as_posix() if target.is_relative_to(home) else target.name
    name = re.sub(r"[^-\w/]", "_", name)
    return name if re.search(r".-v[0-9]+$", name) else f"{name}-v0"


def save_with_summary(table: Table, path: Any, progress: Progress) -> Summary:
    _report.check(progress)
    _check_fields(table)
    target = _formats.as_path(path, "path")
    taken = fault(target, "it exists, and an export never overwrites; choose a new path", Exists)
    if os.path.lexists(target):
        raise taken
    export = Export(table)
    target.parent.mkdir(parents=True, exist_ok=True)
    with _staging.beside(target) as staging:
        draft = staging / "draft"
        (data := draft / "data").mkdir(parents=True)
        export.write_episodes(data / MAIN_DATA, progress)
        export.summary.bytes = (data / MAIN_DATA).stat().st_size
        (data / METADATA).write_text(json.dumps(export.metadata(target)))
        _staging.sync(data / MAIN_DATA, data / METADATA, data, draft)
        try:
            draft.rename(target)  # which can replace only an empty folder
        except OSError as error:
            raise (taken if os.path.lexists(target) else error) from None
    _staging.sync(target.parent)
    return export.summary
