"""Nothing leaves the machine: every command under strace, in a namespace with loopback alone."""

import ipaddress
import re
import subprocess
import sys

import pytest

import kappa_tune
from tests.support import system as s

pytestmark = pytest.mark.isolated

API_SCRIPT = """
import kappa_tune as k
study = k.search("data.csv", space="space.yaml", trials=2, seed=1)
k.predict(study), k.sensitivity(study), k.save_report(study)
"""


def build_strace_prefix(log):
    s.require_programs("strace")
    calls = "trace=connect,bind,sendto,sendmsg,sendmmsg"
    return "strace", "-f", "--seccomp-bpf", "-qq", "-s", "0", "-e", calls, "-A", "-o", str(log)


def find_external_addresses(log):
    """Return each address that was contacted or bound and is not loopback, and any use of DNS."""
    text = log.read_text()
    hosts = set(re.findall(r'(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"', text))
    external_hosts = {
        h for h in hosts if not ipaddress.ip_address(h.removeprefix("::ffff:")).is_loopback
    }
    return external_hosts | set(re.findall(r"htons\(53\)", text))


def test_trace_detects_a_listener_on_every_interface(working_directory):
    script = "import socket; socket.create_server(('', 0))"
    subprocess.run(
        [*build_strace_prefix(working_directory / "log"), sys.executable, "-c", script], check=True
    )
    assert find_external_addresses(working_directory / "log") == {"0.0.0.0"}


def test_commands_use_only_loopback_and_leave_no_temp_files(working_directory):
    search, log, home = (
        s.write_search(working_directory, 3),
        working_directory / "log",
        working_directory / "home",
    )
    home.mkdir()
    (working_directory / "job.yaml").write_text(
        "{data: data.csv, space: space.yaml, trials: 3, study: study}"
    )
    unused_port = s.find_free_port()
    with s.create_short_temp_directory() as temp_directory:
        env = {
            "HOME": str(home),
            "TMPDIR": str(temp_directory),
            "RAY_ADDRESS": f"127.0.0.1:{unused_port}",
        }
        env["MLFLOW_TRACKING_URI"] = f"http://127.0.0.1:{unused_port}"
        # strace ends only when every process has, so a process left behind would time out.
        notices = s.run_command(*search, prefix=build_strace_prefix(log), env=env).stderr
        assert "--address" in notices
        assert "--tracking-uri" in notices
        assert list(home.iterdir()) == []
        for command in (
            "example e.csv",
            "check e.csv --plot p.png",
            "ensemble-predict --plot p.png",
            "sensitivity",
            "report",
            "run job.yaml",
            "cross-validate data.csv --models extra_trees --outer-folds 2 --workers 1 "
            "--measured-points 1 -o cv.csv --plot cv.png",
            "suggest",
        ):
            s.run_command(*command.split(), prefix=build_strace_prefix(log), env=env)
        subprocess.run(
            [*build_strace_prefix(log), sys.executable, "-c", API_SCRIPT],
            env=s.build_user_environment(**env),
            check=True,
        )
        assert "conditioned_upper" in (working_directory / "cv.csv").read_text()
        assert list(temp_directory.iterdir()) == []
        with s.start_mlflow_ui(
            working_directory, prefix=build_strace_prefix(log), env=env | {"MLFLOW_HOST": "0.0.0.0"}
        ) as port:
            assert s.is_server_healthy(port)
    assert "127.0.0.1" in log.read_text()
    assert f"htons({unused_port})" not in log.read_text()
    assert find_external_addresses(log) == set()


def test_dead_tracking_server_is_not_fatal_and_its_password_is_not_stored(working_directory):
    uri = f"http://alice:s3cret@127.0.0.1:{s.find_free_port()}"
    results = [
        s.run_command(*c, "--tracking-uri", uri)
        for c in (s.write_search(working_directory, 3), ["report"])
    ]
    assert all("is not up to date" in result.stderr for result in results)
    assert kappa_tune.open_study().summary.trials == 3
    written_bytes = b"".join(
        path.read_bytes() for path in working_directory.rglob("*") if path.is_file()
    )
    assert b"s3cret" not in written_bytes
    assert not any("s3cret" in result.stdout + result.stderr for result in results)
