"""Data frames and Parquet files to cell grids."""

from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd

from kappa_tune.errors import InputError
from kappa_tune.tabular.formats.cells import Cells
from kappa_tune.tabular.formats.grid import CellGrid
from kappa_tune.tabular.formats.limits import Limit, enforce_shape


def convert_frame(frame: pd.DataFrame, source: str) -> CellGrid:
    """Return the grid, with the header as row 0, so that the first row of data is row 1."""
    if any(frame.index.names) or not pd.api.types.is_integer_dtype(frame.index):
        names = [name or "" for name in frame.index.names]
        frame = frame.rename_axis(names).reset_index(allow_duplicates=True)
    enforce_shape(*frame.shape, source)
    cells = np.empty((len(frame) + 1, frame.shape[1]), dtype=object)
    for i, (label, series) in enumerate(frame.items()):
        parts = label if isinstance(label, tuple) else (label,)
        cells[0, i] = " ".join(map(str, parts)).strip()
        cells[1:, i] = _convert_series(series)
    return CellGrid(source, cells, np.full(len(cells), frame.shape[1]), first_row_number=0)


def read_parquet_grid(path: Path) -> CellGrid:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        metadata = pq.read_metadata(path)
        enforce_shape(metadata.num_rows, metadata.num_columns, path)
        groups = map(metadata.row_group, range(metadata.num_row_groups))
        Limit.UNPACKED_BYTES.enforce_count(sum(group.total_byte_size for group in groups), path)
        schema = metadata.schema.to_arrow_schema()
        if nested := [field.name for field in schema if pa.types.is_nested(field.type)]:
            raise InputError(f'{path}: "{nested[0]}" contains lists. Give each point its own row.')
        # As dictionaries, a long text that repeats is stored once.
        frame = pq.ParquetFile(path, read_dictionary=schema.names).read().to_pandas()
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path} cannot be read as Parquet ({error}). Export it again.") from error
    return convert_frame(frame, str(path))


def _convert_series(series: pd.Series) -> Cells:
    """A real number stays a number, so that no decimal mark applies to it. All else is text."""
    if series.dtype == np.float64:
        cells = series.to_numpy().astype(object)
    elif isinstance(series.dtype, pd.CategoricalDtype):
        categories = _convert_series(pd.Series(series.cat.categories))
        cells = np.append(categories, np.array([""], dtype=object))[series.cat.codes.to_numpy()]
    elif series.dtype.kind == "f":  # through text, so that a 32-bit 4.26 stays 4.26
        numbers = series.to_numpy(getattr(series.dtype, "numpy_dtype", None), na_value=np.nan)
        cells = numbers.astype(str).astype(float).astype(object)
    else:  # integers too, so that a long identifier keeps its digits
        codes, distinct = pd.factorize(series.astype(str), use_na_sentinel=False)
        cells = np.array([str(value).strip() for value in distinct], dtype=object)[codes]
        if series.dtype.kind == "O" and not isinstance(series.dtype, pd.StringDtype):
            is_real = np.array([isinstance(v, float | np.floating | Decimal) for v in series], bool)
            cells[is_real] = cells[is_real].astype(float).astype(object)
    cells[series.isna().to_numpy()] = ""
    return cells
