"""An echogram from a file of any kind that is read."""

from pathlib import Path

import numpy as np

from shiftgauge.applications.echograms.echogram import Echogram
from shiftgauge.applications.echograms.echoview import read_export
from shiftgauge.applications.echograms.netcdf import read_netcdf
from shiftgauge.core import limits
from shiftgauge.core.checks import between
from shiftgauge.core.errors import InputError, listed
from shiftgauge.data.paths import blamed_on, existing, refuse_large_zip, within
from shiftgauge.storage.files import PathLike

_NETCDF = (".nc", ".nc4", ".netcdf")


def read_echogram(path: PathLike, *, frequency: float | None = None, depth_offset: float = 0.0) -> Echogram:
    """Read an Echoview Sv export (.csv), NumPy arrays (.npz) or netCDF in echopype's layout (.nc).

    Args:
        frequency: The channel of a netCDF file, in kHz. By default the only one, or else 38.
        depth_offset: Metres to add to the samples' depths, such as the transducer's draft where a file
            holds ranges.
    """
    between(depth_offset, "depth_offset, in metres,", -12_000, 12_000)
    file = existing(path)
    kind = file.suffix.lower()
    if file.is_dir() or kind not in (".csv", ".tsv", ".txt", ".npz", *_NETCDF):
        raise InputError(
            f"Expected an echogram as an Echoview Sv export (.csv), arrays (.npz) or netCDF (.nc), "
            f"got {file}. Convert raw or Zarr data to netCDF with echopype."
        )
    if kind in _NETCDF:
        echogram = read_netcdf(file, frequency)
    elif frequency is not None:
        raise InputError(f"frequency chooses a channel of a netCDF file, but {file} has one. Leave it out.")
    else:
        echogram = _read_arrays(file) if kind == ".npz" else read_export(file)
    echogram.depth = echogram.depth + depth_offset
    return echogram


def _read_arrays(path: Path) -> Echogram:
    refuse_large_zip(path, limits.NPZ_BYTES)
    advice = "Save it with numpy.savez(path, sv=..., depth=..., ping_time=...), without Python objects."
    with blamed_on(path, Exception, advice=advice), np.load(path, allow_pickle=False) as archive:
        keys = {key.lower(): key for key in archive.files}
        if not {"sv", "depth"} <= set(keys):
            raise InputError(f"Expected the arrays sv and depth in {path}, got {listed(keys)}. {advice}")
        sv, depth, ping_time, time, bottom = (
            archive[keys[name]] if name in keys else None
            for name in ("sv", "depth", "ping_time", "time", "bottom")
        )
    with within(path):
        return Echogram(sv, depth, time if ping_time is None else ping_time, bottom=bottom)
