import csv

import pytest

from buildworld import Estimate, Table

TABLE = Table(
    ["name", "lead"],
    [["<script>", Estimate(-0.5, -0.75, 0.25)], ["=1+1", None], ["a_b&c", 2], ["[x](y)|\\input{z}\n", 0.5]],
    ["<b>100%\n\\end"],
)


@pytest.mark.parametrize(
    ("form", "escaped"),
    [
        ("html", ["<td>&lt;script&gt;</td>", "a_b&amp;c", "<p>&lt;b&gt;"]),
        (
            "latex",
            [
                r"\textless{}script\textgreater{}",
                r"a\_b\&c",
                r"{[}x{]}(y)\textbar{}\textbackslash{}input\{z\}",
            ],
        ),
        ("markdown", ["&lt;script&gt;", r"a\_b&amp;c", r"\[x\](y)\|\\input{z}"]),
        ("table", ["<script>", "-0.500 [-0.750, 0.250]"]),
    ],
)
def test_names_stay_text(form, escaped):
    text = TABLE.formatted(form)
    assert [part for part in escaped if part not in text] == []
    assert "\n\\end\n" not in text + "\n"


def test_latex_spells_out_the_signs_that_tables_hold():
    text = Table(["a − b"], [["3 ±1, 5 × 6 · ≤ ≥ 2 µs 90° a–b…"]], ["a − b"]).formatted("latex")
    assert r"3 $\pm$1, 5 $\times$ 6" in text
    assert text.isascii()


def test_csv_defuses_formulas_and_keeps_numbers():
    assert list(csv.reader(TABLE.formatted("csv").splitlines()))[:3] == [
        ["name", "lead", "lead low", "lead high"],
        ["<script>", "-0.5", "-0.75", "0.25"],
        ["'=1+1", "", "", ""],
    ]
