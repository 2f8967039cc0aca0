import os
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from kappa_tune.atomic import open_output


def write_output(path, content):
    with open_output(path) as file:
        file.write(content)


def test_interrupted_write_leaves_the_file_unchanged(tmp_path):
    def write_and_interrupt():
        with open_output(path) as file:
            file.write(b"new")
            raise KeyboardInterrupt

    (path := tmp_path / "out.csv").write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt):
        write_and_interrupt()
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (b"old", [path])


def test_link_target_is_replaced_and_keeps_its_mode(tmp_path):
    target, link = tmp_path / ("x" * 251 + ".csv"), tmp_path / "link.csv"
    target.write_bytes(b"old")
    target.chmod(0o640)
    link.symlink_to(target.name)
    write_output(link, b"new")
    assert link.is_symlink()
    assert (target.read_bytes(), stat.S_IMODE(target.stat().st_mode)) == (b"new", 0o640)


def test_only_directories_of_the_resolved_path_are_created(tmp_path):
    write_output(tmp_path / "absent/../new/out.csv", b"new")
    assert set(tmp_path.rglob("*")) == {tmp_path / "new", tmp_path / "new/out.csv"}


def test_named_pipe_is_written_directly(tmp_path):
    os.mkfifo(path := tmp_path / "out.csv")
    with ThreadPoolExecutor() as pool:
        content = pool.submit(path.read_bytes)
        write_output(path, b"new")
    assert content.result() == b"new"
    assert path.is_fifo()
