"""The reader alone, on hand-built schemas and headers that no heuristic knows."""

import numpy as np
import pytest

from kappa_tune.data.specimens import Input
from kappa_tune.errors import InputError
from kappa_tune.settings.read_options import ReadOptions
from kappa_tune.tabular import read_csv_text
from kappa_tune.tabular.formats.text import parse_text_grid
from kappa_tune.tabular.read_log import ReadLog
from kappa_tune.tabular.reader import read_curves, read_training_data
from kappa_tune.tabular.table import Table
from kappa_tune.tabular.table_schema import (
    CurveColumns,
    Header,
    HeaderTemperature,
    InputColumn,
    Layout,
    QuantityColumn,
    TableBounds,
    TableSchema,
    UncertaintyColumn,
)
from kappa_tune.tabular.units import CELSIUS, KELVIN, W_PER_M_K


def read_with_schema(text, header_row, schema):
    grid = parse_text_grid(text.strip(), "table.csv")
    headers = {i: Header(cell, cell) for i, cell in enumerate(grid.cells[header_row])}
    data_rows = np.arange(header_row + 1, len(grid.cells))
    table = Table.from_grid(grid, TableBounds(header_row, data_rows, headers, {".": "."}))
    log = ReadLog()
    return read_training_data(table, schema, read_curves([(table, schema)], log), log)


def test_reader_applies_schema_to_unknown_headers():
    text = """
specimen,mo,T (K),k (W/mK),,,
c0,c1,c2,c3,c4,c5,c6
0.095,2,26.85,B,10,304,x
0.105,10,26.85,A,7.5,316,y
0.125,4,126.85,A,7.5,316,y
"""
    target = QuantityColumn(0, "W/K/cm", UncertaintyColumn(1, is_relative=True))
    schema = TableSchema(
        Layout.ROW_PER_POINT,
        specimen_column=3,
        curves=(CurveColumns(QuantityColumn(2, CELSIUS), target),),
        inputs=(InputColumn(4, Input("mo", "wt%")), InputColumn(5, Input("grade"), True)),
        group_column=6,
        is_split_by_group=True,
    )
    specimens = read_with_schema(text, 1, schema)
    assert specimens.names == ("A", "B")
    assert specimens.inputs == (Input("mo", "wt%"), Input("grade", categories=("304", "316")))
    assert specimens.values.tolist() == [[7.5, 1], [10, 0]]
    assert specimens.groups == ("y", "x")
    assert specimens.points.temperature_K.tolist() == [300, 400, 300]
    assert specimens.points.target.tolist() == [10.5, 12.5, 9.5]
    assert specimens.points.target_sd.tolist() == [1.05, 0.5, 0.19]
    with pytest.raises(InputError):
        read_csv_text(text, "table.csv", ReadOptions())


def test_reader_ignores_what_headers_suggest():
    curves = tuple(
        CurveColumns(HeaderTemperature(number, KELVIN), QuantityColumn(index, W_PER_M_K))
        for index, number in [(0, "300"), (1, "400")]
    )
    schema = TableSchema(Layout.COLUMN_PER_TEMPERATURE, 2, curves, (InputColumn(3, Input("x")),))
    specimens = read_with_schema("specimen,T (K),k (W/mK),notes\n1,2,A,5\n3,,B,6", 0, schema)
    assert specimens.names == ("A", "B")
    assert specimens.values.tolist() == [[5], [6]]
    assert specimens.points.temperature_K.tolist() == [300, 400, 300]
    assert specimens.points.target.tolist() == [1, 2, 3]
