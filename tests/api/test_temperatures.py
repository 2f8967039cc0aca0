"""`temperatures` is in `temperature_unit`, and is never taken in a unit that may be wrong."""

import shutil
from dataclasses import replace

import pandas as pd
import pytest

import kappa_tune
from kappa_tune.api.temperatures import resolve_temperatures_K
from kappa_tune.data.example import simulate
from kappa_tune.settings.output_options import PredictSettings
from kappa_tune.tabular.csv_writer import to_columns
from tests.support.studies import TINY, search_with_options

QUERY = pd.DataFrame({"level": [0.5], "slope": 0.5, "idle_1": 0.5, "idle_2": 0.5})
FROM_KELVIN = {"°C": (1, -273.15), "°F": (1.8, -459.67), "mK": (1000, 0)}


@pytest.fixture(scope="module")
def studies(tmp_path_factory):
    """A study for each unit of the table."""
    directory, studies = tmp_path_factory.mktemp("units"), {}
    table = pd.DataFrame(to_columns(simulate(4, seed=0, points=4)))
    temperatures_K = table.pop("temperature_K")
    for unit, (factor, offset) in FROM_KELVIN.items():
        path = directory / f"{unit}.csv"
        table.assign(**{f"T ({unit})": factor * temperatures_K + offset}).to_csv(path, index=False)
        studies[unit] = search_with_options(directory / unit, path, trials=1, space=TINY)
    return studies


@pytest.mark.parametrize("specimens", [None, QUERY])
@pytest.mark.parametrize(
    ("value", "unit", "notice"),
    [
        (400, "C", "Converted `temperatures` from 400 °C to 673.15 K."),
        (752, "°F", "Converted `temperatures` from 752 °F to 673.15 K."),
        (673150, "mK", "Converted `temperatures` from 673150 mK to 673.15 K."),
        (673.15, "kelvin", None),
    ],
)
def test_temperatures_are_converted_with_notice(study, caplog, specimens, value, unit, notice):
    actual = kappa_tune.predict(study, specimens, temperatures=[value], temperature_unit=unit)
    assert [m for m in caplog.messages if "Converted" in m] == ([notice] if notice else [])
    assert set(actual.temperature_K) == {673.15}
    pd.testing.assert_frame_equal(
        actual, kappa_tune.predict(study, specimens, temperatures="673.15")
    )


@pytest.mark.parametrize(("unit", "expected"), [(None, 400), ("K", 126.85), ("F", 204.44444)])
def test_celsius_study_returns_celsius(studies, unit, expected):
    rows = kappa_tune.predict(studies["°C"], QUERY, temperatures=[400], temperature_unit=unit)
    assert rows.temperature_C.tolist() == pytest.approx([expected])


@pytest.mark.parametrize("unit", ["°F", "mK"])
def test_study_of_another_unit_requires_temperature_unit(studies, unit):
    with pytest.raises(kappa_tune.InputError, match=f"ambiguous.*table is in {unit}"):
        kappa_tune.predict(studies[unit], QUERY, temperatures=[400])
    rows = kappa_tune.predict(studies[unit], QUERY, temperatures=[400], temperature_unit="F")
    assert rows.temperature_K.tolist() == pytest.approx([477.594444])
    assert kappa_tune.predict(studies[unit], QUERY).temperature_K.max() == pytest.approx(800)


def test_study_without_stored_unit_reads_it_from_its_table(studies, tmp_path):
    study = kappa_tune.open_study(shutil.copytree(studies["°F"].path, tmp_path / "study"))
    data = replace(study.ensemble.training_data, source_temperature_units=())
    study.ensemble = replace(study.ensemble, training_data=data)
    with pytest.raises(kappa_tune.InputError, match="table is in °F"):
        resolve_temperatures_K(study, PredictSettings(temperatures=(400,)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"temperatures": [-300], "temperature_unit": "C"}, "-300 °C is not above absolute zero"),
        ({"temperatures": [300], "temperature_unit": "furlong"}, "not a known unit"),
        ({"temperatures": [float("nan")]}, "finite"),
    ],
)
def test_invalid_temperatures_are_rejected(study, options, message):
    with pytest.raises(kappa_tune.InputError, match=message):
        kappa_tune.predict(study, **options)
