import numpy as np
import pytest
import xarray
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from shiftgauge import InputError
from shiftgauge.applications.echograms import Line, read_echogram, read_evl, write_evl
from tests.applications.made_up import SHARED, START, export, export_row

NAN = np.nan
EXPORT = export(export_row(7, 0, 4, [-70, -60, -9.9e37, -20]), export_row(8, 0, 3, [-71, -61, -64.5]))
LINE = (
    "EVBD 3 13.0.1\n3\n"
    "20240501 2359599999  10.5 3\n20240502 0000010000  -10000.99 0\n20240502 0000020000 12 1\n"
)


@pytest.fixture
def saved(tmp_path):
    def save(text, name="sv.csv"):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return save


def seconds(*values):
    return START + (np.array(values) * 1000).astype("timedelta64[ms]")


@pytest.mark.parametrize(
    "text",
    [
        EXPORT,
        "\ufeff" + EXPORT.replace("\n", "\r\n\r\n"),
        EXPORT.rstrip(),
        "Survey 4\n" + EXPORT.upper().replace("\n", ",,\n"),
        EXPORT.replace(",", ";").replace(".", ","),
        export(*reversed(EXPORT.splitlines()[1:])),
        export(export_row(7, 4, 0, [-20, -9.9e37, -60, -70]), export_row(8, 3, 0, [-64.5, -61, -71])),
    ],
)
def test_an_export_with_unequal_pings_in_any_order(saved, text):
    echogram = read_echogram(saved(text))
    assert_array_equal(echogram.sv, [[-70, -71], [-60, -61], [NAN, -64.5], [-20, NAN]])
    assert_allclose(echogram.depth, [0.5, 1.5, 2.5, 3.5])
    assert echogram.number.tolist() == [7, 8]
    assert echogram.time[0] == np.datetime64("2024-05-01T10:00:07.2505")


def test_pings_of_other_ranges_keep_their_depths(saved):
    rows = export_row(0, 0, 2, [-70, -60]), export_row(1, 2, 8, [-50, -40]), export_row(2, 0, 0, [])
    echogram = read_echogram(saved(export(*rows)), depth_offset=10)
    assert_allclose(echogram.depth, 10.5 + np.arange(7))
    assert_array_equal(echogram.sv.T, [[-70, -60] + [NAN] * 5, [NAN] * 2 + [-50] * 3 + [-40] * 2, [NAN] * 7])


def test_an_export_cut_anywhere_in_a_ping_is_refused(saved):
    for end in range(EXPORT.rindex("\n8,") + 2, len(EXPORT) - 1):
        with pytest.raises(InputError, match="line 3: "):
            read_echogram(saved(EXPORT[:end]))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b\n1,2\n", "line 1: expected the header of an Echoview Sv export"),
        (LINE, "line 1: expected the header"),
        (export(), "no ping"),
        (EXPORT.replace("Depth_stop", "Other"), "line 1: .*lacks.*Depth_stop"),
        (EXPORT.replace("-61.000", "n/a"), "line 3: sample 2 is 'n/a'"),
        (EXPORT.replace("2024-05-01", "01/05/2024"), "line 2: cannot read '01/05/2024"),
        (EXPORT.replace("250.5", "nan"), "line 2: .*Ping_milliseconds"),
        (export(export_row(0, 0, 2, [0.001, 0.5])), "Expected Sv in dB"),
        (export(export_row(0, 0, 1e-6, [-1, -2]), export_row(1, 0, 9000, [-1, -2])), "the limit is"),
    ],
)
def test_other_exports_are_refused(saved, text, cause):
    with pytest.raises(InputError, match=cause):
        read_echogram(saved(text))


def test_arrays_are_put_in_order_with_their_line(tmp_path):
    path = tmp_path / "a.npz"
    np.savez(path, Sv=[[-1, -2], [-3, -4]], depth=[9, 8], ping_time=seconds(1, 0), bottom=[5, NAN])
    echogram = read_echogram(path)
    assert (echogram.sv.tolist(), echogram.number.tolist()) == ([[-4, -3], [-2, -1]], [1, 0])
    assert_array_equal(echogram.bottom, [NAN, 5])
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(InputError, match="truncated"):
        read_echogram(path)
    for arrays, cause in [
        ({"x": [1]}, "arrays sv and depth"),
        ({"sv": np.array([None]), "depth": [1]}, "without Python objects"),
        ({"sv": [[-1], [-2]], "depth": [1, 2], "ping_time": [737000.5]}, "plain numbers"),
    ]:
        np.savez(path, **arrays)
        with pytest.raises(InputError, match=cause):
            read_echogram(path)


def test_netcdf_in_both_of_echopypes_layouts(tmp_path):
    path, dims = tmp_path / "sv.nc", ("channel", "ping_time", "range_sample")
    sv = np.array([[[-1, -2, -3], [-4, -5, NAN]], [[-11, -12, -13], [-14, -15, NAN]]])
    ranges = np.broadcast_to([[1, 2, 3], [1, 2, NAN]], sv.shape)
    common = {"ping_time": seconds(0, 1), "frequency_nominal": ("channel", [18000.0, 38000.0])}
    xarray.Dataset(
        {"Sv": (dims, sv), "echo_range": (dims, ranges), "depth": (dims, ranges + 5)}, common
    ).to_netcdf(path)
    echogram = read_echogram(path)
    assert_array_equal(echogram.sv, sv[1].T)
    assert_array_equal(echogram.depth, [6, 7, 8])
    assert_array_equal(echogram.time, seconds(0, 1))

    xarray.Dataset({"Sv": ((*dims[:2], "echo_range"), sv)}, {**common, "echo_range": [3, 2, 1]}).to_netcdf(
        path
    )
    assert_array_equal(read_echogram(path, frequency=18).sv, sv[0].T[::-1])
    with pytest.raises(InputError, match="120 kHz, found '18', '38'"):
        read_echogram(path, frequency=120)
    xarray.Dataset({"backscatter_r": (dims, sv)}).to_netcdf(path)
    with pytest.raises(InputError, match="compute_Sv"):
        read_echogram(path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match="truncated"):
        read_echogram(path)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.integers(0, 10**13), st.floats(-99, 11000) | st.just(NAN), st.integers(0, 3))))
def test_any_line_is_written_and_read_unchanged(tmp_path_factory, points):
    ticks, depths, statuses = np.array(points).reshape(-1, 3).T
    line = Line(START + np.sort(ticks).astype("timedelta64[us]"), depths, statuses)
    path = tmp_path_factory.mktemp("line") / "a.evl"
    write_evl(line, path)
    assert read_evl(path) == line != Line(seconds(-1), [1])


def test_a_line_file_has_echoviews_form(saved, tmp_path):
    line = read_evl(saved("\ufeff" + LINE, "a.evl"))
    assert_array_equal(line.depth, [10.5, NAN, 12])
    assert line.time[0] == np.datetime64("2024-05-01T23:59:59.9999")
    write_evl(line, tmp_path / "b.evl")
    assert (tmp_path / "b.evl").read_bytes().split(b"\r\n")[:4] == [
        b"EVBD 3 13.0.1",
        b"3",
        b"20240501 2359599999  10.500000 3",
        b"20240502 0000010000  -10000.990000 0",
    ]


def test_a_line_cut_anywhere_is_refused(saved):
    for end in range(1, len(LINE) - 1):
        with pytest.raises(InputError, match=r"line \d"):
            read_evl(saved(LINE[:end], "a.evl"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("EVRG 7 13.0\n0\n", "line 1: expected an Echoview line file"),
        (LINE.replace("20240501", "20241301"), "line 3: .*month"),
        (LINE.replace("20240501", "20240503"), "line 4: its time is before"),
        (LINE.replace("\n3\n", "\n2\n"), "after 3 points, but line 2 announces 2"),
    ],
)
def test_other_lines_are_refused(saved, text, cause):
    with pytest.raises(InputError, match=cause):
        read_evl(saved(text, "a.evl"))


def test_a_line_is_not_interpolated_over_its_breaks():
    line = Line(seconds(0, 2, 4, 6, 8, 10), [10, 20, 30, 40, NAN, 60], [3, 3, 0, 2, 3, 3])
    asked = seconds(-1, 0, 1, 3, 4, 5, 6, 7, 9, 10, 11)
    assert_array_equal(line.at(asked), [NAN, 10, 15, NAN, 30, 35, 40, NAN, NAN, 60, NAN])
    assert_array_equal(line.at(seconds(1, 5), bad=False), [15, NAN])


@pytest.mark.skipif(not SHARED.exists(), reason="needs the real transect")
def test_the_real_line_is_kept_to_the_digit(tmp_path):
    original = SHARED / "echograms" / "transect.evl"
    write_evl(read_evl(original), tmp_path / "a.evl")
    assert (tmp_path / "a.evl").read_text() == original.read_text(encoding="utf-8-sig")
