"""Writes docs/scoreboard.md and a picture from the stored results. With --play, it first scores baselines."""

import argparse
from pathlib import Path

import buildworld
from buildworld import StoredDataError, Table
from buildworld.conventions import SUITES
from buildworld.core.world import ARCHITECT, BUILDER
from buildworld.evaluation.charts import save_picture
from buildworld.evaluation.scoring.plan import SUITE
from buildworld.evaluation.scoring.profile import profile_figure
from buildworld.evaluation.scoring.result import BASELINES, check_by_replay, read_result, stored_baselines
from buildworld.evaluation.scoring.summary import estimate_of, summary_of

ROOT = Path(__file__).parents[1]
PAGE, ENTRIES = ROOT / "docs/scoreboard.md", ROOT / "results"
PICTURE = ROOT / "docs/pictures/first-contact.png"
ROLES = BUILDER, ARCHITECT
ROLES_OF = {
    "random": ROLES,
    "blind": (BUILDER,),
    "novice": (BUILDER,),
    "prober": (ARCHITECT,),
    "bayes": ROLES,
    "rl2": ROLES,
}
INTRODUCTION = """\
# Scoreboard

Scores of [first contact](first-contact.md) on the test split, with 95% intervals over trials. 1 is as good as
a partner who knows the code. An agent that cannot play a scenario has 0 there.

`python manual/scoreboard.py` writes this page from the baselines' stored results, and from any result file in
`results/`. It plays the partners of those files again, as `buildworld verify` does. That proves the
arithmetic, and not who played. With `--play`, it first scores the baselines again."""


def play(names, jobs):
    for name in names:
        for role in ROLES_OF[name]:
            for suite in SUITES:
                found = buildworld.score(**{role: name}, suite=suite, baselines=False, jobs=jobs)
                print(*found["notes"], found.headline, sep="\n", flush=True)
                found.save(BASELINES / suite / f"{role}-{name}.json", trajectories=False, overwrite=True)


def entries(folder):
    for path in sorted(folder.rglob("*.json")):
        result = read_result(path)
        if departures := result.plan.departures:
            raise StoredDataError(f"the scoreboard takes whole runs, and {path} is: {', '.join(departures)}")
        check_by_replay(result, path)
        yield result


def ranking(summaries):
    worlds = [each["name"] for each in summaries[0]["worlds"]]
    rows = [
        [
            each["agent"],
            each["version"],
            estimate_of(each),
            each["worst_quarter"]["score"],
            *(world["score"] for world in each["worlds"]),
            ", ".join(f"{held:.2f}" for held in each["by_episode"]),
            "; ".join(each["marks"]),
        ]
        for each in summaries
    ]
    return Table(["Agent", "Version", "Overall", "Worst quarter", *worlds, "Held by episode", "Marks"], rows)


def breakdown(summaries, part, title):
    rows = zip(*(each[part] for each in summaries), strict=True)
    return Table(
        [title, "Matched pair's held", *(each["agent"] for each in summaries)],
        [
            [row[0]["name"], f"{row[0]['matched']:.2f}", *(f"{each['score']:.2f}" for each in row)]
            for row in rows
        ],
    )


def page(folder=ENTRIES):
    parts, others = [INTRODUCTION], list(entries(folder))
    for suite in SUITES:
        for role in ROLES:
            own = [each for each in others if (each.plan.suite_name, each.plan.role) == (suite, role)]
            summaries = sorted(
                map(summary_of, stored_baselines(suite, role) + own), key=lambda each: -each["score"]
            )
            tables = (
                ranking(summaries),
                breakdown(summaries, "tags", "Tag"),
                breakdown(summaries, "scenarios", "Scenario"),
            )
            parts += [f"## {role.title()}s on `{suite}`", *(table.formatted("markdown") for table in tables)]
    return "\n\n".join(parts) + "\n"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--play", nargs="*", choices=ROLES_OF, help="these baselines, or with no names all")
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    if options.play is not None:
        play(options.play or ROLES_OF, options.jobs)
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
    builders = list(map(summary_of, stored_baselines(SUITE, BUILDER)))
    save_picture(profile_figure(f"{SUITE}: the baselines as builders", builders), PICTURE)


if __name__ == "__main__":
    main()
