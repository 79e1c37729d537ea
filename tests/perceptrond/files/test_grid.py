"""The compiled splitter and number parser give what the csv module and float give."""

import csv
import math

from hypothesis import given
from hypothesis import strategies as st

from mistakebound.encoding.texts import Texts
from mistakebound.encoding.values import NUMBER
from perceptrond.files import table
from perceptrond.files.grid import grid_of
from tests.support.cli import json_of

NUMBERS = st.from_regex(r"[-+]?[0-9]{0,17}\.?[0-9]{0,9}([eE][-+]?[0-9]{0,2})?", fullmatch=True)


@given(st.lists(st.text(' ,"aé1', max_size=6), min_size=2, max_size=2).map(",".join))
def test_a_line_is_split_as_the_csv_module_splits_it_or_left_to_that(line):
    lines = ['a, "b ""c"", d"'] * 20 + [line]
    raw = list(map(str.encode, lines))
    if grid := grid_of(raw, ",", 2, ["a", "1"]):
        rows = list(csv.reader(lines, skipinitialspace=True, strict=True))
        assert list(grid) == rows == list(map(list, zip(*grid.columns, strict=True)))
        assert rows[-1] != ["a", "1"] and "".join(rows[-1]).strip()
    assert grid_of(raw[:-1], ",", 2, None)


@given(st.lists(NUMBERS | st.sampled_from(["", "1 ", "0x1", "a\nb"]), min_size=1, max_size=3))
def test_numbers_are_rounded_as_float_rounds_them(cells):
    texts = Texts.of(cells)
    assert texts.are_numbers == all(NUMBER.fullmatch(cell) or not cell for cell in cells)
    if texts.are_numbers:
        assert list(map(repr, texts.numbers().tolist())) == [repr(float(cell or math.nan)) for cell in cells]
    distinct, places = texts.distinct
    assert distinct == list(dict.fromkeys(cells)) and [distinct[place] for place in places] == cells


def test_a_long_table_gives_the_same_report_either_way(tmp_path, monkeypatch):
    rows = [
        f'r{i},{i % 97 / 8},{"abc"[i % 3]},"Words, £{i % 5} 免费",{i % 4 or ""},{int(i % 97 > 40)}'
        for i in range(30_000)
    ]
    rows[15_000:15_003] = "id,x,kind,note,n,label", " , ,,,,", 'r,"1,234.5",a,b,1,1'
    (path := tmp_path / "table.csv").write_text("\n".join(["id,x,kind,note,n,label", *rows]))
    grids, flags = [], ("--id", "id", "--text", "note")
    monkeypatch.setattr(table, "grid_of", lambda *given: grids.append(grid_of(*given)) or grids[-1])
    fast = json_of("replay", path, *flags)
    monkeypatch.setattr(table, "grid_of", lambda *given: None)
    assert fast == json_of("replay", path, *flags) and sum(map(bool, grids)) > 2 and not all(grids)
