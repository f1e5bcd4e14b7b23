"""The rows of a Parquet file."""

from io import BufferedReader
from typing import Any

from streamfs import limits
from streamfs.errors import MissingExtra
from streamfs.sources.files.opening import Input, Rows, too_large

try:
    import pyarrow as pa
    import pyarrow.parquet as pq
except ImportError as error:
    raise MissingExtra("Reading Parquet", "parquet") from error

_BATCH = 64


class Parquet:
    def __init__(self, source: Input, stream: BufferedReader) -> None:
        self._source = source
        file = source.seekable(stream, b"PAR1")
        try:
            self._file = pq.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
        except (pa.ArrowException, OSError) as error:
            raise source.error(f"not a valid Parquet file: {error}") from error
        self.names: list[Any] = self._file.schema_arrow.names

    def rows(self, places: set[int]) -> Rows:
        """Each row as a mapping from position to value. Only the columns at these positions are read."""
        try:
            yield from enumerate(self._values(sorted(places)), 1)
        except (pa.ArrowException, ValueError, OverflowError) as error:
            raise self._source.error(f"not a valid Parquet file: {error}") from error

    def _values(self, places: list[int]) -> Any:
        wanted = [self.names[place] for place in places]
        for index in range(self._file.num_row_groups):
            group = self._file.metadata.row_group(index)
            chunks = [group.column(place) for place in range(group.num_columns)]
            used = [chunk for chunk in chunks if chunk.path_in_schema.split(".")[0] in wanted]
            if (
                sum(chunk.total_uncompressed_size for chunk in used)
                > (group.num_rows + 3) * limits.MESSAGE_BYTES
            ):
                raise self._source.error(f"in row group {index + 1}, {too_large('average row')}")
            for batch in self._file.iter_batches(_BATCH, [index], wanted, use_threads=False):
                for values in zip(*(_listed(batch.column(name)) for name in wanted), strict=True):
                    yield dict(zip(places, values, strict=True))
            self._source.advance(sum(chunk.total_compressed_size for chunk in chunks))


def _listed(column: Any) -> Any:
    if pa.types.is_timestamp(column.type):  # Python has no nanoseconds, and may have no table of zones.
        column = column.cast(pa.timestamp("us"), safe=False)
    return column.to_pylist()
