"""Arrow's columns as arrays, and Parquet files as a stream of rows."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .._extras import needed
from ._columns import unstorable
from ._files import reading
from ._source import Array

with needed("datasets"):
    import pyarrow as pa
    import pyarrow.parquet as pq


def _is_list(kind: Any) -> bool:
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def to_array(file: Path, name: str, column: Any) -> Array:
    """Lists become axes, and text and bytes become objects."""
    values = column
    if isinstance(values, pa.ChunkedArray):
        if values.num_chunks > 1:  # Arrow cannot join more than 2 GiB of bytes
            parts = [to_array(file, name, chunk) for chunk in values.chunks if len(chunk)]
            if len({part.shape[1:] for part in parts}) > 1:
                raise unstorable(file, name, "has lists of different lengths")
            return np.concatenate(parts)
        values = values.chunk(0) if values.num_chunks else values.combine_chunks()
    shape = [len(values)]
    while True:
        if isinstance(values, pa.ExtensionArray):
            values = values.storage
        if values.null_count:
            raise unstorable(file, name, "has null values")
        if not _is_list(values.type):
            return np.asarray(values.to_numpy(zero_copy_only=False)).reshape(shape)
        if isinstance(values.type, pa.FixedSizeListType):
            shape.append(values.type.list_size)
        else:
            lengths = np.diff(values.offsets.to_numpy())
            if (lengths != lengths[:1]).any():
                raise unstorable(file, name, "has lists of different lengths")
            shape.append(int(lengths[0]) if len(lengths) else 0)
        values = values.flatten()


def leaves(table: Any) -> Iterator[tuple[tuple[str, ...], Any, Any]]:
    """The path, the Arrow field and the values of each column, with structs taken apart."""

    def under(path: tuple[str, ...], fields: Any, columns: Any) -> Iterator[Any]:
        for field, column in zip(fields, columns, strict=True):
            if pa.types.is_struct(field.type):
                yield from under((*path, field.name), field.type, column.flatten())
            else:
                yield (*path, field.name), field, column

    return under((), table.schema, table.columns)


def read_whole(files: Sequence[Path]) -> Any:
    """One table from Arrow or Parquet files. Arrow files are mapped, so unused columns are free."""
    tables = []
    for file in files:
        with reading(file):
            if file.suffix == ".parquet":
                tables.append(pq.ParquetFile(file).read(use_threads=False))
            else:
                tables.append(pa.ipc.open_file(pa.memory_map(str(file))).read_all())
            tables[-1].validate(full=True)
    return pa.concat_tables(tables)


def outline(file: Path) -> tuple[list[str], int]:
    """The columns of a Parquet file, and how many rows it has."""
    with reading(file), pq.ParquetFile(file) as opened:
        return opened.schema_arrow.names, opened.metadata.num_rows


def records(file: Path, columns: Sequence[str]) -> list[dict[str, Any]]:
    with reading(file), pq.ParquetFile(file) as opened:
        rows: list[dict[str, Any]] = opened.read(columns, use_threads=False).to_pylist()
    return rows


def _batch_rows(opened: Any, columns: Sequence[str]) -> int:
    """How many rows take about a mebibyte, going by the first few; or 0 if there are none.

    The footer has the columns' sizes, but asking a damaged one for them aborts the process.
    """
    for batch in opened.iter_batches(4, columns=columns, use_threads=False):
        return max(1, int((len(batch) << 20) // max(batch.nbytes, 1)))
    return 0


class Rows:
    """The rows of several Parquet files, in order. It holds one batch beyond what was taken."""

    def __init__(self, files: Sequence[Path], columns: Sequence[str]) -> None:
        self.file = files[0]  # that of the last row taken
        self._batches = self._read(files, columns)
        self._rest: Any = ()

    def _read(self, files: Sequence[Path], columns: Sequence[str]) -> Iterator[Any]:
        rows, options = 0, {"pre_buffer": False, "buffer_size": 1 << 20}
        for self.file in files:
            with reading(self.file), pq.ParquetFile(self.file, **options) as opened:
                if rows := rows or _batch_rows(opened, columns):
                    yield from opened.iter_batches(rows, columns=columns, use_threads=False)

    def take(self, count: int) -> Any:
        batches = []
        while count:
            if not len(self._rest):
                self._rest = next(self._batches)
            batches.append(pa.Table.from_batches([self._rest.slice(0, count)]))
            self._rest = self._rest.slice(len(batches[-1]))
            count -= len(batches[-1])
        return pa.concat_tables(batches, promote_options="permissive")
