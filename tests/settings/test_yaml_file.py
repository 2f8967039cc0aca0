import pytest

from kappa_tune.errors import InputError
from kappa_tune.settings.yaml_file import read_yaml

ALIAS_BOMB = "a0: &a0 [1, 1]\n" + "".join(
    f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(60)
)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_read_yaml_resolves_numbers_and_aliases(tmp_path, encoding):
    path = tmp_path / "space.yaml"
    path.write_text("a: &r {low: 1e-3, high: 2.5E2}\nb: {<<: *r, high: 1}\nc: '1e-3'\n", encoding)
    assert read_yaml(path) == {
        "a": {"low": 0.001, "high": 250},
        "b": {"low": 0.001, "high": 1},
        "c": "1e-3",
    }


INVALID_CONTENTS = {
    'line 2, column 1: "depth" is already set on line 1': b"depth: 1\ndepth: 2\n",
    "line 2, column 1: .*expected": b"depth: [1\n",
    "limit of 20 levels": b"a: " + b"[" * 5000,
    "limit of 100,000 bytes": b"#" * 100_001,
    "limit of 10,000 values": ALIAS_BOMB.encode(),
    "aliases included": b"a: &a [*a]",
    "could not determine a constructor": b"a: !!python/name:os.getcwd",
    "not a valid timestamp": b"a: !!timestamp 2024-13-01",
    "name: value": b"- 1\n",
    "Save it as UTF-8": b"a: \xb0C\n",
}


@pytest.mark.parametrize("message", INVALID_CONTENTS)
def test_read_yaml_rejects_invalid_content(tmp_path, message):
    (path := tmp_path / "space.yaml").write_bytes(INVALID_CONTENTS[message])
    with pytest.raises(InputError, match=rf"space\.yaml.*{message}"):
        read_yaml(path)


def test_read_yaml_rejects_missing_file(tmp_path):
    with pytest.raises(InputError, match="cannot be read"):
        read_yaml(tmp_path / "absent.yaml")
