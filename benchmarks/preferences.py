"""Whether a preference reaches the model when a later request depends on it, within 1,200 tokens.

Each person's sessions are recorded, indexed and slept on. The pack gets what the brief leaves of the budget.
"""

import argparse
import json
import os
from statistics import mean

from common import data, table
from labelled import behind
from recall_data import add_keep_option, embed, opened, record, workplace

BUDGET = 1200
FORMS = {"explicit": "Said outright", "implicit": "Said in passing"}


def outcomes(file, folder):
    """For each request: kept as an item, in the brief, given, and the tokens of the brief and the pack."""
    person = json.loads(file.read_text(encoding="utf-8"))
    os.environ["SONECA_HOME"] = str(folder / f"home-{file.stem}")  # A profile follows its user everywhere.
    with opened(folder, file.stem) as memory:
        if not memory.sleeps():
            record(memory, person["turns"])
            embed(memory)
            memory.sleep()
            embed(memory)
        held = behind(memory, [item.id for item in memory.items("validated")])
        brief = memory.brief()
        briefed = behind(memory, brief.sources)
        for question in person["questions"]:
            pack = memory.context(question["text"], budget=BUDGET - brief.tokens, known=brief.sources)
            given = briefed | behind(memory, pack.sources)
            found = (not turns.isdisjoint(question["evidence"]) for turns in (held, briefed, given))
            yield *found, brief.tokens, pack.tokens


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_keep_option(parser)
    rows = []
    with workplace(parser.parse_args().keep) as folder:
        for form, name in FORMS.items():
            files = sorted(data("preferences").glob(f"*-{form}-*.json"))
            results = [outcome for file in files for outcome in outcomes(file, folder)]
            *shares, brief, pack = (float(mean(column)) for column in zip(*results, strict=True))
            rows.append([name, len(results), *shares, round(brief), round(pack)])
    table(["", "Requests", "Kept as an item", "In the brief", "Given", "Brief, tokens", "Pack, tokens"], rows)


if __name__ == "__main__":
    main()
