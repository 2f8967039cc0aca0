import subprocess
import sys

import pytest

from kappa_tune.data.specimens import Input
from kappa_tune.errors import InputError
from tests.tabular.tables import CLEAN, POINTS, add_column, assert_clean, join_notices, list_points

ERRORS = {
    'row 3, conductivity_W_mK: "12..5" is not a number': (CLEAN.replace("12.5", "12..5"), {}),
    'row 3, conductivity_W_mK: "0" is not positive': (CLEAN.replace("12.5", "0"), {}),
    'row 2, temperature_K: "-5" K is not above absolute': (CLEAN.replace("300", "-5"), {}),
    'row 4, mo: the empty cell leaves specimen "B"': (CLEAN.replace("B,10", "B,"), {}),
    'row 6, mo: "8" differs from "7.5" in row 2': (CLEAN + "A,8,300,10\n", {}),
    "row 5, specimen: the name is missing": (CLEAN.replace("B,10,4", ",10,4"), {}),
    "row 3 has 5 cells, but the header in row 1 has 4": (CLEAN.replace("12.5", "12,5"), {}),
    "line 3: a quotation mark is not closed": (add_column("note", "a", '"b', "c", "d"), {}),
    "could each be the conductivity": (add_column("k (W/mK)", 1, 2, 3, 4), {}),
    '"mo" could be "mo" and "mo"': (add_column("mo", 1, 1, 2, 2), {}),
    "in K, but `temperature_unit` is °C": (CLEAN, {"temperature_unit": "C"}),
    'another unit, "°C", below': (CLEAN.replace("mK\n", "mK\n,,°C,\n"), {}),
    "has 1 specimen with measured points": (CLEAN, {"exclude": ("A",)}),
    "has no inputs": (CLEAN, {"exclude": ("mo",)}),
    "one specimen and no inputs": ("T [K],k [W/m/K],k/T\n2,4,2\n3,9,3\n", {}),
    "does not name its specimens": ("mo,T [K],k [W/m/K]\n1,2,4\n1,3,9\n", {}),
    "has no rows of data": ("", {}),
    'neither a specimen nor a column. Did you mean "B"': (CLEAN, {"exclude": ("b",)}),
    '`inputs`: fuel.csv has no column "moo". Did you mean "mo"': (CLEAN, {"inputs": ("moo",)}),
    '`group_by`: fuel.csv has no column "plate"': (CLEAN, {"group_by": "plate"}),
    '`reference`: fuel.csv has no column "model"': (CLEAN, {"reference": "model"}),
    "must hold the reference": (add_column("model", 1, 2, "", 4), {"reference": "model"}),
    "is not a decimal mark": (CLEAN, {"decimal": ";"}),
    "is not a known unit of temperature": (CLEAN, {"temperature_unit": "m"}),
    '`encoding`: "latin-99" is unknown': (CLEAN, {"encoding": "latin-99"}),
}


@pytest.mark.parametrize("message", ERRORS)
def test_invalid_table_is_rejected(read, tmp_path, message):
    content, options = ERRORS[message]
    with pytest.raises(InputError) as error:
        read(content, **options)
    assert message in str(error.value).replace(f"{tmp_path}/", "")


def test_clean_table_has_roles_and_no_notices(read):
    result = read(add_column("group", 1, 1, 2, 2))
    assert_clean(result)
    assert result.layout == "a row per point"
    assert result.notices == ()
    assert result.columns == (
        ("specimen", "specimen name"),
        ("mo", "input"),
        ("temperature_K", "temperature, in K"),
        ("conductivity_W_mK", "conductivity, in W/(m·K)"),
        ("group", "label"),
    )


@pytest.mark.parametrize(
    ("column", "reason"),
    [
        (("k/T", 0.035, 0.031, 0.032, 0.029), "varies within a specimen"),
        (("k_lattice (W/mK)", 1, 2, 3, 4), "varies within a specimen"),
        (("mean k", 11.5, 11.5, 10.5, 10.5), "an outcome"),
        (("cladding", "HIP", "HIP", "rolled", "rolled"), "text"),
        (("spare", "", "", "", ""), "empty"),
        (("T_sd", 1, 1, 2, 2), "an uncertainty"),
    ],
)
def test_unused_column_has_notice(read, column, reason):
    result = read(add_column(*column))
    assert_clean(result)
    assert f'"{column[0]}" ({reason}' in join_notices(result)


@pytest.mark.parametrize("header", ["K", "x_K", "T_c", "Temperature (°C)", "t (mm)", "ΔH", "σ_y"])
def test_input_named_like_quantity_stays_input(read, header):
    result = read(add_column(header, 1, 1, 2, 2))
    assert result.specimens.values.tolist() == [[7.5, 1], [10, 2]]
    assert list_points(result) == POINTS


def test_brackets_are_unit_unless_they_distinguish_inputs(read):
    content = add_column("Mo (EOL)", 1, 1, 2, 2)
    assert read(content).specimens.inputs[1] == Input("Mo", "EOL")
    both = read(content.replace(",mo,", ",Mo (BOL),")).specimens.inputs
    assert both == (Input("Mo (BOL)"), Input("Mo (EOL)"))


def test_replicates_are_kept_in_order(read):
    result = read(CLEAN + "A,7.5,300,10.25\nB,10,400,11.5\n")
    assert list_points(result) == sorted([*POINTS, ("A", 300, 10.25), ("B", 400, 11.5)])
    assert "1 point with the very same values" in join_notices(result)


def test_reader_drops_empty_rows_with_notice(read):
    result = read(CLEAN + "A,7.5,500,\nA,7.5,,3\nC,,300,n/a\n")
    assert_clean(result)
    assert "2 rows without a conductivity" in join_notices(result)
    assert "1 row without a temperature" in join_notices(result)
    assert 'any measured point: "C"' in join_notices(result)


def test_exclude_applies_before_validation(read):
    content = add_column("porosity", 1, 1, "", "") + "C,?!,300,-1,\n"
    assert_clean(read(content, exclude=("C", "Porosity")))


def test_text_inputs_are_categories(read):
    content = add_column("cladding", "rolled", "rolled", "HIP", "hip")
    specimens = read(content, inputs=("cladding", "mo")).specimens
    assert specimens.inputs == (Input("mo"), Input("cladding", categories=("HIP", "rolled")))
    assert specimens.values.tolist() == [[7.5, 1], [10, 0]]


def test_groups_and_references_are_not_inputs(read):
    grouped = read(add_column("Plate", 2, 2, 1, 1), group_by="plate")
    assert_clean(grouped)
    assert (grouped.specimens.group_column, grouped.specimens.groups) == ("Plate", ("2", "1"))
    modelled = read(add_column("model (W/cm/K)", 0.1, 0.12, 0.09, 0.11), reference="model")
    assert_clean(modelled)
    assert modelled.specimens.points.reference.tolist() == [10, 12, 9, 11]


def test_ordinary_file_imports_no_pandas_pyarrow_or_pint(write):
    script = (
        "import sys, pathlib; from kappa_tune.api import datasets;"
        "datasets.read_data(pathlib.Path(sys.argv[1]), datasets.ReadOptions());"
        "datasets.read_example();"
        "print({'pandas', 'pyarrow', 'pint'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, write(CLEAN.replace("temperature_K", "T (°C)"))]
    assert subprocess.check_output(command, text=True) == "set()\n"


def test_row_numbers_as_names_are_rejected(read):
    rows = "1,7,300,10\n2,7,400,12\n3,9,300,9\n4,9,400,11\n"
    with pytest.raises(InputError, match="look like the points of 2 curves"):
        read("ID,mo,temperature_K,conductivity_W_mK\n" + rows)
