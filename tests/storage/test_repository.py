import errno
import json
import pickle
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import kappa_tune
from kappa_tune import InputError
from kappa_tune.data.example import simulate
from kappa_tune.storage.archive import read_archive, write_archive
from kappa_tune.storage.discovery import record_versions
from kappa_tune.storage.errors import CorruptFileError, StudyFormatError
from kappa_tune.storage.repository import StudyRepository
from kappa_tune.storage.schema import FORMAT_VERSION
from tests.support.studies import TINY, assert_same_study, search_simulated, search_table

ARCHIVES = "data.npz", "baselines.npz", "ensemble.npz", "trials/00002.npz"
QUERY = pd.DataFrame({"level": [0.2], "slope": [0.4], "idle_1": [0.6], "idle_2": [0.8]})


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return search_simulated(tmp_path_factory.mktemp("original"), 5)


@pytest.fixture
def copy(original, tmp_path):
    return shutil.copytree(original.path, tmp_path / "moved")


def read_all_files(path):
    """Read every file of a study, and return something that depends on each."""
    study = kappa_tune.open_study(path)
    baselines = study.repository.read_baselines()
    trial_errors = [trial.errors for trial in study.read_trials()]
    predicted = kappa_tune.predict(study, QUERY).upper
    return np.concatenate([*baselines.values(), *trial_errors, predicted])


def test_moved_study_predicts_the_same(original, copy):
    assert_same_study(kappa_tune.open_study(copy), original)


def test_newer_format_is_rejected(copy):
    (copy / "manifest.json").write_text(json.dumps({"format_version": FORMAT_VERSION + 1}))
    for open_path in kappa_tune.open_study, lambda path: search_simulated(path, 5):
        with pytest.raises(StudyFormatError, match="upgrade kappa-tune"):
            open_path(copy)


@pytest.mark.parametrize("name", ["manifest.json", *ARCHIVES])
def test_corruption_is_reported_or_harmless_and_search_repairs_it(original, copy, name):
    content, rng = (copy / name).read_bytes(), np.random.default_rng(0)
    expected, messages = read_all_files(copy), []
    offsets = [*rng.integers(len(content), size=20), *(len(content) - rng.integers(1, 300, 20))]
    for i in offsets:
        for corrupt in content[:i] + bytes([content[i] ^ 1]) + content[i + 1 :], content[:i]:
            (copy / name).write_bytes(corrupt)
            try:
                np.testing.assert_array_equal(read_all_files(copy), expected)
            except CorruptFileError as error:
                messages.append(str(error))
    assert len(messages) > len(offsets)  # every truncation, and some of the flipped bits
    assert all(name in message for message in messages)
    assert_same_study(search_simulated(copy, 5), original)
    assert StudyRepository(copy).is_complete()


def test_corrupt_zip_directory_is_corruption_and_no_schema_mismatch(copy):
    path = copy / "trials/00002.npz"
    content = bytearray(path.read_bytes())
    content[content.index(b"PK\x01\x02") + 33] = 0x7F  # the length of the first entry's comment
    path.write_bytes(content)
    with pytest.raises(CorruptFileError):
        read_archive(path)


@pytest.mark.parametrize("name", ARCHIVES)
@pytest.mark.parametrize("change", ["extra key", "missing key", "wrong type", "newer version"])
def test_schema_mismatch_is_not_corruption_and_is_never_overwritten(copy, name, change):
    record = read_archive(copy / name)
    key = next(key for key in record if key not in ("format_version", "study_id"))
    changed_records = {
        "extra key": record | {"color": "red"},
        "missing key": {k: value for k, value in record.items() if k != key},
        "wrong type": record | {key: 1.5},
        "newer version": record | {"format_version": FORMAT_VERSION + 1},
    }
    write_archive(copy / name, changed_records[change])
    content = (copy / name).read_bytes()
    with pytest.raises(StudyFormatError, match=name):
        StudyRepository(copy).is_complete()
    assert (copy / name).read_bytes() == content


def test_read_error_is_not_corruption(copy, monkeypatch):
    read_bytes = Path.read_bytes

    def fail_on_trial(path):
        if path.name == "00002.npz":
            raise OSError(errno.EIO, "Input/output error", str(path))
        return read_bytes(path)

    monkeypatch.setattr(Path, "read_bytes", fail_on_trial)
    with pytest.raises(OSError, match="Input/output error"):
        search_simulated(copy, 5)


def test_ensemble_of_another_study_is_rejected(study, copy):
    shutil.copy(study.path / "ensemble.npz", copy)
    with pytest.raises(InputError, match="another study"):
        kappa_tune.open_study(copy)


class TouchOnUnpickle:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_opening_a_study_runs_no_code_from_it(copy):
    marker, path = copy / "ran", copy / "ensemble.npz"
    np.savez(path, header=np.array([TouchOnUnpickle(marker)]))
    for content in path.read_bytes(), pickle.dumps(TouchOnUnpickle(marker)):
        path.write_bytes(content)
        with pytest.raises(InputError, match=r"ensemble\.npz"):
            kappa_tune.open_study(copy)
    assert not marker.exists()


@pytest.mark.parametrize(
    "change", [{"seed": 1}, {"in_flight": 2}, {"kfold": 2}, {"space": TINY | {"steps": 61}}, None]
)
def test_changed_settings_or_data_never_mix_into_a_study(copy, change):
    specimens = simulate(5, seed=0, points=6)
    specimens = specimens if change else replace(specimens, values=specimens.values + 1e-9)
    with pytest.raises(InputError, match="other data or settings"):
        search_table(copy, specimens, **change or {})


def test_directory_of_other_files_is_not_modified(tmp_path):
    (tmp_path / "manifest.json").write_text("unrelated")
    with pytest.raises(InputError, match="no readable study"):
        search_simulated(tmp_path, 5)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["unrelated"]


def test_library_versions_that_trained_a_study_are_kept(original, copy, monkeypatch):
    versions = original.repository.manifest.versions
    monkeypatch.setattr("kappa_tune.api.manifests.version", lambda _: "99")
    manifest = search_simulated(copy, 5).repository.manifest
    assert (manifest.versions, manifest.later_versions) == (versions, [])

    for _ in range(2):
        record_versions(StudyRepository(copy), {"numpy": "99"})
    manifest = StudyRepository(copy).manifest
    assert (manifest.versions, manifest.later_versions) == (versions, [{"numpy": "99"}])
