"""Whole processes, timed from outside."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

# The first two pin OpenBLAS to an older, slower kernel. With the last, each process would compile
# a checkout's modules again, which an installed package never does.
_REMOVED_VARIABLES = "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "PYTHONDONTWRITEBYTECODE"
ENVIRONMENT = {k: v for k, v in os.environ.items() if k not in _REMOVED_VARIABLES}
ENVIRONMENT["PYTHONPATH"] = str(Path(__file__).parents[1])
KAPPA_TUNE = str(Path(sys.executable).with_name("kappa-tune"))


@dataclass(frozen=True)
class Timing:
    seconds: float
    stdout: str
    total_GB: float  # the peak of all its processes together, shared pages counted once
    largest_GB: float  # the peak of any one of them
    cpu_seconds: dict[str, float]  # by the last word of each process's command
    total_cpu_seconds: float  # of the command and the children that it waited for

    @property
    def json(self) -> Any:
        return json.loads(self.stdout[self.stdout.rfind("\n{") + 1 :])


def measure_command(
    *command: object,
    cwd: Path,
    variables: dict[str, str] | None = None,
    measure_memory: bool = False,
) -> Timing:
    """Measuring memory costs a little time, so speed ratios are measured without it."""
    with tempfile.TemporaryFile("w+") as stdout_file, tempfile.TemporaryFile("w+") as stderr_file:
        total_bytes, largest_bytes, cpu_seconds = 0, 0, {}
        start_time, start_cpu_seconds = time.perf_counter(), sum(os.times()[2:4])
        process = subprocess.Popen(
            list(map(str, command)),
            cwd=cwd,
            env=ENVIRONMENT | (variables or {}),
            stdout=stdout_file,
            stderr=stderr_file,
        )
        while measure_memory and process.poll() is None:
            with suppress(psutil.Error):
                root = psutil.Process(process.pid)
                processes = root, *root.children(recursive=True)
                sizes = [p.memory_full_info() for p in processes]
                # A forked process has its parent's command, and comes later in the list.
                cpu_seconds |= {
                    "".join(p.cmdline()[-1:]): sum(p.cpu_times()[:2]) for p in processes[::-1]
                }
                total_bytes = max(total_bytes, sum(size.pss for size in sizes))
                largest_bytes = max(largest_bytes, *(size.rss for size in sizes))
            time.sleep(min(0.5, 0.02 + (time.perf_counter() - start_time) / 20))
        status = process.wait()
        seconds = time.perf_counter() - start_time
        stdout_file.seek(0), stderr_file.seek(0)
        if status:
            raise RuntimeError(f"{command} failed:\n{stderr_file.read()[-3000:]}")
        sizes_GB = total_bytes / 1e9, largest_bytes / 1e9
        total_cpu_seconds = sum(os.times()[2:4]) - start_cpu_seconds
        return Timing(seconds, stdout_file.read(), *sizes_GB, cpu_seconds, total_cpu_seconds)
