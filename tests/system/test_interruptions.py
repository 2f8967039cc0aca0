"""Signals to real processes. KAPPA_TUNE_KILLS=20 tries more moments than CI does."""

import os
import signal
import time

import numpy as np
import psutil
import pytest

from tests.support import system as s

KILL_COUNT = int(os.environ.get("KAPPA_TUNE_KILLS", 1))
TRIALS = 34  # enough to get past the random proposals
MIN_REMAINING_TRIALS = 12  # so that the search cannot finish before the signal arrives
MAX_STARTUP_DELAY_S = 4
# The stage of the search, and the processes that are killed in it.
SCENARIOS = [
    ("trials", ["main"]),
    ("startup", ["main", "tuning", "tracking"]),
    ("trials", ["tuning"]),
    ("trials", ["main", "tuning", "tracking"]),
    ("startup", ["main"]),
    ("mirroring", ["main", "tracking"]),
]


def wait_for_stage(process, directory, stage, fraction):
    s.wait_until(lambda: s.list_descendants(process, "-m kappa_tune.tuning"))
    if stage == "startup":
        deadline = time.monotonic() + fraction * MAX_STARTUP_DELAY_S
        s.wait_until(lambda: time.monotonic() > deadline or s.read_saved_trials(directory))
    elif stage == "trials":
        s.wait_for_trials(directory, 1 + int(fraction * (TRIALS - MIN_REMAINING_TRIALS)))
    else:
        s.wait_until((directory / "study/ensemble.npz").exists)


def find_process(process, role):
    if role == "main":
        return psutil.Process(process.pid)
    return s.list_descendants(process, f"-m kappa_tune.{role}")[0]


@pytest.mark.parametrize("seed", range(KILL_COUNT))
def test_kill_9_resumes_to_the_reference_study(working_directory, seed):
    stage, roles = SCENARIOS[seed % len(SCENARIOS)]
    command = s.write_search(working_directory, TRIALS, steps=400)
    with s.create_short_temp_directory() as temp_directory:
        env = {"TMPDIR": str(temp_directory)}
        process = s.start_command(*command, env=env)
        wait_for_stage(process, working_directory, stage, np.random.default_rng(seed).random())
        descendants = s.list_descendants(process)
        assert s.kill_processes([find_process(process, role) for role in roles]) == len(roles)
        process.communicate()
        assert process.returncode == (-signal.SIGKILL if "main" in roles else 1)
        saved_trials = s.read_saved_trials(working_directory)
        assert (len(saved_trials) == TRIALS) == (stage == "mirroring")
        assert saved_trials or stage == "startup"

        s.run_command(*command, "--workers", 1 + seed % 2, env=env)
        assert saved_trials.items() <= s.read_saved_trials(working_directory).items()
        assert s.filter_running(descendants) == []
        assert list(temp_directory.iterdir()) == []
    s.assert_recovered(working_directory, TRIALS)
    assert not list(working_directory.rglob("*.partial"))


def test_sigint_and_sigterm_stop_every_process_and_leave_the_study_unfinished(working_directory):
    def restore_sigint():
        """A shell starts background jobs with SIGINT ignored, and children inherit that."""
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    command = s.write_search(working_directory, TRIALS, steps=400)
    for signal_number, trial_count in (signal.SIGINT, 3), (signal.SIGTERM, 12):
        process = s.start_command(*command, preexec_fn=restore_sigint)
        s.wait_for_trials(working_directory, trial_count)
        descendants = s.list_descendants(process)
        assert descendants
        process.send_signal(signal_number)
        assert s.finish_command(process, 128 + signal_number).stdout == ""
        assert s.filter_running(descendants) == []
        result = s.run_command("ensemble-predict", "--study", "study", status=2)
        assert "has not finished" in result.stderr
    s.run_command(*command)
    s.assert_recovered(working_directory, TRIALS)
