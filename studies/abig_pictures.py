"""Draws ABIG's charts in the docs: `python studies/abig_pictures.py FOLDER_OF_RUNS [NAME ...]`."""

import sys
from pathlib import Path

from matplotlib.text import Text

from buildworld_baselines.runs import report

PICTURES = {  # each one's runs, and the start of its finding's title
    "curves": ("baselines/abig", None),
    "vocabulary": ("studies/abig-vocabulary", "Size of"),
    "information": ("studies/abig-information", "Entropies"),
    "online": ("studies/abig-online", "Before and after"),
    "autonomy": ("studies/abig-autonomy", "Scored under"),
    "noise": ("studies/abig-noise", "Scored under"),
}
LABELS = {  # a report names groups by their settings, which a reader of the docs has not met
    "control=none, habit_epochs=6": "with a habit",
    "control=none, habit_epochs=0": "no habit",
    "control=no-intent, habit_epochs=6": "habit from random messages",
    "control=none": "guided",
    "control=no-intent": "random messages",
    "control=untrained": "untrained builder",
    "control=frozen": "learning stopped",
    "oracle + blind": "blind builder",
    "withdrawn": "share of messages dropped",
}

for name in sys.argv[2:] or PICTURES:
    runs, title = PICTURES[name]
    result = report(Path(sys.argv[1], runs))
    if title is None:
        figure = result.figure("success")
    else:
        [figure] = [each.figure() for each in result.findings if each.title.startswith(title)]
    for text in figure.findobj(Text):
        for setting, label in LABELS.items():
            text.set_text(text.get_text().replace(setting, label))
    figure.savefig(f"docs/pictures/abig-{name}.png", dpi=100)
