"""Calibrated Sv in echopype's layout, from `compute_Sv` or `compute_MVBS`."""

from pathlib import Path
from typing import Any

import numpy as np

from shiftgauge.applications.echograms.echogram import MOST_SAMPLES, Echogram
from shiftgauge.core import limits
from shiftgauge.core.errors import InputError, listed, require_extra
from shiftgauge.data.paths import blamed_on, within

_USUAL_KHZ = 38.0


def read_netcdf(path: Path, frequency: float | None) -> Echogram:
    for module in ("xarray", "h5netcdf", "h5py"):
        require_extra(module, "echograms", "Reading netCDF")
    import xarray

    advice = "It is truncated, or not netCDF. Save or copy it again."
    # A damaged file raises errors of many kinds, from HDF5 and from the decoders.
    with blamed_on(path, Exception, advice=advice), xarray.open_dataset(path) as dataset, within(path):
        return _echogram(_one_channel(_checked(dataset), frequency))


def _checked(dataset: Any) -> Any:
    if "Sv" not in dataset or "ping_time" not in dataset["Sv"].dims:
        raise InputError(
            f"Expected a variable Sv along ping_time, found {listed(dataset.variables) or 'no variable'}. "
            "Calibrate the data with echopype.calibrate.compute_Sv, and save what it returns."
        )
    if "depth" not in dataset and "echo_range" not in dataset:
        raise InputError("Expected a variable depth or echo_range beside Sv. Run echopype's add_depth.")
    return dataset


def _one_channel(dataset: Any, frequency: float | None) -> Any:
    along = next((name for name in ("channel", "frequency_nominal") if name in dataset["Sv"].dims), None)
    count = dataset.sizes[along] if along else 1
    place = 0
    if count > 1 or frequency is not None:
        if "frequency_nominal" not in dataset:
            raise InputError("It has no frequency_nominal by which to choose a channel. Save one channel.")
        offered = dataset["frequency_nominal"].to_numpy().ravel() / 1000
        wanted = _USUAL_KHZ if frequency is None else frequency
        matches = np.flatnonzero(np.isclose(offered, wanted))
        if len(matches) != 1:
            raise InputError(
                f"Expected one channel at {wanted:g} kHz, found {listed(f'{khz:g}' for khz in offered)} kHz. "
                "Choose with frequency (--frequency), or save one channel."
            )
        place = int(matches[0])
    return dataset.isel({along: place}) if along else dataset


def _echogram(dataset: Any) -> Echogram:
    sv, depth = dataset["Sv"], dataset["depth" if "depth" in dataset else "echo_range"]
    if sv.ndim != 2 or not set(sv.dims) - {"ping_time"} <= set(depth.dims) <= set(sv.dims):
        raise InputError(
            f"Expected Sv by ping_time and range, with depths along the same. Got Sv by {listed(sv.dims)} "
            f"and {depth.name} by {listed(depth.dims)}."
        )
    limits.refuse_above(sv.size, MOST_SAMPLES, "samples", "Sv")
    sv, depth = (each.transpose(..., "ping_time", missing_dims="ignore").to_numpy() for each in (sv, depth))
    return Echogram(sv, depth, dataset["ping_time"].to_numpy())
