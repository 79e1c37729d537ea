import pytest

from mistakebound.rejection import Reason
from perceptrond.errors import UsageError
from perceptrond.files.arff import MAX_FILLED_WIDTH
from tests.support.cli import invoke, json_of
from tests.support.tables import as_lines, read, write

HEADER = """% A remark
@RELATION 'two words'
@attribute 'floor area' REAL % in metres
@attribute kind { flat, 'town house', "it\\'s" }
@attribute note string
@attribute sold date "dd.MM.yyyy HH:mm"
@attribute label {no,yes}

@DATA
"""
NAMES = ("floor area", "kind", "note", "sold", "label")


@pytest.mark.parametrize(
    ("line", "cells"),
    [
        (
            "5,flat,'a, 5% b\\n','31.01.2024 10:00',yes,",
            ("5", "flat", "a, 5% b\n", "2024-01-31T10:00:00", "yes"),
        ),
        ("? 'town house'\t'?' ? no % why", (None, "town house", "?", None, "no")),
        ('1e3,"it\'s",x,?,no', ("1e3", "it's", "x", None, "no")),
        ("{2 x, 4 yes}", ("0", "flat", "x", None, "yes")),
    ],
)
def test_a_row_is_read_by_its_declared_types(line, cells, tmp_path):
    assert read(write(tmp_path, HEADER + line)) == [(10, dict(zip(NAMES, cells, strict=True)))]


@pytest.mark.parametrize(
    "line",
    [
        "x,flat,a,?,no",
        "1,barn,a,?,no",
        "1,flat,a,2024,no",
        "1,flat",
        "1,flat,'a,?,no",
        "{9 1}",
        "{0 1, 0 2}",
        "{0",
    ],
)
def test_a_row_that_breaks_the_declaration_is_rejected(line, tmp_path):
    records = [record for _, record in read(write(tmp_path, f"{HEADER}{line}\n{{}}\n"))]
    assert records[0] is Reason.BAD_ROW and records[1]["label"] == "no"


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ("@attribute label numeric\n", "no @data line"),
        ("@attribute bag relational\n@data\n", "line 2: the type of 'bag'"),
        ("@attribute a\n@data\n", "needs a name and a type"),
        ("@attribute a date 'G'\n@data\n", "'G' in the date format"),
    ],
)
def test_a_wrong_header_is_refused_by_name(header, message, tmp_path):
    with pytest.raises(UsageError, match=message):
        read(write(tmp_path, "@relation r\n" + header))


def test_declared_codes_are_categories_and_strings_are_text():
    rows = [
        {"shop": n % 3, "note": f"word{n % 5} and more", "class": ["busy", "free"][n % 3 == 1]}
        for n in range(60)
    ]
    arff = (
        "@relation r\n@attribute shop {0,1,2}\n@attribute note string\n@attribute class {busy,free}\n@data\n"
    )
    arff += "".join("{shop},'{note}',{class}\n".format_map(row) for row in rows)
    flags = ("replay", "-", "--label", "class", "--positive", "busy")
    told = json_of(*flags, "--categorical", "shop", "--text", "note", input=as_lines(rows))
    assert json_of(*flags, input=arff) == told != json_of(*flags, input=as_lines(rows))
    assert "declares as --categorical: 'shop'" in invoke(*flags, input=arff).stderr


def test_wide_sparse_rows_stay_sparse(tmp_path):
    words = "".join(f"@attribute w{n} numeric\n" for n in range(MAX_FILLED_WIDTH))
    [(_, record)] = read(write(tmp_path, f"@relation r\n{words}@attribute label {{0,1}}\n@data\n{{7 2}}\n"))
    assert record == {"w7": "2", "label": "0"}
