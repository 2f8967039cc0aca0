import re
from pathlib import Path

import pytest
from typer.main import get_command

import kappa_tune
from kappa_tune.cli.app import app
from kappa_tune.cli.flags import render_flags, set_flags
from kappa_tune.errors import InputError
from kappa_tune.formatting import quote_text


@pytest.fixture(autouse=True)
def flags():
    set_flags({"group_by": "--group-by", "decimal": "--decimal", "json": "--json"})
    yield
    set_flags({})


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("check `group_by` and `decimal`.", "check --group-by and --decimal."),
        ("pass `decimal=','` or `decimal='.'`", "pass --decimal ',' or --decimal '.'"),
        ("`group_by='plate'`, `json=True`", "--group-by plate, --json"),
        ('`group_by="my plate"` or `json`', '--group-by "my plate" or --json'),
        ("`mape` of `kappa-tune search`", "`mape` of `kappa-tune search`"),
        (str(InputError("no such column", "group_by")), "--group-by: no such column"),
    ],
)
def test_parameters_are_rendered_as_flags(message, expected):
    assert render_flags(message) == expected


@pytest.mark.parametrize("text", ["`decimal`", '1/2" rod', '1/2" `decimal` rod', "", "`", "a "])
def test_quoted_text_is_unchanged(text):
    quoted = quote_text(text)
    actual = render_flags(f"{quoted} needs `group_by`, unlike {quoted}; see `json`")
    assert actual == f"{quoted} needs --group-by, unlike {quoted}; see --json"


def test_library_code_names_no_flag():
    commands = get_command(app).commands.values()
    flags = {option for command in commands for p in command.params for option in p.opts}
    flags = {flag for flag in flags if flag.startswith("--")}
    package = Path(kappa_tune.__file__).parent
    actual = {
        (path.relative_to(package).as_posix(), word)
        for path in [*package.rglob("*.py"), *package.rglob("*.html")]
        if not path.is_relative_to(package / "cli")
        for word in re.findall(r"""--[a-z][a-z-]*|--{|--["'] *\+""", path.read_text())
        if word in flags or not word[2].isalpha()
    }
    assert actual == {("api/ui.py", "--port"), ("api/ui.py", "--workers")}  # of `mlflow server`
