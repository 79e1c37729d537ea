"""A row of values is never taken for a header in silence."""

import pytest

from mistakebound.settings import Settings
from tests.support.cli import invoke, json_of
from tests.support.tables import as_table, people, read, write

# Each with the label's column, a cell that a user might take for its name, and the positive label.
HEADLESS = [
    ("7,120,30.5,1\n0,85,21.0,0\n2,101,26.5,0\n", 4, "7", "1"),
    ("3,120,30.5,1\n4,85,21.0,0\n2,101,26.5,0\n", 4, "4", "1"),
    ("52,smith,0,0,no\n33,nurse,80,0,yes\n", 5, "5", "yes"),
    ("ok\tCall me when you land\nbad\tClaim your reward today\nok\tRunning late\n", 1, "ok", "bad"),
    ("2024-01-31;12,5;no\n2024-02-01;7,25;yes\n", 3, "label", "yes"),
]


@pytest.mark.parametrize(("table", "column", "guess", "positive"), HEADLESS)
def test_a_table_with_no_header_names_the_flag_that_reads_it(table, column, guess, positive):
    for label in (column, guess):
        refused = invoke("replay", "-", "--label", label, "--positive", positive, input=table)
        assert refused.exit_code == 2 and "--no-header" in refused.stderr
    report = json_of("replay", "-", "--no-header", "--label", column, "--positive", positive, input=table)
    assert (report["examples"], report["rejected"]) == (table.count("\n"), 0)


def test_no_header_numbers_the_columns_from_one(tmp_path):
    path = write(tmp_path, "a;1,5;1\nshort\nb;2,5;0\n")
    records = read(path, Settings(label="3"), no_header=True)
    assert records[::2] == [(1, {"1": "a", "2": "1.5", "3": "1"}), (3, {"1": "b", "2": "2.5", "3": "0"})]
    assert "contradict" in invoke("replay", path, "--no-header", "--header-line", 1).stderr


@pytest.mark.parametrize("header", ["0,1,2,label", "2019,2020,2021,label", "450.5,451.0,451.5,label"])
def test_numbers_may_be_names(header):
    assert json_of("replay", "-", input=f"{header}\n1,5,3,1\n4,2,6,0\n")["examples"] == 2


@pytest.mark.parametrize("separator", [",", "\t", " "])
@pytest.mark.parametrize("names", [('"1"', '"2"'), ('"17"', '"4"'), ('"Fiat 128"', '"Valiant"')], ids=str)
def test_rs_row_names_are_left_out(separator, names, tmp_path):
    lines = [('"mpg"', '"label"'), (names[0], "32.4", "1"), (names[1], "18.1", "0")]
    path = write(tmp_path, "".join(separator.join(line) + "\n" for line in lines))
    assert read(path) == [(2, {"mpg": "32.4", "label": "1"}), (3, {"mpg": "18.1", "label": "0"})]


def test_an_unquoted_decimal_comma_is_not_a_row_name():
    result = invoke("replay", "-", input="price,label\n12,5,1\n40,25,0\n7,5,1\n")
    assert result.exit_code == 2 and "the row has 3 cells" in result.stderr


@pytest.mark.parametrize("lines", ["1 |f a:0.5 b:2\n-1 |f a:0.1\n", "0 2.5 'tag| red big\n1 | blue\n"])
def test_vowpal_wabbits_format_is_refused_by_name_and_a_table_with_bars_is_not(lines):
    result = invoke("replay", "-", input=lines)
    assert result.exit_code == 2 and "Vowpal Wabbit" in result.stderr
    assert (
        json_of("replay", "-", input=as_table(people(9), delimiter="|").replace("|", " | "))["examples"] == 9
    )
