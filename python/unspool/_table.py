"""Tables: lazy, and read anew by each consumer."""
from __future__ import annotations

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _core

if TYPE_CHECKING:
    import pandas
    import pyarrow

# Gives an Arrow stream capsule, and takes the list for the exceptions that interrupt it.
Opener = Callable[[list[BaseException]], object]

# Parquet compresses and skips by row group, and a batch alone would make a small one.
_ROW_GROUP_BYTES = 32 << 20


def pandas_frame(table: pyarrow.Table) -> pandas.DataFrame:
    """Numbers that are never null become NumPy's. The others stay Arrow's, and so exact."""
    import pandas
    import pyarrow

    def convert(field: pyarrow.Field, column: pyarrow.ChunkedArray) -> object:
        if pyarrow.types.is_string(field.type):
            return pandas.arrays.ArrowStringArray(column)
        if pyarrow.types.is_primitive(field.type) and not field.nullable:
            return column.to_pandas()
        return pandas.arrays.ArrowExtensionArray(column)

    columns = {field.name: convert(field, table[i]) for i, field in enumerate(table.schema)}
    return pandas.DataFrame(columns, copy=False)


class _Capsule:
    """Hands one stream that is already open to an Arrow consumer."""

    def __init__(self, stream: object) -> None:
        self._stream = stream

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._stream


class Table:
    """Rows that pyarrow, pandas, Polars and DuckDB take through the Arrow stream protocol.

    Iterating gives a dictionary for each row, and needs no other package.
    """

    def __init__(self, name: str, opener: Opener, check_output: Callable[[bytes], None]) -> None:
        self.name = name
        self._check_output = check_output
        self._open = opener
        self.columns = _core.column_names(opener([]))

    def __repr__(self) -> str:
        return f"<unspool.Table {self.name!r} of {self.columns}>"

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._open([])

    def __arrow_c_schema__(self) -> object:
        return _core.schema(self._open([]))

    @contextmanager
    def _reading(self) -> Iterator[object]:
        """A stream can only fail with a number, so the exception behind that is raised here."""
        failures: list[BaseException] = []
        try:
            yield self._open(failures)
        except Exception:
            if failures:
                raise failures[0] from None
            raise

    def __iter__(self) -> Iterator[dict[str, Any]]:
        with self._reading() as stream:
            while rows := _core.next_rows(stream):
                yield from rows

    def _batches(self) -> Iterator[pyarrow.RecordBatch]:
        import pyarrow

        with self._reading() as stream:
            with pyarrow.RecordBatchReader.from_stream(_Capsule(stream)) as reader:
                try:
                    yield from reader
                except (OSError, pyarrow.ArrowInvalid) as error:
                    raise _core.Error(str(error)) from None

    def to_arrow(self) -> pyarrow.Table:
        """All the rows, in memory."""
        import pyarrow

        return pyarrow.Table.from_batches(self._batches(), pyarrow.schema(self))

    def to_pandas(self) -> pandas.DataFrame:
        """All the rows, in memory. An integer column with nulls does not turn into floats."""
        return pandas_frame(self.to_arrow())

    def to_parquet(self, path: str | os.PathLike[str], **options: Any) -> None:
        """Writes a file in bounded memory, whole or not at all, and never over one of the trace.

        The options are those of pyarrow.parquet.ParquetWriter.
        """
        target = Path(path).resolve()
        if target.exists() and not target.is_file():
            raise _core.UsageError(f"{path}: not a regular file")
        self._check_output(os.fsencode(path))

        import pyarrow
        import pyarrow.parquet

        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".unspool-") as folder:
            partial = Path(folder, target.name)
            with pyarrow.parquet.ParquetWriter(partial, pyarrow.schema(self), **options) as writer:
                group, size = [], 0
                for batch in self._batches():
                    group.append(batch)
                    size += batch.nbytes
                    if size >= _ROW_GROUP_BYTES:
                        writer.write_table(pyarrow.Table.from_batches(group))
                        group, size = [], 0
                if group:
                    writer.write_table(pyarrow.Table.from_batches(group))
            partial.replace(target)
