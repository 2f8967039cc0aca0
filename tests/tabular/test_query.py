from dataclasses import replace

import numpy as np
import pytest

from kappa_tune.data.example import simulate
from kappa_tune.data.specimens import Input
from kappa_tune.errors import InputError
from kappa_tune.settings.read_options import ReadOptions
from kappa_tune.tabular import read_query_specimens
from tests.tabular.tables import add_column, join_notices, list_points

INPUTS = (
    Input("grain size", "µm"),
    Input("loop_temperature_C"),
    Input("bond", None, ("HIP", "weld")),
)


@pytest.fixture
def read_query(read, write):
    study = read(add_column("model", 10, 12, 9, 11), reference="model").specimens

    def read_content(content, inputs=study.inputs, reference=None):
        values = np.tile(study.values, len(inputs))
        training_data = replace(study, inputs=inputs, values=values, reference=reference)
        return read_query_specimens(write(content, "new.csv"), training_data, ReadOptions())

    return read_content


def test_columns_match_by_name_and_units_are_converted(read_query):
    result = read_query(
        "Bond,owner,loop_temperature_K,Sample,Grain_Size (mm),grain size sd\n"
        "WELD,me,323.15 ± 2,Z,0.02,0.001\nHIP,you,333.15,Y,0.03,\n",
        INPUTS,
    )
    specimens = result.specimens
    assert specimens.names == ("Z", "Y")
    assert specimens.values.tolist() == [[20, 50, 1], [30, 60, 0]]
    assert specimens.values_sd[0, :2].tolist() == [1, 2]
    assert len(specimens.points) == 0
    assert "owner" in join_notices(result)


def test_points_keep_the_order_of_the_rows(read_query):
    result = read_query("specimen,mo,T (°C),k (W/mK)\nZ,1,200,5\nY,2,25,6\nZ,1,100,\n")
    assert list_points(result)[:2] == [("Z", 473.15, 5), ("Y", 298.15, 6)]
    assert list_points(result)[2][:2] == ("Z", 373.15)
    assert np.isnan(result.specimens.points.target[2])


def test_specimens_without_names_are_numbered(read_query):
    specimens = read_query("mo\n8\n9.5\n").specimens
    assert specimens.names == ("1", "2")
    assert specimens.values.tolist() == [[8], [9.5]]


def test_reference_is_read_at_each_point(read_query):
    result = read_query("mo,T (K),model\n8,300,10\n", reference="model")
    assert result.specimens.points.reference.tolist() == [10]


@pytest.mark.parametrize(
    ("content", "inputs", "message"),
    [
        ("specimen,moo\nZ,1\n", (Input("mo"),), 'no column for "mo".*Did you mean "moo"'),
        ("specimen,mo\nZ,1\nY,\n", (Input("mo"),), 'row 3, mo: .* specimen "Y"'),
        ("specimen,mo\nZ,1\nZ,2\n", (Input("mo"),), "only one value"),
        ("mo,T (K)\n1,300\n1,\n", (Input("mo"),), "must be a temperature"),
        ("mo,T\n1,300\n", (Input("mo"),), "`temperature_unit"),
        ("bond\nHIP\nglue\n", INPUTS[2:], 'row 3, bond: "glue" is not one of'),
        ("grain size (kg)\n1\n", INPUTS[:1], "cannot be converted"),
        ("grain size (9**9**9)\n1\n", INPUTS[:1], "cannot be converted"),
        ("Mo (at%)\n1\n", (Input("Mo", "wt%"),), "cannot be converted"),
        ("x_C\n1\n", (Input("x_K"),), "no column"),
        ("x_CO\n1\n", (Input("x_Co"), Input("x_CO")), "no column"),
    ],
)
def test_invalid_table_is_rejected(read_query, content, inputs, message):
    with pytest.raises(InputError, match=message):
        read_query(content, inputs)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("mo,T (K)\n8,300\n", 'no column "model"'),
        ("mo,model\n8,10\n", "no temperature column"),
        ("mo,T (K),model\n8,300,100\n", "`conductivity_unit"),
    ],
)
def test_invalid_reference_is_rejected(read_query, content, message):
    with pytest.raises(InputError, match=message):
        read_query(content, reference="model")


def test_uncertainty_with_text_is_rejected(write):
    path = write("level,level_sd,slope,idle_1,idle_2\n0.5,ca 0.1,0.5,0.5,0.5\n")
    with pytest.raises(InputError, match=r'row 2, level_sd: "ca 0\.1"'):
        read_query_specimens(path, simulate(3, seed=0), ReadOptions())
