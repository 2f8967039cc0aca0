"""A file's cells before any of them is interpreted."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from kappa_tune.arrays import Ints
from kappa_tune.tabular.formats.cells import Cell, Cells
from kappa_tune.tabular.formats.limits import Limit, enforce_shape


@dataclass(frozen=True)
class CellGrid:
    source: str  # how messages name the file or the sheet
    cells: Cells  # [rows, columns]
    row_lengths: Ints  # [rows] the cell count of each row before padding
    first_row_number: int = 1  # as the user's editor shows it
    delimiter: str | None = None
    # What only a workbook has, as indices. A range is its first and its last row and column.
    merged_ranges: tuple[tuple[int, int, int, int], ...] = ()
    hidden_rows: frozenset[int] = frozenset()
    hidden_columns: frozenset[int] = frozenset()

    @classmethod
    def from_rows(
        cls, source: str, rows: Iterable[Sequence[Cell]], delimiter: str | None = None
    ) -> "CellGrid":
        flat_cells: list[Cell] = []
        row_lengths: list[int] = []
        width = 0
        for row in rows:
            if len(row) > width or len(row_lengths) % 1000 == 0:
                width = max(width, len(row))
                enforce_shape(len(row_lengths) + 1, width, source)
            flat_cells += row
            row_lengths.append(len(row))
        enforce_shape(len(row_lengths), width, source)
        cells = np.full((len(row_lengths), width), "", dtype=object)
        cells[np.arange(width) < np.array(row_lengths)[:, None]] = np.fromiter(
            flat_cells, object, len(flat_cells)
        )
        return cls(source, cells, np.array(row_lengths), delimiter=delimiter)

    def fill_merged_ranges(self, first_row: int) -> None:
        """From `first_row` on, copy each merged value down its range, and a number across too."""
        cell_count = 0
        for top, left, bottom, right in self.merged_ranges:
            block = self.cells[top : bottom + 1, left : right + 1]
            Limit.CELLS.enforce_count(cell_count := cell_count + block.size, self.source)
            if top >= first_row and block.size:
                block[:, : 1 if isinstance(block[0, 0], str) else None] = block[0, 0]
