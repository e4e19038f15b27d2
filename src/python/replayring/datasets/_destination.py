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
        self.on_disk = "file" in self.where
        if self.on_disk:
            self._path = Path(os.path.realpath(os.fsdecode(self.where["file"])))
        elif self.where:
            self._path = _path_of(self.where["name"])
        if self._is_taken() and self._if_exists == "error":
            raise self._exists()

    def _is_taken(self) -> bool:
        return bool(self.where) and os.path.lexists(self._path)

    def wants_existing(self) -> bool:
        return self._if_exists == "open" and self._is_taken()

    def _exists(self, how: str = 'exists; remove it, or pass if_exists="replace"') -> Exists:
        kind = "file" if self.on_disk else "table"
        return Exists(f"{kind} {os.fsdecode(next(iter(self.where.values())))!r} {how}")

    def open_alike(self, fields: Any, rows: int) -> Table:
        table = _catalog.open(**self.where)
        if table.fields != fields or table.capacity < rows or not len(table):
            table.close()
            raise self._exists("exists, but is empty, too small, or has other fields")
        return table

    @contextlib.contextmanager
    def draft(self, fields: Any, options: dict[str, Any]) -> Iterator[Table]:
        """A table that goes unless it is published. After a kill, the next one sweeps it up."""
        with contextlib.ExitStack() as stack:
            if self.on_disk:
                self._draft = stack.enter_context(_staging.beside(self._path)) / "table"
                self._check_replaceable()
                options = {**options, "file": self._draft}
            table = stack.enter_context(_catalog.create(fields, **options))
            if "name" in self.where:
                self._draft = _path_of(table.name)
                if not self._draft.exists():
                    raise SchemaError("$REPLAYRING_DIR is relative, and the process has moved")
            yield table
            if not self.where:
                stack.pop_all()  # the draft is the result

    def publish(self, draft: Table) -> Table:
        if not self.where:
            return draft
        try:
            os.link(self._draft, self._path)
            self._draft.unlink()
        except FileExistsError:
            if self._if_exists == "error":
                raise self._exists() from None
            if self._if_exists == "open":
                return self.open_alike(draft.fields, len(draft))
            self._check_replaceable()
            self._replace()
        if self.on_disk:
            _staging.sync(self._path.parent)
        return _catalog.open(**self.where)

    def _check_replaceable(self) -> None:
        """Only a table is, be it damaged. `remove()` knows one, so it is tried on a second link."""
        if self.on_disk and self._is_taken():
            try:
                os.link(self._path, spare := self._draft.with_name("old"))
                _catalog.remove(file=spare)
            except (Error, OSError) as error:
                raise self._exists("exists, and is no table of this user's to replace") from error

    def _replace(self) -> None:
        # The old table's followers hear of it from whoever removes its last name. So it keeps a
        # second one across the rename, of a kind that is swept up after a kill.
        name = f"unnamed-{secrets.token_hex(8)}"
        spare = self._draft.with_name("old") if self.on_disk else _path_of(name)
        with contextlib.suppress(OSError):
            os.link(self._path, spare)
        self._draft.rename(self._path)
        with contextlib.suppress(Error):
            _catalog.remove(file=spare) if self.on_disk else _catalog.remove(name)
