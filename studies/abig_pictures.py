"""Draws the charts of docs/abig-studies.md: `python studies/abig_pictures.py FOLDER_OF_RUNS`."""

import sys
from pathlib import Path

from buildworld_baselines.runs import report

PICTURES = {  # each one's runs, and the start of its finding's title
    "vocabulary": ("studies/abig-vocabulary", "Size of"),
    "information": ("studies/abig-information", "Entropies"),
    "online": ("studies/abig-online", "Before and after"),
    "autonomy": ("studies/abig-autonomy", "Scored under"),
    "noise": ("studies/abig-noise", "Scored under"),
}

for name, (runs, title) in PICTURES.items():
    [finding] = [each for each in report(Path(sys.argv[1], runs)).findings if each.title.startswith(title)]
    finding.figure().savefig(f"docs/pictures/abig-{name}.png", dpi=100)
