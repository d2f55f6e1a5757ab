import pytest

from buildworld import SettingError
from buildworld.extend import assignments, parse_toml, plain_value


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("8 x 6", [8, 6]),
        ("0x15", [0, 15]),
        ("place,grasp,", ["place", "grasp"]),
        ("[place, grasp]", ["place", "grasp"]),
        ("'a,b.txt'", "a,b.txt"),
        ("S,.,G\n.,.,.", "S,.,G\n.,.,."),
        ("5,6", (5, 6)),
        ("", ""),
    ],
)
def test_a_setting_is_read_as_it_was_meant(text, value):
    assert assignments([f"name={text}"]) == {"name": value}


@pytest.mark.parametrize("text", ["2#b.pt", "4 # or 5", "..."])
def test_no_part_of_a_text_is_dropped(text):
    assert plain_value(text) == plain_value(repr(text)) == text


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("size =\xa05", "no-break space"),
        ("name = \u201cfirst\u201d", "left double quotation mark"),
        ("loops = 0,5", "'loops = 0,5'"),
    ],
)
def test_an_error_in_toml_shows_its_cause(line, cause):
    with pytest.raises(SettingError, match=f"line 2.*{cause}"):
        parse_toml(f"\ufeffseeds = 2\r\n{line}\r\n")
