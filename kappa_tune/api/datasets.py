"""A user's table, or the bundled example, read with its notices and diagnostics."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from kappa_tune.data.diagnostics import list_notices
from kappa_tune.data.example import build_example_table
from kappa_tune.settings.read_options import ReadOptions
from kappa_tune.tabular import ReadResult, read_csv_text, read_specimens
from kappa_tune.tabular.csv_writer import format_csv

if TYPE_CHECKING:
    import pandas as pd

Table: TypeAlias = "Path | pd.DataFrame"
EXAMPLE_NAME = "afip-example"

# Notices are warnings of this logger, which Python shows on stderr by default.
log_notice = logging.getLogger("kappa_tune").warning


def read_example(options: ReadOptions | None = None) -> ReadResult:
    """Return what `read_specimens` does for the bundled example, written to a CSV file."""
    return read_csv_text(
        format_csv(build_example_table()), "the AFIP example", options or ReadOptions()
    )


def read_table(table: "Table | None", options: ReadOptions) -> ReadResult:
    """Read training data from `table` or, if that is None, from the bundled example."""
    return read_example(options) if table is None else read_specimens(table, options)


def read_data(table: "Table | None", options: ReadOptions) -> ReadResult:
    """Return what `read_table` does, with the diagnostics added to the notices."""
    if table is None:
        log_notice("No data given: using the bundled AFIP example, whose curves are simulated.")
    return add_diagnostics(read_table(table, options))


def add_diagnostics(result: ReadResult) -> ReadResult:
    return replace(result, notices=result.notices + list_notices(result.specimens))


def list_paths(*tables: "Table | None") -> list[Path]:
    return [table for table in tables if isinstance(table, Path)]
