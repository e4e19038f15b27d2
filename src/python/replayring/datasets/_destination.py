"""Where an imported table goes. It is filled without its name, and gets that once it is whole.

So nobody opens half a data set, and a table that is to be replaced outlives a failed import.
"""

import contextlib
import os
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .. import _catalog
from .._errors import Error, Exists, SchemaError
from .._table import Table
from . import _staging


def _path_of(name: str) -> Path:
    """As docs/table-format.md gives it."""
    return Path(os.environ.get("REPLAYRING_DIR") or "/dev/shm", f"replayring.{name}")


class Destination:
    """where: the option of `create()`, `plan()` and `open()` that says where, if there is one."""

    def __init__(self, options: dict[str, Any]) -> None:
        """Takes its options out of those for `create()`."""
        self._if_exists = options.pop("if_exists", "error")
        given = {key: options.pop(key, None) for key in ("name", "file")}
        self.where = {key: value for key, value in given.items() if value is not None}
        _catalog.plan({"x": "bool"}, 1, if_exists=self._if_exists, **self.where)  # checks them
        self._path = None
        if "file" in self.where:
            self._path = Path(os.fsdecode(self.where["file"]))
        elif self.where:
            self._path = _path_of(self.where["name"])
        if self.is_taken() and self._if_exists == "error":
            raise self._exists()
        if self.is_taken() and self._if_exists == "replace" and "file" in self.where:
            _catalog.open(**self.where, monitor=True).close()  # only a table may be replaced

    def is_taken(self) -> bool:
        return self._path is not None and os.path.lexists(self._path)

    def wants_existing(self) -> bool:
        return self._if_exists == "open" and self.is_taken()

    def _exists(self, how: str = 'exists; remove it, or pass if_exists="replace"') -> Exists:
        return Exists(f"table {os.fsdecode(next(iter(self.where.values())))!r} {how}")

    def open_alike(self, fields: Any, rows: int) -> Table:
        table = _catalog.open(**self.where)
        if table.fields != fields or table.capacity < rows or not len(table):
            table.close()
            raise self._exists("exists, but is empty, too small, or has other fields")
        return table

    @contextlib.contextmanager
    def draft(self, fields: Any, options: dict[str, Any]) -> Iterator[Table]:
        """A table that goes unless it is published, also if this process is killed."""
        with contextlib.ExitStack() as stack:
            if self._path and "file" in self.where:
                self._draft_path = stack.enter_context(_staging.beside(self._path)) / "table"
                options = {**options, "file": self._draft_path}
            table = _catalog.create(fields, **options)
            if self._path:
                stack.callback(table.close)
            if "name" in self.where:
                self._draft_path = _path_of(table.name)
                if not self._draft_path.exists():
                    raise SchemaError("$REPLAYRING_DIR is relative, and the process has moved")
            try:
                yield table
            except BaseException:
                table.close()
                raise

    def publish(self, draft: Table) -> Table:
        if not self._path:
            return draft
        try:
            os.link(self._draft_path, self._path)
            self._draft_path.unlink()
        except FileExistsError:
            if self._if_exists == "error":
                raise self._exists() from None
            if self._if_exists == "open":
                return self.open_alike(draft.fields, len(draft))
            self._replace(self._path)
        if "file" in self.where:
            _staging.sync(self._path.parent)
        return _catalog.open(**self.where)

    def _replace(self, path: Path) -> None:
        # The old table's followers hear of it from whoever takes its last name. So it keeps a
        # second one across the rename, of the kind that is swept up after a kill.
        spare = f"unnamed-{secrets.token_hex(8)}"
        with contextlib.suppress(OSError):
            os.link(path, _path_of(spare))
        self._draft_path.rename(path)
        with contextlib.suppress(Error):
            _catalog.remove(spare)
