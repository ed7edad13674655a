"""Results as Parquet, with the columns of the CSV. Needs the `parquet` extra."""

import itertools
import re
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from squareon.core.errors import RecordError, TableError
from squareon.core.results import Report
from squareon.io.cells import neutralize_formulas
from squareon.io.record_parser import CsvRecordParser
from squareon.io.records import RELEASED_COLUMNS, flatten_report, get_columns
from squareon.io.tables import TableReader

BATCH_ROWS = 2000
BATCHES_PER_ROW_GROUP = 25
_COLUMN_TYPES = (
    (r"checks\.\w+\.(value|error)|settings\.(limits\..*|threshold)", pa.float64()),
    (r"(shoulders|head)\.\w*(_deg|score|visibility)", pa.float64()),
    (r".*\.[xy]|schema|image\.(width|height|byte_count)", pa.int64()),
    (r"settings\.(mirrored|measure_all)", pa.bool_()),
    (r".*", pa.string()),
)
_NAME_COLUMNS = "file", "error"
# Parquet text must be valid UTF-8, so a file name's invalid bytes become private-use characters.
_ENCODED_SURROGATES = {0xDC00 + byte: 0x10FE00 + byte for byte in range(128, 256)}
_DECODED_SURROGATES = {encoded: surrogate for surrogate, encoded in _ENCODED_SURROGATES.items()}


def write_parquet(file: BinaryIO, reports: Iterable[Report]) -> None:
    schema = pa.schema([(column, _get_column_type(column)) for column in get_columns()])
    batches = _create_batches(iter(reports), schema)
    with pq.ParquetWriter(file, schema, compression="zstd") as writer:
        while row_group := list(itertools.islice(batches, BATCHES_PER_ROW_GROUP)):
            writer.write_table(pa.Table.from_batches(row_group))


def read_parquet(file: BinaryIO, name: object) -> Iterator[Report]:
    """Raises `TableError`."""
    try:
        parquet = pq.ParquetFile(file, pre_buffer=False)
        columns = [field.name for field in parquet.schema_arrow if not field.type.num_fields]
        parse = CsvRecordParser(TableReader([",".join(columns)], RELEASED_COLUMNS, name=name)).parse
        for batch in parquet.iter_batches(BATCH_ROWS, use_threads=False):
            cells = (_convert_to_cells(column, batch.column(column)) for column in columns)
            yield from map(parse, map(list, zip(*cells, strict=True)))
    except (pa.ArrowException, OSError, RecordError) as error:
        raise TableError(f"{name} is not an intact Parquet file of records ({error})") from error


def _get_column_type(column: str) -> Any:
    return next(data_type for pattern, data_type in _COLUMN_TYPES if re.fullmatch(pattern, column))


def _create_batches(reports: Iterator[Report], schema: Any) -> Iterator[Any]:
    while rows := [flatten_report(r).values() for r in itertools.islice(reports, BATCH_ROWS)]:
        columns = dict(zip(schema.names, zip(*rows, strict=True), strict=True))
        for name in _NAME_COLUMNS:
            columns[name] = tuple(t and t.translate(_ENCODED_SURROGATES) for t in columns[name])
        yield pa.RecordBatch.from_pydict(columns, schema)


def _convert_to_cells(name: str, column: Any) -> list[str]:
    cells: list[str] = column.cast(pa.string()).fill_null("").to_pylist()
    if name in _NAME_COLUMNS:
        return [neutralize_formulas(cell.translate(_DECODED_SURROGATES)) for cell in cells]
    return cells
