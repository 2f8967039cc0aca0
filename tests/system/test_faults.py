"""Dead workers, failing trials, full disks and concurrent searches, with real processes."""

import resource
import subprocess
from itertools import pairwise

import pytest

import kappa_tune
from tests.support import system as s


def test_killed_worker_is_replaced_and_deleted_mirror_is_rebuilt(working_directory):
    trials = 70
    process = s.start_command(
        *s.write_search(working_directory, trials, steps=1500), "--workers", 2
    )
    s.wait_for_trials(working_directory, 6)
    assert s.kill_processes(s.list_descendants(process, s.WORKER_TITLE)[:1]) == 1
    assert len(s.read_saved_trials(working_directory)) < trials - 8
    s.wait_until(lambda: (working_directory / "mlruns/mlflow.db").exists())
    (working_directory / "mlruns").rename(working_directory / "elsewhere")
    assert process.poll() is None
    s.finish_command(process)
    last_trials = sorted(
        s.assert_recovered(working_directory, trials).read_trials(), key=lambda t: t.start_time
    )[-8:]
    overlaps = [a.start_time + a.duration_s > b.start_time for a, b in pairwise(last_trials)]
    assert any(overlaps)


def test_search_continues_after_a_trial_runs_out_of_memory(working_directory):
    def limit_memory():
        resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))

    command = s.write_search(working_directory, 4, depth=16, width=[4, 2048], steps=5)
    s.run_command(*command, "--workers", 2, preexec_fn=limit_memory)
    study = kappa_tune.open_study("study")
    trials = study.read_trials()
    assert {(trial.config.width, trial.has_crashed) for trial in trials} == {
        (4, False),
        (2048, True),
    }
    statuses = [run.info.status for run in s.read_local_runs(working_directory, study)[1]]
    assert statuses == ["FAILED" if trial.has_crashed else "FINISHED" for trial in trials]


def test_search_stops_early_with_the_cause_if_every_trial_fails(working_directory):
    result = s.run_command(*s.write_search(working_directory, 500, learning_rate=1e30), status=1)
    assert "every trial failed in the family mlp: training diverged" in result.stderr
    assert 0 < len(s.read_saved_trials(working_directory)) < 20


@pytest.mark.isolated
def test_full_or_read_only_disk_is_an_error_and_keeps_trials(working_directory):
    def mount_study(options):
        subprocess.run(["mount", "-t", "tmpfs", "-o", options, "none", "study"], check=True)

    command = s.write_search(working_directory, 30)
    (working_directory / "study").mkdir()
    mount_study("size=64k")
    assert "No space left on device" in s.run_command(*command, status=1).stderr
    saved_trials = s.read_saved_trials(working_directory)
    assert 0 < len(saved_trials) < 30
    mount_study("remount,ro")
    assert "Read-only file system" in s.run_command(*command, status=1).stderr
    mount_study("remount,rw,size=8m")
    s.run_command(*command)
    assert saved_trials.items() <= s.read_saved_trials(working_directory).items()
    s.assert_recovered(working_directory, 30)


def test_different_studies_run_concurrently_and_a_locked_one_is_rejected(working_directory):
    command = s.write_search(working_directory, 10)
    first_process = s.start_command(*command)
    second_process = s.start_command(*command, "--seed", 1, "--study", "other")
    s.wait_until((working_directory / "study/manifest.json").exists)
    assert "another search is running" in s.run_command(*command, status=2).stderr
    assert first_process.poll() is None
    s.finish_command(first_process), s.finish_command(second_process)
    s.assert_recovered(working_directory, 10)
    s.read_local_runs(working_directory, kappa_tune.open_study("other"))
