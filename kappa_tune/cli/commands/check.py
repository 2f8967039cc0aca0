"""`kappa-tune check`."""

import csv
import io
import json
import shlex
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from kappa_tune.api.datasets import add_diagnostics, list_paths
from kappa_tune.api.outputs import validate_outputs
from kappa_tune.atomic import is_stdout
from kappa_tune.cli.console import print_notice, print_stderr, print_stdout, print_table
from kappa_tune.cli.flags import render_flags
from kappa_tune.cli.results import redirect_text, write_plot
from kappa_tune.data.specimens import Specimens, from_kelvin
from kappa_tune.formatting import format_count
from kappa_tune.settings.read_options import ReadOptions
from kappa_tune.settings.validation import validate_settings
from kappa_tune.tabular import ReadResult, read_specimens
from kappa_tune.tabular.csv_writer import get_formula_header, to_columns
from kappa_tune.tabular.table_writer import write_table

_MAX_LISTED_NAMES = 12
_ROLE_HELP = (
    "To change a role: `inputs` lists the inputs, `categorical` takes numbers as categories, "
    "`group_by` splits by a group, and `exclude` leaves a column out.\n"
)


def run_check_command(
    data: Path, options: dict[str, object], output: Path | None, plot: Path | None, *, as_json: bool
) -> None:
    settings = validate_settings(ReadOptions, options)
    validate_outputs(tables=[output], plots=[plot], sources=list_paths(data, settings.curves))
    result = add_diagnostics(read_specimens(data, settings, allows_single_export=True))
    with redirect_text(bool(output and is_stdout(output))):
        if as_json:
            print(json.dumps(_summarize_result(result), indent=2))
        else:
            _print_result(data, result)
    for notice in result.notices:
        print_notice(notice)
    if output:
        columns = to_columns(replace(result.specimens, temperature_unit="K"))
        write_table(output, columns, is_exact=True)
        flags = shlex.join(_list_read_flags(result.specimens, settings))
        print_stderr(f"Wrote {output}{flags and '; read it with '}{flags}")
    if plot:
        from kappa_tune.report.curves import plot_measurements

        write_plot(plot_measurements(result.specimens), plot)


def _list_read_flags(specimens: Specimens, settings: ReadOptions) -> list[str]:
    """Return the flags that give the canonical table's columns the roles that they have now."""
    inputs = [input_ for input_ in specimens.inputs if not input_.is_element]
    values = {
        "--target": not specimens.target.is_conductivity and specimens.target.column,
        "--formula": specimens.formulas and get_formula_header(specimens),
        "--inputs": settings.inputs and _join_names(input_.name for input_ in inputs),
        "--categorical": _join_names(input_.name for input_ in inputs if input_.categories),
        "--reference": specimens.reference,
        "--group-by": specimens.is_split_by_group and specimens.group_column,
    }
    return [word for flag, value in values.items() if value for word in (flag, str(value))]


def _join_names(names: Iterable[str]) -> str:
    csv.writer(line := io.StringIO(), lineterminator="").writerow(names)
    return line.getvalue()


def _summarize_result(result: ReadResult) -> dict[str, object]:
    specimens, points = result.specimens, result.specimens.points
    target_range = [points.target.min(), points.target.max()]
    return {
        "specimens": len(specimens),
        "points": len(points),
        "inputs": [input_.name for input_ in specimens.inputs],
        "temperature_range_K": [points.temperature_K.min(), points.temperature_K.max()],
        "target": specimens.target.name,
        "target_unit": specimens.target.unit,
        "target_range": target_range,
        "conductivity_range_W_mK": target_range if specimens.target.is_conductivity else None,
        "provenance": specimens.provenance_label,
        "names": specimens.names,
        "layout": result.layout,
        "columns": _render_roles(result),
        "notices": [render_flags(notice) for notice in result.notices],
    }


def _print_result(data: Path, result: ReadResult) -> None:
    specimens, points = result.specimens, result.specimens.points
    label = f" ({specimens.provenance_label})" if specimens.provenance_label else ""
    print_stdout(
        f"{data}: {format_count(len(specimens), 'specimen')}, {format_count(len(points), 'point')}"
        f"{label}; {result.layout}"
    )
    ellipsis = ", ..." if len(specimens) > _MAX_LISTED_NAMES else ""
    print_stdout(f"Specimens: {', '.join(specimens.names[:_MAX_LISTED_NAMES])}{ellipsis}\n")
    print_table("Columns", ["header", "read as"], _render_roles(result))
    print_stdout(render_flags(_ROLE_HELP), style="dim")
    unit = specimens.temperature_unit
    quantities = {
        f"temperature, {'°C' if unit == 'C' else unit}": from_kelvin(points.temperature_K, unit),
        specimens.target.label: points.target,
    }
    rows = [[name, f"{v.min():.5g} to {v.max():.5g}"] for name, v in quantities.items()]
    for input_, v in zip(specimens.inputs, specimens.values.T, strict=True):
        rows.append(
            [input_.label, ", ".join(input_.categories) or f"{v.min():.5g} to {v.max():.5g}"]
        )
    print_table("Ranges", ["quantity", "range"], rows)


def _render_roles(result: ReadResult) -> list[tuple[str, str]]:
    return [(header, render_flags(role)) for header, role in result.columns]
