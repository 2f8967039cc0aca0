import numpy as np
import pytest

from kappa_tune.api.datasets import read_example
from kappa_tune.data.example import build_example_table, compute_true_conductivity, simulate
from kappa_tune.settings.read_options import ReadOptions
from kappa_tune.tabular import read_specimens
from kappa_tune.tabular.csv_writer import format_csv, to_columns
from kappa_tune.tabular.table_writer import write_table


def test_example_has_table_1_and_simulated_curves():
    result = read_example()
    specimens = result.specimens
    assert result.notices == ()
    assert specimens.names == tuple("ABCEFHI")
    assert len(specimens.inputs) == 12
    assert specimens.values[0, :4].tolist() == [10.21, 19.881, 13.31, 4.26]
    assert specimens.values_sd[0, 2:4].tolist() == [0.12, 0.27]
    assert specimens.provenance_label == "simulated"
    assert specimens.temperature_ranges_K.tolist() == [[273.15, 573.15]] * 7
    unirradiated = 10.2 + 0.0351 * (specimens.points.temperature_K - 273.15)
    assert specimens.points.target / unirradiated == pytest.approx(0.65, abs=0.15)


def test_written_example_equals_bundled_example(tmp_path):
    write_table(tmp_path / "afip.csv", build_example_table())
    written, bundled = read_specimens(tmp_path / "afip.csv", ReadOptions()), read_example()
    assert format_csv(to_columns(written.specimens)) == format_csv(to_columns(bundled.specimens))
    assert written.columns == bundled.columns


def test_options_apply_to_the_example():
    options = ReadOptions(group_by="plate", exclude=("B",), inputs=("mo_eol_wtpct",))
    specimens = read_example(options).specimens
    assert specimens.groups == ("2BZ", "2BZ", "3BZ", "6B", "6II-1", "6II-1")
    assert specimens.values[:, 0].tolist() == [13.31, 12.7, 12.73, 10.91, 11.66, 12.2]


def test_simulated_specimens_scatter_around_their_truth():
    specimens = simulate(400, seed=1)
    points = specimens.points
    assert list(specimens.names) == sorted(specimens.names)
    assert np.array_equal(points.target, simulate(400, seed=1).points.target)
    truth = compute_true_conductivity(
        specimens.values[points.specimen_indices], points.temperature_K
    )
    residuals = np.log(points.target / truth).reshape(400, 12)
    assert residuals.mean(axis=1).std() == pytest.approx(0.03, rel=0.1)
    assert residuals.std(axis=1, ddof=1).mean() == pytest.approx(0.01, rel=0.1)
