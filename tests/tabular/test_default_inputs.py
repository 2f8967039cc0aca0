"""Labels and outcomes are no inputs by default, and text inputs must have repeated categories."""

import subprocess
import sys

import pytest

from kappa_tune.data.specimens import Input
from kappa_tune.errors import InputError
from kappa_tune.settings.job import load_job
from tests.tabular.tables import add_column, build_table, join_notices, list_input_names

LABELS = """batch; Batch No.; BATCH #; BatchID; Batch Nº; batch_number; powder lot; Lot Nr; plate;
Fuel plate; Plate ID; heat; Heat (No.); melt code; run; Run no; run order; idx; row_id; Row number;
serial; Serial No.; S/N; year; Publication year; lab; pellet_id; Test #; replicate; Chargen-Nr.;
ref; No. batch; Date (YYYY-MM-DD); Sinter run ID; operator; index"""
OUTCOMES = """k_lattice; kL; KL; k_L; klat; K_lattice; k_e; k_ph; κ_L; kappa_el; lambda_L; k_sigma;
k_300K; K300; k_RT; k_bulk; zT; zT_max; ZTmax; peak zT; figure of merit; diffusivity; Diffusivity
(mm²/s); alpha (mm2/s); a [m² s⁻¹]; alpha_mm2_s; power factor; PF_max; PF (µW/cm/K²); lattice
conductivity; thermal resistivity; effusivity; Lorenz number; log k; dk/dT; 1/k; k0"""
INPUTS = """plate thickness (mm); plate_thickness_mm; heat_flux; Heat (J); specific heat; heat
treatment time; run time (h); Run (h); batch size; lot mass (g); age (year); years; refractive
index; atomic number; cycle number; tube ID (mm); Sn; N; x_NO; K; K_wtpct; K at%; K2O; K_IC;
k_per_formula; x_K; anneal_k; lattice_parameter; PF (%); alpha; λ (nm); flux (n/cm2/s);
flux_per_cm2_s; power (W); density; electrical resistivity; RRR; PZT fraction; test load; charge;
n_plates; runs"""


def split_headers(text):
    return [" ".join(header.split()) for header in text.split(";")]


@pytest.mark.parametrize(
    ("header", "reason"),
    [(header, "a label") for header in split_headers(LABELS)]
    + [(header, "an outcome") for header in split_headers(OUTCOMES)],
)
def test_label_or_outcome_is_input_only_if_named(read, header, reason):
    content = add_column(header, 1, 1, 2, 2)
    result = read(content)
    assert list_input_names(result) == ["mo"]
    assert f'"{header}" ({reason}' in join_notices(result)
    assert dict(result.columns)[header].startswith(f"not used: {reason}")
    assert read(content, inputs=("mo", header)).specimens.values.tolist() == [[7.5, 1], [10, 2]]


@pytest.mark.parametrize("header", split_headers(INPUTS))
def test_similar_header_stays_input(read, header):
    assert read(add_column(header, 1, 1, 2, 2)).specimens.values.tolist() == [[7.5, 1], [10, 2]]


def test_label_column_can_name_specimens(read):
    content = build_table(x=[1, 2]).replace("specimen", "Plate")
    assert read(content).specimens.names == ("S0", "S1")


def test_values_on_own_curve_are_input_only_if_named(read):
    values = [11 + i for i in range(6)]
    content = build_table(value=values)
    assert list_input_names(read(content)) == ["mo"]
    assert '"value" (always lies on the specimen\'s own curve' in join_notices(read(content))
    named = read(content, inputs=("mo", "value"))
    assert list_input_names(named) == ["mo", "value"]
    assert '`inputs` names "value"' in join_notices(named)
    for header in "grain (µm)", "zr_wtpct":
        assert len(read(build_table(**{header: values})).specimens.inputs) == 2
    assert list_input_names(read(build_table(value=[*values[:5], 30]))) == ["mo", "value"]


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("grade", ["304", "316", "316L"]),
        ("steel", ["304", "316", "316Ti"]),
        ("al", ["2024", "6061", "6061-T6"]),
        ("grade", ["2", "5", "CP"]),
        ("dopant", ["Na", "Nd"]),
        ("added", ["Na", "Nd", "none"]),
        ("added", ["NA", "ND"]),
    ],
)
def test_named_text_column_is_categorical(read, header, cells):
    content = build_table(**{header: cells * 2})
    specimens = read(content, inputs=(header,)).specimens
    assert specimens.inputs == (Input(header, categories=tuple(cells)),)
    assert specimens.values[:, 0].tolist() == [*range(len(cells))] * 2
    assert list_input_names(read(content)) == ["mo"]


@pytest.mark.parametrize("cell", ["35O", "300K", "50MPa", "12..7", "ca 50", "40x"])
def test_mistyped_number_is_not_category(read, cell):
    with pytest.raises(InputError, match=r"is not a number.*`categorical`"):
        read(build_table(load=[100, 200, cell]), inputs=("load",))


@pytest.mark.parametrize("inputs", [None, ("mo",), ("mo", "grade")])
def test_categorical_option_takes_numbers_as_categories(read, inputs):
    content = build_table(grade=[321, 304, "316.0", 316, "304.0", 321])
    specimens = read(content, inputs=inputs, categorical=("Grade",)).specimens
    assert specimens.inputs == (Input("mo"), Input("grade", categories=("304", "316", "321")))
    assert specimens.values[:, 1].tolist() == [2, 0, 1, 1, 0, 2]


@pytest.mark.parametrize("texts", ["abcdefghij", "aabcdefghi"])
@pytest.mark.parametrize("parameter", ["inputs", "categorical"])
def test_category_per_specimen_is_rejected(read, texts, parameter):
    with pytest.raises(InputError, match="of the 10 specimens have a category that no") as error:
        read(build_table(formula=texts), **{parameter: ("formula",)})
    assert error.value.parameter == parameter


def test_excluded_column_takes_its_uncertainty_along(read):
    content = build_table(**{"zr": [1, 2], "±": [0.5, 0.5]})
    assert str(read(content, exclude=("zr",)).specimens.values_sd.tolist()) == "[[nan], [nan]]"


def test_check_and_job_files_take_categorical(write):
    path = write(build_table(grade=[304, 316], batch=[1, 2]))
    command = [sys.executable, "-m", "kappa_tune", "check", path, "--categorical", "grade"]
    output = " ".join(subprocess.check_output(command, text=True).split())
    assert 'grade input, with the categories "304" and "316"' in output
    assert "batch not used: a label" in output
    assert "To change a role: --inputs" in output
    assert load_job(write("categorical: [grade]", "job.yaml")).search.categorical == ("grade",)
