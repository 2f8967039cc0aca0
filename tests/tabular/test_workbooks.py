"""What a spreadsheet shows, but does not store in its cells' values."""

import re
import zipfile

import openpyxl
import pytest

from kappa_tune.data.specimens import Input
from kappa_tune.errors import InputError
from kappa_tune.settings.read_options import ReadOptions
from kappa_tune.tabular import read_specimens
from tests.tabular.tables import ROWS, add_column, assert_clean, join_notices, list_input_names


@pytest.fixture
def sheet():
    sheet = openpyxl.Workbook().active
    for row in ROWS:
        sheet.append(row)
    return sheet


@pytest.fixture
def read_sheet(sheet, tmp_path):
    def save_and_read(**options):
        sheet.parent.save(tmp_path / "fuel.xlsx")
        return read_specimens(tmp_path / "fuel.xlsx", ReadOptions(**options))

    return save_and_read


def set_column(sheet, letter, cells, number_format="General"):
    for row, value in enumerate(cells, 1):
        sheet[f"{letter}{row}"] = value
        sheet[f"{letter}{row}"].number_format = number_format


@pytest.mark.parametrize(("number_format", "decimal"), [("0%", None), ("0.000 %;[Red]0%", ",")])
def test_percent_cells_equal_their_csv_export(sheet, read_sheet, read, number_format, decimal):
    set_column(sheet, "E", ["porosity", 0.07125, 0.07125, 0.12, 0.12], number_format)
    set_column(sheet, "F", ["k error (%)", 0.1, 0.1, 0.1, 0.1], number_format)
    csv = add_column("porosity,k error (%)", *["7.125%,10%"] * 2, *["12%,10%"] * 2)
    for specimens in read_sheet(decimal=decimal).specimens, read(csv).specimens:
        assert specimens.inputs[1] == Input("porosity", "%")
        assert specimens.values[:, 1].tolist() == [7.125, 12]
        assert specimens.points.target_sd.tolist() == [1.05, 1.25, 0.95, 1.15]


def test_literal_percent_sign_does_not_scale(sheet, read_sheet):
    set_column(sheet, "E", ["porosity", 5, 5, 12, 12], '0"%"')
    assert read_sheet().specimens.values[:, 1].tolist() == [5, 12]


def test_hidden_columns_are_no_inputs_and_hidden_rows_have_notice(sheet, read_sheet):
    set_column(sheet, "E", ["scratch", 1, 1, 2, 2])
    set_column(sheet, "F", ["factor", 3, 3, 4, 4])
    sheet.column_dimensions.group("E", "F", hidden=True)
    sheet.row_dimensions[3].hidden = True
    result = read_sheet()
    assert_clean(result)
    assert '"scratch" and "factor" (a hidden column' in join_notices(result)
    assert "hidden rows are read like any other, in 1 row (3)" in join_notices(result)
    assert list_input_names(read_sheet(inputs=("factor",))) == ["factor"]


def test_merged_cells_apply_to_every_row(sheet, read_sheet):
    set_column(sheet, "E", ["zr", 3])
    set_column(sheet, "F", ["bond", "HIP"])
    for cells in "A2:A3", "A4:A5", "B2:B3", "E2:E5", "F2:F5":
        sheet.merge_cells(cells)
    specimens = read_sheet(inputs=("mo", "zr", "bond")).specimens
    assert specimens.values.tolist() == [[7.5, 3, 0], [10, 3, 0]]


def test_merged_header_above_row_of_units(sheet, read_sheet):
    sheet.insert_rows(2)
    sheet["C1"], sheet["C2"], sheet["D1"], sheet["D2"] = "T", "K", "k", "W/mK"
    sheet.merge_cells("A1:A2")
    sheet.merge_cells("B1:B2")
    assert_clean(read_sheet())


@pytest.mark.parametrize("cells", [["D2", "D3", "D4", "D5"], ["D5"], ["B4", "B5"]])
def test_formula_without_stored_value_is_rejected(sheet, read_sheet, cells):
    for cell in cells:
        sheet[cell] = "=1+2"
    with pytest.raises(InputError, match=f"row {cells[0][1]}, .*formula without a stored value"):
        read_sheet()


def test_formula_with_stored_value_is_read(sheet, tmp_path):
    sheet["D5"] = "=23/2"
    sheet.parent.save(tmp_path / "formula.xlsx")
    with (
        zipfile.ZipFile(tmp_path / "formula.xlsx") as source,
        zipfile.ZipFile(tmp_path / "computed.xlsx", "w") as computed,
    ):
        for name in source.namelist():
            content = re.sub(rb"<v ?/>|<v></v>", b"<v>11.5</v>", source.read(name))
            computed.writestr(name, content)
    assert_clean(read_specimens(tmp_path / "computed.xlsx", ReadOptions()))
