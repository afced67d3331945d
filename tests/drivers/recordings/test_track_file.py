import gzip
import random
from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pytest

from trodden.drivers.recordings.track_file import TrackFile, is_track_file
from trodden.runtime.errors import TroddenError

START = 1_700_000_000
ROWS = [(START + k / 4, i, k / 4 - i, 1.5 * i) for i in (1, 2, 10) for k in range(8)]


def table(rows=ROWS, separator=",", header="t,id,x,y"):
    return "".join(separator.join(map(str, row)) + "\n" for row in [header.split(","), *rows])


def dated(zone):
    return table([(datetime.fromtimestamp(t, zone).isoformat(), *rest) for t, *rest in ROWS])


@pytest.fixture
def read(tmp_path):
    def read(content, *zone):
        path = tmp_path / "tracks.txt"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return TrackFile(path, *zone)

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


def test_rows_come_in_time_order_after_a_survey(read):
    survey, positions = read(table()).messages()
    assert (survey.start, survey.end) == (START, START + 1.75)
    assert survey.cells[[0, -1]].tolist() == [-10 + 1j, 15j]
    assert positions.rows["t"].tolist() == sorted(row[0] for row in ROWS)
    assert positions.rows["last"].tolist() == [False] * 21 + [True] * 3


def test_dates_with_no_zone_are_in_the_given_one(read):
    tokyo = timezone(timedelta(hours=9))
    assert read(dated(tokyo).replace("+09:00", ""), tokyo).positions()["t"][0] == START


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("1,2,3,5,4,5", "6 values under 4 headings"),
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
