import os
import subprocess
import sys

import pytest

from kappa_tune.environment import build_mlflow_environment
from kappa_tune.training.mlp.runtime import start_tensorflow
from tests.support.studies import TINY, search_simulated
from tests.support.system import require_programs, skip_unless_ci

os.environ.update(build_mlflow_environment(local=True))
start_tensorflow()

_NAMESPACE_VARIABLE = "KAPPA_TUNE_TEST_NAMESPACE"


def pytest_collection_modifyitems(items):
    """Run the long system tests first, so that no worker idles while the other finishes them."""
    items.sort(key=lambda item: item.path.parent.name != "system")


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    """Run a test marked `isolated` in network and mount namespaces, with loopback alone."""
    if not pyfuncitem.get_closest_marker("isolated") or _NAMESPACE_VARIABLE in os.environ:
        return None
    require_programs("unshare", "ip")
    namespace = ["unshare", "--map-root-user", "--net", "--mount"]
    if subprocess.run([*namespace, "true"]).returncode:
        skip_unless_ci("needs network and mount namespaces")
    shell = ["sh", "-c", 'ip link set lo up && exec "$@"', "-"]
    base_directory = pyfuncitem.config._tmp_path_factory.mktemp("isolated")
    pytest_command = [
        sys.executable,
        "-m",
        "pytest",
        "-n0",
        f"--basetemp={base_directory}",
        pyfuncitem.nodeid,
    ]
    result = subprocess.run(
        [*namespace, *shell, *pytest_command],
        cwd=pyfuncitem.config.rootpath,
        env=os.environ | {_NAMESPACE_VARIABLE: "1"},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    if "1 passed" not in result.stdout:
        skip_unless_ci(result.stdout)
    return True


@pytest.fixture
def working_directory(tmp_path, monkeypatch):
    """An empty working directory."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    """A finished study of 25 simulated specimens, which tests must not change."""
    space = TINY | {"width": 32, "steps": 300}
    return search_simulated(tmp_path_factory.mktemp("study"), 25, trials=10, kfold=5, space=space)
