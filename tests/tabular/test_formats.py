import math

import pytest

from kappa_tune.errors import InputError
from kappa_tune.tabular.formats.cells import parse_cell
from tests.tabular.tables import CLEAN, POINTS, add_column, assert_clean, join_notices, list_points

HEADER, BODY = CLEAN.split("\n", 1)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")

EQUIVALENT_TABLES = {
    "semicolons and decimal commas": EUROPEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": "# " + CLEAN.replace(",", "   ").replace("temperature_K", "T (K)"),
    "stray spaces": CLEAN.replace(",", " , "),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "capitals": CLEAN.upper(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace("conductivity_W_mK", "λ [W/(m·K)]").encode("utf-16"),
    "Windows-1252": EUROPEAN.replace("conductivity_W_mK", "k (W/m·°C)").encode("cp1252"),
    "separator line": "sep=;\n" + EUROPEAN,
    "title as wide as the table": "Fuel,Smith et al.,2025,draft\n" + CLEAN,
    "details above": "Sample:,all\nTemperature,varied\n\n" + CLEAN,
    "comments": f"# made up\n{HEADER}\n# first run, 2 probes\n{BODY}Measured by the lab\n",
    "row of units": "Sample,Mo,T,k\n-,wt%,K,W/(m·K)\n" + BODY,
    "empty rows and columns": "\n" + CLEAN.replace(",", ",,").replace("\n", ",\n,,,\n"),
    "repeated header": CLEAN.replace("B,10,300", f"{HEADER}\nB,10,300"),
    "ruled line": f"{HEADER}\n---,---,---,---\n{BODY}",
    "full-width brackets": CLEAN.replace("temperature_K", "T（K）"),
    "totals": CLEAN + "Total,35,1400,44\n",
    "row numbers": "".join(f"{i or ''},{line}\n" for i, line in enumerate(CLEAN.splitlines())),
    "units in cells": CLEAN.replace("_K", "").replace("00,", "00 K,"),
    "name on the first row": CLEAN.replace("A,7.5,4", ",7.5,4").replace("B,10,4", ",10,4"),
    "inputs on the first row": CLEAN.replace("A,7.5,4", ",,4").replace("B,10,4", ",,4"),
    "unusual name column": CLEAN.replace("specimen", "Fuel piece"),
    "two temperature units": add_column("T (°C)", 27, 127, 27, 127),
}


@pytest.mark.parametrize("content", EQUIVALENT_TABLES.values(), ids=EQUIVALENT_TABLES)
def test_equivalent_table_gives_same_data(read, content):
    assert_clean(read(content))


@pytest.mark.parametrize(
    ("header", "kelvin"),
    [
        *((h, 300) for h in ["T [K]", "T(K)", "T/K", "Temp in kelvin", "Sample temperature (K)"]),
        *((h, 573.15) for h in ["Temp. (°C)", "T ºC", "temperature_degC", "T/℃", "T_C", "T0 (°C)"]),
        ("T (°F)", 422.038888889),
        ("T (mK)", 0.3),
    ],
)
def test_temperature_headers(read, header, kelvin):
    assert list_points(read(CLEAN.replace("temperature_K", header)))[0][1] == kelvin


@pytest.mark.parametrize(
    ("header", "factor"),
    [
        *((h, 1) for h in ["k(W/m/K)", "κ (W m⁻¹ K⁻¹)", "K [W/m-K]", "k_total_W_mK"]),
        *((h, 1) for h in ["Thermal Conductivity (W/m.K)", "λ / W K^-1 m^-1", "TC (W/m°C)"]),
        ("λ [mW/(cm·K)]", 0.1),
        ("k (mW/mK)", 0.001),
        ("conductivity_W_cmK", 100),
        ("k (W/mm/K)", 1000),
        ("k (cal/(cm·s·°C))", 418.4),
        ("k (kcal/(m·h·°C))", 1.163),
        ("k (Btu/(h·ft·°F))", 1.730735),
        ("k (Btu·in/(hr·ft²·°F))", 0.1442279),
    ],
)
def test_conductivity_headers(read, header, factor):
    k = list_points(read(CLEAN.replace("conductivity_W_mK", header)))[0][2]
    assert k == pytest.approx(10.5 * factor, rel=1e-6)


@pytest.mark.parametrize(
    "header",
    [
        "Conductivity (S/m)",
        "electrical_conductivity",
        "k (mm²/s)",
        "Diffusivity",
        "k (W/m²K)",
        "k (W/K)",
        "k (10^-3 W/mK)",
        "k/T",
        "log k (W/mK)",
        "k x1000 (W/mK)",
        "k_lattice (W/mK)",
        "λ (nm)",
    ],
)
def test_other_property_is_not_conductivity(read, header):
    with pytest.raises(InputError, match="no thermal conductivity column") as error:
        read(CLEAN.replace("conductivity_W_mK", header), conductivity_unit="W/mK")
    assert header in str(error.value)


def test_missing_unit_is_rejected(read):
    bare = "sample,mo,T,k\n" + BODY
    with pytest.raises(InputError, match="`temperature_unit"):
        read(bare)
    with pytest.raises(InputError, match="`conductivity_unit"):
        read(bare, temperature_unit="K")
    result = read(bare, temperature_unit="C", conductivity_unit="W/cm/K")
    assert list_points(result)[0] == ("A", 573.15, 1050)
    assert result.specimens.temperature_unit == "C"


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1,2E+21", 1.2e21),
        ("−4.5", -4.5),
        ("4.3×10²¹", 4.3e21),
        ("4.3 x 10^-2", 0.043),
        ("1.5D+02", 150),
        ("1,234.5", 1234.5),
        ("1.234,5", 1234.5),
        ("1\u202f234", 1234),
        ("0,125", 0.125),
        ("１２", 12),
    ],
)
def test_numbers(text, value):
    assert parse_cell(text, {})[0] == value


@pytest.mark.parametrize(
    "text", ["12..7", "1_0", "inf", "1e999", "10²", "<5", "3-4", "1 2", "2x105"]
)
def test_not_numbers(read, text):
    with pytest.raises(InputError, match="row 4, mo: "):
        read(CLEAN.replace("B,10,300", f"B,{text},300"))


@pytest.mark.parametrize("text", ["", "NaN", "n/a", "#DIV/0!", "–"])
def test_missing_values(text):
    assert math.isnan(parse_cell(text, {})[0])


def test_three_digits_after_a_separator(read):
    assert list_points(read(EUROPEAN.replace("10,5", "1,250")))[0][2] == 1.25
    assert list_points(read(CLEAN.replace("10.5", "1.250")))[0][2] == 1.25
    for ambiguous, mark in [
        (EUROPEAN.replace("10,5", "1.250"), ","),
        (CLEAN.replace("10.5", '"1,250"'), "."),
    ]:
        with pytest.raises(InputError, match=r"row 2, conductivity_W_mK.*`decimal"):
            read(ambiguous)
        assert list_points(read(ambiguous, decimal=mark))[0][2] == 1250


@pytest.mark.parametrize(
    ("content", "sd"),
    [
        (CLEAN.replace("10.5", "10.5 ± 0.25"), 0.25),
        (CLEAN.replace("10.5", "10.5+/-10%"), 1.05),
        (add_column("conductivity_sd", 0.25, "", "", ""), 0.25),
        (add_column("±", 0.25, "", "", ""), 0.25),
        (add_column("Δk [mW/cm/K]", 2.5, "", "", ""), 0.25),
        (add_column("k error (%)", 10, "", "", ""), 1.05),
    ],
)
def test_uncertainty_of_conductivity(read, content, sd):
    result = read(content)
    assert_clean(result)
    assert result.specimens.points.target_sd[0] == sd


@pytest.mark.parametrize(
    "content", [CLEAN.replace("7.5", "7.5 ± 0.25"), add_column("Mo_unc", 0.25, 0.25, "", "")]
)
def test_uncertainty_of_an_input(read, content):
    first, second = read(content).specimens.values_sd[:, 0]
    assert first == 0.25
    assert math.isnan(second)


def test_the_uncertainty_of_k_is_not_that_of_potassium(read):
    specimens = read(add_column("K,k_sd", "1,0.5", "1,0.25", "2,1", "2,1")).specimens
    assert specimens.points.target_sd.tolist() == [0.5, 0.25, 1, 1]
    assert specimens.values[:, 1].tolist() == [1, 2]


def test_names_are_not_parsed(read):
    assert read(CLEAN.replace("A,", "007,").replace("B,", "NA,")).specimens.names == ("007", "NA")
    assert read(CLEAN.replace("A,", "#1,").replace("B,", "#2,")).specimens.names == ("#1", "#2")


def test_names_are_unicode_normalized(read):
    content = CLEAN.replace("A,", "é\u00a0 1,", 1).replace("A,", "e\u0301 1,")
    assert read(content).specimens.names == ("B", "é 1")


def test_encoding_option(read):
    content = CLEAN.replace("A,", "Образец,")
    assert read(content.encode("cp1251"), encoding="cp1251").specimens.names == ("B", "Образец")
    with pytest.raises(InputError, match="`encoding"):
        read(CLEAN.encode("utf-16-le"))
    assert_clean(read(CLEAN.encode("utf-16-le"), encoding="utf-16-le"))


def test_skipped_rows_have_notice(read):
    assert "Left out 1 row of totals" in join_notices(read(EQUIVALENT_TABLES["totals"]))
    assert "in 2 rows (3 and 8)" in join_notices(read(EQUIVALENT_TABLES["comments"]))


@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        (CLEAN.replace("A,", "Образец,").encode("cp1251"), "utf-8"),
        (CLEAN.encode("utf-16"), "ascii"),
    ],
)
def test_wrong_encoding_is_rejected(read, content, encoding):
    with pytest.raises(InputError, match="is not in that encoding") as error:
        read(content, encoding=encoding)
    assert error.value.parameter == "encoding"


@pytest.mark.parametrize(
    "content",
    [
        "specimen,x,T (K),k (W/mK)\nA,0,800,20\nA,0,1.100,20\nB,1,800,21\n",
        "specimen\tx\tT (K)\tk (W/mK)\nA\t0\t1.000\t20\nA\t0\t1.100\t20\nB\t1\t1.000\t21\n",
        "specimen\tx\tT\tk (W/mK)\nA\t0\t800 K\t20\nA\t0\t1.100 K\t20\nB\t1\t800 K\t21\n",
        "specimen\tx\t800 K\t1.100 K\nA\t0\t20\t20\nB\t1\t21\t21\n",
        "specimen\tx\tT (K)\tk (W/mK)\nA\t500\t800\t20\nA\t500\t1100\t20\nB\t2.000\t800\t21\n",
    ],
)
def test_possible_thousands_separator_is_rejected(read, content):
    with pytest.raises(InputError, match=r"is ambiguous.*`decimal="):
        read(content, conductivity_unit="W/mK")
    assert list_points(read(content, conductivity_unit="W/mK", decimal=","))[1][1] == 1100


def test_three_decimals_without_sign_of_thousands_are_decimals(read):
    content = "specimen\tx\tT (K)\tk (W/mK)\nA\t0\t300\t1.100\nA\t0\t400\t2\nB\t1\t300\t1.269\n"
    assert [k for *_, k in list_points(read(content))] == [1.1, 2, 1.269]


@pytest.mark.parametrize(
    ("header", "replacement", "notice"),
    [
        ("temperature_K", "T (°F)", 'Converted "T (°F)" from °F to K.'),
        ("temperature_K", "T (mK)", 'Converted "T (mK)" from mK to K.'),
        ("temperature_K", "T (°C)", ""),
        ("conductivity_W_mK", "k (W/cm/K)", 'Converted "k (W/cm/K)" from W/(cm·K) to W/(m·K).'),
    ],
)
def test_unit_conversion_has_notice(read, header, replacement, notice):
    assert join_notices(read(CLEAN.replace(header, replacement))) == notice


def test_uncertainty_is_converted_to_unit_of_its_value(read):
    result = read(add_column("grain_um,grain_sd (nm)", *["2,500"] * 2, *["3,250"] * 2))
    assert result.specimens.values_sd[:, 1].tolist() == [0.5, 0.25]
    assert result.notices == ('Converted "grain_sd (nm)" from nm to um.',)


@pytest.mark.parametrize("variant", ["a", "A.", "Ａ"])
def test_name_variant_with_same_inputs_is_same_specimen(read, variant):
    result = read(f"{CLEAN}{variant},7.5,500,14\n")
    assert list_points(result) == sorted([*POINTS, ("A", 500, 14)])
    assert f'Read "{variant}" as "A"' in join_notices(result)
    result = read(f"{CLEAN}{variant},8,500,14\n")
    assert len(result.specimens) == 3
    assert "nearly the same name" in join_notices(result)
