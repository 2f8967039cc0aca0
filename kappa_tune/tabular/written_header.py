"""The header of a table that `write_table` wrote, in a time that does not grow with its rows."""

import re
import zlib
from contextlib import suppress
from pathlib import Path
from zipfile import BadZipFile, ZipFile

_MAX_HEADER_BYTES = 65_536  # the header of `suggest` has every input
_WORKSHEET_NAME = "xl/worksheets/sheet1.xml"
_INLINE_TEXT = re.compile(rb"<t>(.*?)</t>")


def read_file_start(path: Path) -> bytes:
    """Return the header of such a workbook or Parquet file as a CSV line, else the first bytes."""
    with path.open("rb") as file:
        start = file.read(_MAX_HEADER_BYTES)
    names = []
    if start.startswith(b"PAR1"):
        import pyarrow as pa
        import pyarrow.parquet as pq

        with suppress(pa.ArrowException, OSError):
            names = [name.encode() for name in pq.read_schema(path).names]
    elif start.startswith(b"PK"):
        # A RuntimeError is for a password or an unsupported compression.
        errors = BadZipFile, KeyError, RuntimeError, zlib.error
        with suppress(*errors), ZipFile(path) as archive, archive.open(_WORKSHEET_NAME) as sheet:
            names = _INLINE_TEXT.findall(sheet.read(_MAX_HEADER_BYTES).partition(b"</row>")[0])
    return b",".join(names) + b"\n" if names else start
