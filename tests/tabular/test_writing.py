import numpy as np
import pytest

from kappa_tune.tabular.csv_writer import format_csv, to_columns
from tests.tabular.tables import CLEAN, add_column


def test_format_csv_formats_each_type():
    columns = {
        "=name": ["=1+1", 'a,"b"', "-x"],
        "k": np.array([1 / 3, np.nan, -2e21]),
        "flag": np.array([True, False, True]),
        "mixed": [1, None, -0.5],
    }
    assert format_csv(columns) == (
        '\'=name,k,flag,mixed\n\'=1+1,0.3333333333,true,1\n"a,""b""",,false,\n\'-x,-2e+21,true,-0.5\n'
    )


@pytest.mark.parametrize("name", ["=A1", "+1", "-5", "@x", "'=quoted", "'plain", "a;b", "007"])
def test_names_round_trip(read, name):
    columns = to_columns(read(CLEAN).specimens) | {"specimen": [name, name, "B", "B"]}
    assert name in read(format_csv(columns)).specimens.names


def test_canonical_table_round_trips(read):
    content = add_column("bond", "HIP", "HIP", "weld", "weld").replace(",mo,", ",mo (wt%),")
    first = read(content.replace("7.5", "7.5±0.5"), inputs=("mo", "bond")).specimens
    text = format_csv(to_columns(first))
    assert text.splitlines()[:2] == [
        "specimen,mo [wt%],mo_sd [wt%],bond,temperature_K,conductivity_W_mK",
        "A,7.5,0.5,HIP,300,10.5",
    ]
    second = read(text, inputs=("mo", "bond")).specimens
    assert second.inputs == first.inputs
    assert format_csv(to_columns(second)) == text
