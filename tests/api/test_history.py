from pathlib import Path

import pandas as pd
import pytest

import kappa_tune
from kappa_tune.api.search import prepare_study
from kappa_tune.data.example import simulate
from kappa_tune.settings.search_options import SearchSettings
from kappa_tune.storage.discovery import lock_study
from kappa_tune.tabular.csv_writer import to_columns
from tests.support.studies import search_with_options

TABLE = pd.DataFrame(to_columns(simulate(8, seed=0, points=4)))
FIRST, ADDED = TABLE[:24], TABLE[24:]
DATA = Path("data.csv")


@pytest.fixture
def study(working_directory):
    FIRST.to_csv(DATA, index=False)
    return search_with_options(Path("studies/first"), DATA, data=DATA, models="gaussian_process")


def test_studies_are_listed_with_their_state(study):
    manifest, data = prepare_study(SearchSettings(), DATA)
    for name in "running", "broken":
        with lock_study(Path("studies", name), manifest, data):
            pass
    Path("studies/broken/data.npz").write_bytes(b"")
    rows = kappa_tune.list_studies().set_index("study")
    assert rows.state.to_dict() == {
        "studies/first": "finished",
        "studies/running": "unfinished",
        "studies/broken": "unreadable",
    }
    first = rows.loc["studies/first"]
    assert (first["data"], first.specimens, first.mape) == ("data.csv", 6, study.summary.mape)


def test_directory_without_studies_lists_none(working_directory):
    assert kappa_tune.list_studies().empty


@pytest.mark.parametrize(
    ("table", "has_notice"), [(FIRST[::-1], False), (TABLE, True), (FIRST.assign(level=1), True)]
)
def test_changed_table_gives_a_notice_but_one_saved_again_does_not(
    study, caplog, table, has_notice
):
    table.to_csv(DATA, index=False, sep=";")
    kappa_tune.predict(study)
    assert ("data.csv has changed since" in caplog.text) == has_notice


def test_search_on_a_grown_table_scores_the_earlier_study(study, caplog):
    predicted = kappa_tune.predict(study, ADDED)
    mape = 100 * (predicted.predicted / predicted.measured - 1).abs().mean()
    prepare_study(SearchSettings(), TABLE)
    assert (
        f'predicted the 2 added specimens, "S7" and "S8", with a MAPE of {mape:.1f}%' in caplog.text
    )


@pytest.mark.parametrize(
    "table", [FIRST, TABLE.assign(conductivity_W_mK=TABLE.conductivity_W_mK * 2)]
)
def test_same_or_unrelated_table_is_no_prospective_test(study, caplog, table):
    prepare_study(SearchSettings(), table)
    assert "earlier study" not in caplog.text
