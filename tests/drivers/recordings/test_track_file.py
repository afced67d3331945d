import gzip
import random
from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pytest

from trodden.drivers.recordings import open_recording
from trodden.drivers.track_files.columns import TableOptions
from trodden.drivers.track_files.track_file import TrackFile, is_track_file
from trodden.runtime.errors import TroddenError

START = 1_700_000_000
ROWS = [(START + k / 4, i, k / 4 - i, 1.5 * i) for i in (1, 2, 10) for k in range(8)]


def table(rows=ROWS, separator=",", header="t,id,x,y"):
    return "".join(separator.join(map(str, row)) + "\n" for row in [header.split(","), *rows])


def dated(zone):
    return table([(datetime.fromtimestamp(t, zone).isoformat(), *rest) for t, *rest in ROWS])


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "tracks.txt"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return TrackFile(path, TableOptions(**options))

    return read


SAVED = {
    "semicolons and decimal commas": table(separator=";").replace(".", ","),
    "tabs and decimal commas": table(separator="\t").replace(".", ","),
    "bars": table(separator="|"),
    "aligned with spaces": table(separator="   "),
    "spaces after commas": table(separator=", "),
    "quoted": table([[f'"{cell}"' for cell in row] for row in ROWS], header='"t","id","x","y"'),
    "byte-order mark and CRLF": "\ufeff" + table().replace("\n", "\r\n"),
    "title": 'Hall "B; day 1, x\n\nsep=,\n' + table(),
    "numpy's header and a comment": "# " + table() + "# the end\n",
    "case, order and units": table([row[::-1] for row in ROWS], header="Y [m], X (m),ID,T"),
    "extra columns": table([("", *row, '"a,\nb"') for row in ROWS], header=",t,id,x,y,note"),
    "Windows text": table([(*r, "café") for r in ROWS], header="t,id,x,y,où").encode("cp1252"),
    "text ids": table([(t, f"p-{100 - i}", x, y) for t, i, x, y in ROWS]),
    "shuffled and repeated": table(random.Random(0).sample(ROWS + ROWS[:9], len(ROWS) + 9)),
    "empty rows": table().replace("\n", "\n\n,,,\n \n"),
    "dates": dated(timezone(timedelta(hours=9))),
    "dates with no zone": dated(UTC).replace("+00:00", "").replace("T", " "),
    "gzip": gzip.compress(table().encode()),
}


@pytest.mark.parametrize("way", SAVED)
def test_files_as_people_save_them_give_the_same_rows(read, way):
    clean = read(table()).positions()
    saved = read(SAVED[way])
    assert saved.positions().tolist() == clean.tolist()
    assert is_track_file(saved.path)
    assert not saved.notes


def test_rows_come_in_time_order(read):
    (positions,) = read(table()).messages()
    assert positions.rows["t"].tolist() == sorted(row[0] for row in ROWS)
    assert positions.rows["last"].tolist() == [False] * 21 + [True] * 3


def test_dates_with_no_zone_are_in_the_given_one(read):
    tokyo = timezone(timedelta(hours=9))
    assert read(dated(tokyo).replace("+09:00", ""), zone=tokyo).positions()["t"][0] == START


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("1,2,3,5,4,5", "6 values in 4 columns"),
        ('1,2,"3,5",4', "x is '3,5'.*decimal point"),
        ("1,2,nan,4", "x is 'nan'"),
        ("1,2,3,1e99", "y is '1e99'"),
        ("1,2,3", "y is empty"),
        ("1,,3,4", "id is empty"),
        ("01/02/2024,2,3,4", "t is '01/02/2024'"),
        ("2024-02-01T09:00,2,3,4", "seconds throughout"),
        ("t,id,x,y", "header comes again"),
        ('1,2,3,4,"open', "quotation marks"),
    ],
)
def test_an_error_names_the_line_and_the_cause(read, row, cause):
    with pytest.raises(TroddenError, match=f"line 5: .*{cause}"):
        read(f"Title\nt,id,x,y\n0,1,0,0\n\n{row}\n2,1,0,0\n")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "header"),
        (table(header="time,id,x,y"), "header that names t, id, x and y"),
        (table().encode("utf-16"), "UTF-8"),
        ("t,id,x,y,X\n", "line 1: two columns are called x"),
        (table([(t, i, 1000 * x, 1000 * y) for t, i, x, y in ROWS]), "millimetres"),
        (table([(1000 * t, i, x, y) for t, i, x, y in ROWS]), "milliseconds"),
        (table([(1000 * (t - START), i, x, y) for t, i, x, y in ROWS]), "milliseconds"),
    ],
    ids=["empty", "no t", "utf-16", "two x", "mm", "Unix ms", "ms"],
)
def test_refusals(read, content, cause):
    with pytest.raises(TroddenError, match=cause):
        read(content)


@pytest.mark.parametrize(("delay", "leap"), [(0, 20), (60, 0)])
def test_a_jump_or_a_long_gap_splits_a_track(read, delay, leap):
    rows = [(t + delay * (t >= 5), "a", t + leap * (t >= 5), 0) for t in range(10)]
    file = read(table(rows))
    assert file.positions()["id"].tolist() == [1] * 5 + [2] * 5
    [(name, history)] = file.histories()
    assert (name, history[:, 1].tolist()) == ("a", [row[2] for row in rows[5:]])


def test_two_rows_for_one_moment_become_their_mean(read):
    [(_, history)] = read(table([(0, 1, 0.5, 0), (1, 1, 1, 0), (0, 1, 0, 0)] * 2)).histories()
    assert history.tolist() == [[0, 0.25, 0], [1, 1, 0]]


def test_hidden_rows_are_not_learnt_and_only_a_blink_is_bridged(read):
    seen = np.array(list("111011100000000111")) == "1"
    rows = [(k / 10, 1, k / 10, 0, int(flag)) for k, flag in enumerate(seen)]
    positions = read(table(rows, header="t,id,x,y,seen")).positions()
    assert positions["t"].tolist() == (np.flatnonzero(seen) / 10).tolist()
    assert positions["id"].tolist() == [1] * 6 + [2] * 3


def test_a_header_alone_is_nobody(read):
    file = read("t,id,x,y\n")
    assert list(file.messages()) == list(file.histories()) == []


def test_hidden_rows_are_no_part_of_a_history(read):
    rows = [(0, "a", 0, 0, 1), (1, "a", 1, 0, 1), (1, "a", 1.5, 0, 0), (2, "a", 2, 2, 0)]
    file = read(table([*rows, (0, "b", 5, 5, 0)], header="t,id,x,y,seen"))
    [(name, history)] = file.histories()
    assert (name, history.tolist()) == ("a", [[0, 0, 0], [1, 1, 0]])
    assert "never seen" in file.notes[0]


WALKS = [(0.4 * k, i, 0.5 * k, 2.0 * i) for i in (1, 2, 3) for k in range(20)]
HELMETS = ",".join(
    f"{body} Centroid_{axis}"
    for body in ("Helmet_1", "Helmet_2", "Helmet_3", "DARKO")
    for axis in "XY"
)
PUBLISHED = {
    "ETH": (
        "".join(
            "".join(f"{value:16.7e}" for value in (15 * t, i, x, 0, y, 1, 0, 0)) + "\r\n"
            for t, i, x, y in WALKS
        ),
        {"columns": ("1", "2", "3", "5"), "t_scale": 1 / 15},
    ),
    "UCY": (
        "".join(f"{25 * t:.1f}\t{i:.1f}\t{x}\t{y}\n" for t, i, x, y in WALKS),
        {"columns": ("1", "2", "3", "4"), "t_scale": 1 / 25},
    ),
    "ATC": (
        "".join(f"{t},{i},{1e3 * x:.0f},{1e3 * y:.0f},1650.2,1200,0,0\n" for t, i, x, y in WALKS),
        {"columns": ("1", "2", "3", "4"), "xy_scale": 0.001},
    ),
    "THÖR-MAGNI": (
        f"FILE_ID,1\nN_BODIES,4\nFrame,Time,{HELMETS}\n"
        + "".join(
            f"{k},{0.4 * k},{500 * k},2e3,{500 * k},4e3,{500 * k},6e3,9,9\n" for k in range(20)
        )
        + "20,8,N/A,N/A,,,nan,nan,9,9\n",
        {"columns": ("Time", "*", "Helmet_* Centroid_X", "Helmet_* Centroid_Y"), "xy_scale": 0.001},
    ),
    "other names": (
        table([(y, x, t, i) for t, i, x, y in WALKS], header="North,East,Time,ag_id"),
        {"columns": ("time", "4", "East", "North")},
    ),
    "numbers under a header": (
        table(WALKS, ";", header="a,b,c,d").replace(".", ","),
        {"columns": ("1", "2", "3", "4")},
    ),
}


@pytest.mark.parametrize("name", PUBLISHED)
def test_data_sets_as_they_are_published(read, name):
    content, options = PUBLISHED[name]
    clean, file = read(table(WALKS)).positions(), read(content, **options)
    np.testing.assert_allclose(file.positions().tolist(), clean.tolist(), atol=1e-6)
    with pytest.raises(TroddenError, match=r"--columns.*--t-scale.*--xy-scale") as raised:
        read(content)
    assert " ".join(content.splitlines()[0].split()) in str(raised.value)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"columns": ("1", "2", "3")}, "four different columns"),
        ({"columns": ("0", "1", "2", "3")}, "number from 1"),
        ({"columns": ("1", "2", "3", "9")}, "has values in columns 1, 2, 3 and 9"),
        ({"columns": ("t", "who", "x", "y")}, "header that names t, who, x and y"),
        ({"columns": ("t", "*", "x", "y")}, r"one \* in X"),
        ({"xy_scale": 0}, "--xy-scale is 0"),
    ],
)
def test_bad_options(read, options, cause):
    with pytest.raises(TroddenError, match=cause):
        read(table(), **options)


def test_a_bad_first_row_is_not_taken_for_a_header(read):
    with pytest.raises(TroddenError, match="line 1: x is 'n/a'"):
        read("0,1,n/a,0\n1,1,1,0\n", columns=("1", "2", "3", "4"))


def moving(speed, period=1.0, noise=0.0, origin=(0, 0), steps=60):
    rng = np.random.default_rng(0)
    return table(
        (period * k, i, *(origin + rng.normal(0, noise, 2) + (speed * period * k, 0)))
        for i in range(4)
        for k in range(steps)
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (moving(5), "frames and pixels"),
        (moving(20, period=0.04), "frames or pixels"),
        (moving(0.05), "frames or pixels"),
        (moving(1.3e-5, origin=(135.4, 34.6)), "longitude"),
    ],
    ids=["pixels a frame", "pixels a second", "metres a frame", "degrees"],
)
def test_a_file_in_which_nobody_walks_at_a_persons_speed_is_refused(read, content, cause):
    with pytest.raises(TroddenError, match=f"person's speed.*{cause}"):
        read(content)


def test_a_pixel_or_two_a_frame_does_not_pass_for_a_walk(read):
    steps = [(k, i, 1.4 * k, 0.3 * k) for i in range(4) for k in range(200)]
    boxes = table((k, i, round(2 * x) / 2, round(2 * y) / 2) for k, i, x, y in steps)
    with pytest.raises(TroddenError, match="frames and pixels"):
        read(boxes)
    assert len(read(boxes, t_scale=1).ids) == len(read(table(steps)).ids) == 4


def test_someone_who_stands_for_long_does_not_hide_wrong_units(read):
    standing = "".join(f"{t},s,{t % 2},9\n" for t in range(1000))
    with pytest.raises(TroddenError, match="pixels"):
        read(moving(25) + standing)


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (moving(0), {}),
        (moving(0, noise=0.05, steps=600), {}),
        (moving(0.3), {}),
        (moving(1.3, period=0.02, noise=0.1, steps=300), {}),
        (moving(5, period=0.4), {}),
        (moving(5), {"t_scale": 1}),
    ],
    ids=["still", "standing", "slow", "noisy", "running", "running at 1 Hz"],
)
def test_unusual_people_are_not_taken_for_wrong_units(read, content, options):
    assert len(read(content, **options).ids) == 4


def test_a_trackers_reports_are_learnt_only_from_those_who_walk(read):
    rows = [(START + k / 4, 1, k / 4, 0, 0.9) for k in range(12)]
    rows += [(START + k / 4, 2, 5, 5, 0.9) for k in range(12)]
    assert set(read(table(rows, header="t,id,x,y,confidence")).positions()["y"]) == {0}
    assert set(read(table(rows, header="t,id,x,y,other")).positions()["y"]) == {0, 5}


def crossing(speed=1.2, y=1.0):
    rng = np.random.default_rng(0)
    return table(
        (START + 9 * i + t, i, speed * t + rng.normal(0, 0.03 * speed), y * (i + 0.1 * speed * t))
        for i in range(5)
        for t in np.arange(0, 12, 0.4)
    )


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (crossing(1.2 / 0.3048), {}, "feet; give --xy-scale 0.3048"),
        (crossing(), {"xy_scale": 0.001}, "--xy-scale 0.001 were too small"),
        (crossing(), {"xy_scale": 0.1}, "--xy-scale 0.1 were too small"),
        (crossing(0.03), {}, "larger units"),
        (crossing(y=0), {}, "y is always 0"),
    ],
    ids=["feet", "metres as millimetres", "metres as decimetres", "shares of a picture", "height"],
)
def test_tracks_that_cannot_be_of_walkers_are_not_learnt(read, content, options, cause):
    with pytest.raises(TroddenError, match=cause):
        list(read(content, **options).messages())


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (crossing(0.35), {}),
        (crossing(2.3), {}),
        (crossing(4), {"xy_scale": 1}),
        (crossing(1.2 / 0.3048), {"xy_scale": 0.3048}),
        (moving(0, noise=0.02, origin=(1, 1)), {"xy_scale": 1}),
    ],
    ids=["slow", "brisk", "runners", "feet", "standing"],
)
def test_tracks_that_may_be_of_people_are_learnt(read, content, options):
    assert list(read(content, **options).messages())


@pytest.mark.parametrize("opening", [TrackFile, open_recording, is_track_file])
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"track": {"f": 10, "p": 1, "x": 0.5, "y": 2.0}}\n' * 3, r"TrajNet\+\+.*jq.*--columns"),
        ('[\n {\n  "t": 0,\n  "id": 1\n }\n]', "is JSON.*make a CSV"),
    ],
    ids=["ndjson", "json"],
)
def test_json_is_named_with_the_way_to_a_csv(tmp_path, opening, content, cause):
    (path := tmp_path / "biwi_hotel.ndjson").write_text(content)
    with pytest.raises(TroddenError, match=cause):
        opening(path)


def test_a_track_file_is_not_taken_for_a_recording(read):
    with pytest.raises(TroddenError, match=r"is a track file.*`trodden view --model FILE`"):
        open_recording(read(table()).path)
