"""The rows of a Parquet file."""

from io import SEEK_END, BufferedReader
from typing import Any

from streamfs import limits
from streamfs.errors import MissingExtra
from streamfs.sources.files.opening import ROW_COST, Input, Rows, too_large

try:
    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.parquet as pq
except ImportError as error:
    raise MissingExtra("Reading Parquet", "parquet") from error

_BATCH = 64


class Parquet:
    def __init__(self, source: Input, stream: BufferedReader) -> None:
        self._source = source
        self._content = file = source.seekable(stream, b"PAR1")
        self._size = file.seek(0, SEEK_END)
        try:
            self._file = self._open()
        except (pa.ArrowException, OSError) as error:
            raise source.error(f"not a valid Parquet file: {error}") from error
        self.names: list[Any] = self._file.schema_arrow.names

    def _open(self, **options: Any) -> Any:
        return pq.ParquetFile(self._content, buffer_size=1 << 20, pre_buffer=False, **options)

    def rows(self, places: set[int]) -> Rows:
        """Each row as a mapping from position to value. Only the columns at these positions are read."""
        try:
            yield from enumerate(self._values(sorted(places)), 1)
        except (pa.ArrowException, ValueError, OverflowError) as error:
            raise self._source.error(f"not a valid Parquet file: {error}") from error

    def _values(self, places: list[int]) -> Any:
        wanted = [self.names[place] for place in places]
        foreseen = decoded = 0
        for index in range(self._file.num_row_groups):
            group = self._file.metadata.row_group(index)
            chunks = [group.column(place) for place in range(group.num_columns)]
            used = [chunk for chunk in chunks if chunk.path_in_schema.split(".")[0] in wanted]
            stored = sum(chunk.total_uncompressed_size for chunk in used)
            if stored > (group.num_rows + 3) * limits.MESSAGE_BYTES:
                raise self._source.error(f"in row group {index + 1}, {too_large('average row')}")
            foreseen += stored + ROW_COST * max((chunk.num_values for chunk in used), default=0)
            self._source.check_expansion(self._size, foreseen)
            foreseen += sum(self._looked_up(index, chunk) for chunk in used)
            self._source.check_expansion(self._size, foreseen)
            # In this encoding, any row may repeat the whole of the one before it.
            shared = sum(one.total_uncompressed_size for one in used if "DELTA_BYTE_ARRAY" in one.encodings)
            rows = min(_BATCH, 1 + 4 * limits.MESSAGE_BYTES // (shared + 1))
            for batch in self._file.iter_batches(rows, [index], wanted, use_threads=False):
                decoded += batch.nbytes if shared else 0
                self._source.check_expansion(self._size, decoded)
                for values in zip(*(_listed(batch.column(name)) for name in wanted), strict=True):
                    yield dict(zip(places, values, strict=True))
            self._source.advance(sum(chunk.total_compressed_size for chunk in chunks))

    def _looked_up(self, index: int, chunk: Any) -> int:
        """The bytes that a column's values take from its dictionary, which the file stores only once."""
        if chunk.physical_type != "BYTE_ARRAY" or not chunk.has_dictionary_page:
            return 0
        if any(name.startswith("DELTA") for name in chunk.encodings):  # not readable as a dictionary
            return 0
        path, size, entries = [chunk.path_in_schema], 0, 0
        file = self._open(metadata=self._file.metadata, read_dictionary=path)
        for batch in file.iter_batches(8 * _BATCH, [index], path, use_threads=False):
            column = batch.column(0)
            while pa.types.is_nested(column.type):
                column = column.field(0) if pa.types.is_struct(column.type) else column.values
            if not pa.types.is_dictionary(column.type):
                break
            size += pc.sum(pc.binary_length(column.dictionary).take(column.indices), min_count=0).as_py()
            if entries and len(column.dictionary) > entries:  # The rest of the values are stored in full.
                break
            entries = len(column.dictionary)
        return size


def _listed(column: Any) -> Any:
    if pa.types.is_timestamp(column.type):  # Python has no nanoseconds, and may have no table of zones.
        column = column.cast(pa.timestamp("us"), safe=False)
    return column.to_pylist()
