"""Units and unknown columns in a table to predict."""

import numpy as np
import pytest

from kappa_tune.errors import InputError
from kappa_tune.settings.read_options import FormatOptions, ReadOptions
from kappa_tune.tabular import read_query_specimens, read_specimens
from kappa_tune.tabular.units import convert_to_kelvin
from tests.tabular.tables import CLEAN, add_column, join_notices


@pytest.fixture
def read_query(read, write):
    def read_content(study_header, content):
        """The study's one input has the values 7.5 and 10."""
        training_data = read(CLEAN.replace("mo", study_header)).specimens
        return read_query_specimens(write(content, "new.csv"), training_data, FormatOptions())

    return read_content


@pytest.mark.parametrize(
    ("study_header", "header", "value", "expected"),
    [
        ("ΔT (°C)", "ΔT (K)", 20, 20),
        ("ΔT (°C)", "ΔT (°F)", 54, 30),
        ("∆T (K)", "∆T (°C)", 20, 20),
        ("dT_C", "dT_K", 20, 20),
        ("temperature rise (K)", "temperature rise (°C)", 20, 20),
        ("undercooling (K)", "undercooling (°F)", 54, 30),
        ("anneal temperature (°C)", "anneal temperature (K)", 293.15, 20),
        ("bath (°C)", "bath (K)", 293.15, 20),
        ("cooling rate (°C/min)", "cooling rate (K/s)", 1, 60),
        ("flux (1/cm2·s)", "flux (1/cm2·h)", 3600, 1),
        ("flux (n/cm²/s)", "flux (n m-2 s-1)", 1e4, 1),
        ("flux (1/(cm^2 s))", "flux (cm⁻² min⁻¹)", 60, 1),
        ("speed (min-1)", "speed (rpm)", 5, 5),
        ("speed (Hz)", "speed (rpm)", 600, 10),
        ("density (g/cm3)", "density (kg/m³)", 8000, 8),
        ("cp (J/kg·K)", "cp (J/(g K))", 0.5, 500),
        ("oxygen (ppm)", "oxygen (%)", 0.001, 10),
        ("load (MPa)", "load (bar)", 80, 8),
        ("grain_um", "grain (nm)", 8000, 8),
    ],
)
def test_conversion_has_right_value_and_notice(read_query, study_header, header, value, expected):
    result = read_query(study_header, f"{header}\n{value}\n")
    assert result.specimens.values.tolist() == [[pytest.approx(expected)]]
    (notice,) = result.notices
    assert notice.startswith(f'Converted "{header}" from ')


@pytest.mark.parametrize(
    ("study_header", "header"),
    [
        ("mo (wt%)", "Mo (wt.%)"),
        ("mo_wtpct", "mo_wtpct (wt%)"),
        ("porosity_pct", "porosity (pct)"),
        ("porosity %", "porosity (%)"),
        ("load (MPa)", "LOAD (MPA)"),
        ("grain (µm)", "grain (um)"),
    ],
)
def test_same_unit_is_not_converted(read_query, study_header, header):
    result = read_query(study_header, f"{header}\n800\n")
    assert (result.specimens.values.tolist(), result.notices) == ([[800]], ())


@pytest.mark.parametrize(
    ("study_header", "content", "message"),
    [
        ("he (ppm)", "he (appm)\n8", "cannot be converted"),
        ("density (g/cm3)", "density (gr/cm3)\n8", "cannot be converted"),
        ("load (MPa)", "load (mPa)\n8", "cannot be converted"),
        ("thickness (mm)", "thickness (mil)\n8", "cannot be converted"),
        ("speed (rad/s)", "speed (rpm)\n8", "cannot be converted"),
        ("dose (1/cm2)", "dose (1e20/cm2)\n8", "cannot be converted"),
        ("quench (°C)", "quench (K)\n8", "temperature difference"),
        ("grain", "grain (mm)\n8", '"grain" has no unit'),
        ("porosity", "porosity\n8%", '"porosity" has no unit'),
        ("grain (µm)", "grain\n0.008", "do not look like"),
        ("porosity (%)", "porosity\n0.08", "do not look like"),
        ("bath (°C)", "bath\n281", "do not look like"),
    ],
)
def test_uncertain_unit_is_rejected(read_query, study_header, content, message):
    with pytest.raises(InputError, match=message):
        read_query(study_header, content)


def test_input_without_unit_is_read_in_study_unit(read_query):
    result = read_query("grain (µm)", "grain\n30\n")
    assert result.specimens.values.tolist() == [[30]]
    assert result.notices == ('"grain" has no unit, and is read in µm.',)


def test_reference_without_unit_is_rejected_if_another_unit_fits(read, write):
    training_data = read(add_column("model", 10, 12, 900, 2000), reference="model").specimens
    with pytest.raises(InputError, match="`conductivity_unit"):
        read_query_specimens(write("mo,T (K),model\n8,300,15\n"), training_data, FormatOptions())


@pytest.mark.parametrize(
    ("study_header", "header"),
    [
        ("S_per_formula", "Na_per_formula"),
        ("x_Pb", "x_Na"),
        ("x_Pb", "x_K"),
        ("Mo", "Zr"),
        ("Mo (wt%)", "Na (at%)"),
        ("mo_eol_wtpct", "zr_wtpct"),
        ("SiC (vol%)", "graphene (vol%)"),
    ],
)
def test_new_substance_is_unseen_input(read_query, study_header, header):
    result = read_query(study_header, f"specimen,{study_header},{header}\nZ,8,0.3\nY,8,0\nX,8,\n")
    assert {name: mask.tolist() for name, mask in result.unseen_inputs.items()} == {
        header: [True, False, False]
    }
    (notice,) = result.notices
    assert f'never saw "{header}" and ignores it' in notice
    assert 'composition of "Z".' in notice


@pytest.mark.parametrize(
    ("header", "value", "has_warning"),
    [
        ("porosity_pct", 3, True),
        ("mo_bol_wtpct", 3, True),
        ("zr_wtpct", 0, False),
        ("batch", 3, False),
        ("zT", 3, False),
        ("owner", "me", False),
    ],
)
def test_other_column_is_no_unseen_input(read_query, header, value, has_warning):
    result = read_query("mo_eol_wtpct", f"specimen,mo_eol_wtpct,{header}\nZ,8,{value}\n")
    assert result.unseen_inputs == {}
    assert ("never saw" in join_notices(result)) == has_warning
    assert header in join_notices(result)


@pytest.mark.parametrize(
    "rows", ["Z,8\nY,9\nTotal,17", "Z,8\nTOTAL:,8\nY,9", "Z,8\nY,9\nAverage,8.5\nSD,0.7"]
)
def test_summary_row_is_not_predicted(read_query, rows):
    result = read_query("mo", f"specimen,mo\n{rows}\n")
    assert result.specimens.names == ("Z", "Y")
    assert "of totals or averages" in join_notices(result)


@pytest.mark.parametrize(("unit", "value"), [("K", 300), ("c", 26.85), ("°F", 80.33), ("mK", 3e5)])
def test_convert_to_kelvin(unit, value):
    assert convert_to_kelvin(np.array([value]), unit).tolist() == [300]


def test_column_that_the_study_left_out_is_no_unseen_input(tmp_path):
    path = tmp_path / "data.csv"
    path.write_text("specimen,x_Sn,x_Te,T (K),k (W/mK)\nA,0.1,0.3,300,2\nB,0.2,0.4,300,3\n")
    training_data = read_specimens(path, ReadOptions(inputs=("x_Sn",))).specimens
    result = read_query_specimens(path, training_data, FormatOptions())
    assert result.unseen_inputs == {}
    assert "never saw" not in join_notices(result)
