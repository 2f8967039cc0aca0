"""Simulated data: the bundled AFIP example, and specimens with a known truth.

The AFIP segments' compositions and test lengths are those of Table 1 in Kautz et al. (2019), "A
machine learning approach to thermal conductivity modeling: a case study on irradiated
uranium-molybdenum nuclear fuels". The authors withheld the measured curves, so ours are simulated.
"""

from typing import Any, NamedTuple

import numpy as np

from kappa_tune.arrays import Floats
from kappa_tune.data.specimens import SIMULATED, Input, Points, Specimens


class _Segment(NamedTuple):
    """A row of Table 1. U-235 is in wt% of the uranium, and Mo in wt% of the alloy."""

    name: str
    plate: str
    full_power_days: float
    u235_bol: float
    mo_bol: float
    u235_eol: float
    u235_eol_sd: float
    mo_eol: float
    mo_eol_sd: float


_TABLE_1 = (
    _Segment("A", "2BZ", 132.4, 19.881, 10.21, 4.26, 0.27, 13.31, 0.12),
    _Segment("B", "2BZ", 132.4, 19.881, 10.21, 7.25, 0.77, 12.59, 0.25),
    _Segment("C", "2BZ", 132.4, 19.881, 10.21, 8.29, 0.49, 12.7, 0.11),
    _Segment("E", "3BZ", 101.0, 19.937, 10.31, 5.87, 0.113, 12.73, 0.25),
    _Segment("F", "6B", 39.2, 40.008, 9.74, 30.92, 0.329, 10.91, 0.039),
    _Segment("H", "6II-1", 56.1, 40.008, 9.74, 27.77, 0.074, 11.66, 0.041),
    _Segment("I", "6II-1", 56.1, 40.008, 9.74, 25.71, 0.098, 12.2, 0.08),
)

# Plate 3BZ reached 63.5% burn-up at 4.32e21 fissions/cm³ (Casella et al. 2017). This is the fission
# density per unit of depletion and per wt% of initial U-235.
_FISSIONS_PER_CM3 = 4.32e21 / 0.635 / 19.937
_JOULES_PER_FISSION = 3.2e-11  # 200 MeV
# Nominal values, which only set the scale of the inputs derived from them.
_FOIL_HALF_THICKNESS_CM = 0.0165
_ABSORPTION_CM2 = 6.8e-22
_INLET_C = 51.0
_LOOP_RISE_K_CM2_PER_W = 0.04


def build_example_table() -> dict[str, list[Any]]:
    """Return canonical columns: seven segments, the paper's 12 inputs, and simulated curves."""
    random = np.random.default_rng(2019)
    temperature_C = np.arange(0.0, 301.0, 10.0)
    table: dict[str, list[Any]] = {}
    for segment in _TABLE_1:
        inputs = _derive_afip_inputs(segment, random)
        curve = _simulate_afip_curve(
            segment, inputs["fission_density_measured_per_cm3"], temperature_C
        )
        scatter = random.normal(0, 0.015) + random.normal(0, 0.004, len(curve))
        columns: dict[str, float | Floats] = {
            **inputs,
            "temperature_C": temperature_C,
            "conductivity_W_mK": curve * np.exp(scatter),
            "conductivity_sd": curve * (0.05 + 1e-4 * temperature_C),
        }
        labels = {"specimen": segment.name, "plate": segment.plate, "provenance": SIMULATED}
        for name, label in labels.items():
            table.setdefault(name, []).extend([label] * len(curve))
        for name, values in columns.items():
            rounded = [float(f"{value:.5g}") for value in np.broadcast_to(values, len(curve))]
            table.setdefault(name, []).extend(rounded)
    return table


def _derive_afip_inputs(segment: _Segment, random: np.random.Generator) -> dict[str, float]:
    # U-235 per atom of the other uranium, which hardly burns, at the end and at the beginning.
    odds_eol, odds_bol = (u235 / (100 - u235) for u235 in (segment.u235_eol, segment.u235_bol))
    measured = 1 - odds_eol / odds_bol
    measured_sd = segment.u235_eol_sd * 100 / (100 - segment.u235_eol) ** 2 / odds_bol
    # A neutronics calculation is simulated as the measurement with a few percent of noise.
    calculated = measured * (1 + random.normal(0, 0.03))
    fissions = _FISSIONS_PER_CM3 * segment.u235_bol
    seconds = segment.full_power_days * 86_400
    power = calculated * fissions * _JOULES_PER_FISSION / seconds
    heat_flux = power * _FOIL_HALF_THICKNESS_CM
    return {
        "mo_bol_wtpct": segment.mo_bol,
        "u235_bol_wtpct": segment.u235_bol,
        "mo_eol_wtpct": segment.mo_eol,
        "mo_eol_wtpct_sd": segment.mo_eol_sd,
        "u235_eol_wtpct": segment.u235_eol,
        "u235_eol_wtpct_sd": segment.u235_eol_sd,
        "depletion_pct": 100 * calculated,
        "depletion_measured_pct": 100 * measured,
        "depletion_measured_pct_sd": 100 * measured_sd,
        "fission_density_per_cm3": calculated * fissions,
        "fission_density_measured_per_cm3": measured * fissions,
        "fission_density_measured_per_cm3_sd": measured_sd * fissions,
        "fission_power_W_cm3": power,
        "heat_flux_W_cm2": heat_flux,
        "neutron_flux_per_cm2_s": -np.log(1 - calculated) / (_ABSORPTION_CM2 * seconds),
        "loop_temperature_C": _INLET_C + _LOOP_RISE_K_CM2_PER_W * heat_flux,
    }


def _simulate_afip_curve(
    segment: _Segment, fissions_per_cm3: float, temperature_C: Floats
) -> Floats:
    """Return conductivity [T] in W/(m·K). Only the unirradiated line is a published one."""
    unirradiated = 10.2 + 0.0351 * temperature_C  # U-10Mo (Burkes et al. 2010)
    retained_fraction = np.exp(-0.075e-21 * fissions_per_cm3 - 0.03 * (segment.mo_eol - 10))
    upturn = 0.12 * np.clip(temperature_C / 100 - 2, 0, None) ** 2 if segment.name == "B" else 0
    curve: Floats = unirradiated * retained_fraction * (1 + upturn)
    return curve


def compute_true_conductivity(values: Floats, temperature_K: Floats) -> Floats:
    """Return the noiseless k of `simulate`, in W/(m·K), for inputs [..., 4] and temperatures."""
    level, slope = values[..., 0] - 0.5, values[..., 1] - 0.5
    conductivity: Floats = 10 * np.exp(level + (0.3 + slope) * (temperature_K - 550) / 500)
    return conductivity


def simulate(
    count: int,
    *,
    seed: int,
    points: int = 12,
    specimen_scatter: float = 0.03,
    point_scatter: float = 0.01,
) -> Specimens:
    """Return specimens whose inputs are uniform in [0, 1], with curves from 300 to 800 K.

    `level` scales a curve and is the strongest input, `slope` tilts it, and the two idle inputs do
    nothing. The scatters are standard deviations of log k.

    Args:
        count: The number of specimens.
        seed: Seeds the inputs and the scatter.
        points: The number of points on each curve.
        specimen_scatter: The standard deviation of a curve's level.
        point_scatter: The standard deviation of a point around its curve.
    """
    random = np.random.default_rng(seed)
    inputs = tuple(map(Input, ("level", "slope", "idle_1", "idle_2")))
    values = random.uniform(size=(count, len(inputs)))
    specimen_indices = np.repeat(np.arange(count), points)
    temperature_K = np.tile(np.linspace(300.0, 800.0, points), count)
    scatter = random.normal(0, specimen_scatter, count)[specimen_indices]
    scatter += random.normal(0, point_scatter, len(specimen_indices))
    conductivity = compute_true_conductivity(values[specimen_indices], temperature_K) * np.exp(
        scatter
    )
    unknown = np.full(len(specimen_indices), np.nan)
    return Specimens(
        names=tuple(f"S{i + 1:0{len(str(count))}}" for i in range(count)),
        inputs=inputs,
        values=values,
        values_sd=np.full_like(values, np.nan),
        points=Points(specimen_indices, temperature_K, conductivity, unknown, unknown.copy()),
        provenance=(SIMULATED,) * count,
    )
