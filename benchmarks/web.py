"""Each view of the web page beside a search, with 100,000 turns and 5,000 items. Times are CPU time."""

import argparse
import os
import random
import re
import time
from pathlib import Path
from statistics import median

import history
import recall_data
from common import scratch, table
from fastapi.testclient import TestClient

from soneca import Memory, Turn
from soneca.server.app import create_app

TURNS, ITEMS, PACKS, ROUNDS = 100_000, 5000, 500, 15
TOOLS = ("PostgreSQL", "Redis", "Docker", "Python", "React", "Kafka", "pytest", "Terraform")
KINDS = ("fact", "decision", "preference", "procedure", "task")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, help="build the memory in this folder, or use the one there")
    keep = parser.parse_args().keep
    corpora, chance = recall_data.corpora(), random.Random(1)
    questions = [q["text"] for corpus in corpora for q in chance.sample(corpus.questions, 15)]
    with scratch() as empty:
        folder = keep or empty
        os.environ["SONECA_HOME"] = str(folder / "home")
        with recall_data.opened(folder, "large") as memory:
            fill(memory, folder / "large", questions, chance)
            measure(memory, chance.sample(questions, len(questions)))


def fill(memory, project, questions, chance):
    """One sleep over everything, the largest that the diary could have to show, then claims and prompts."""
    sessions = range(TURNS // history.SESSION)
    memory.ingest(history.write(project.parent / "transcripts", sessions))
    if not memory.diary():
        memory.sleep()
    with Memory.open(project, "claude-code") as agent:
        while (missing := ITEMS - memory.status().items) > 0:
            for n in range(missing):
                text = f"{chance.choice(TOOLS)}: {history.texts_of(chance.choice(sessions))[0]}"
                (memory if n % 3 else agent).remember(text, chance.choice(KINDS))
        history.embed(memory)
        for n in range(len(agent.served(PACKS)), PACKS):
            prompt, session = chance.choice(questions), f"live{n // history.SESSION}"
            agent.record(session, [Turn(role="user", text=prompt)])
            agent.context(prompt, session)
    history.embed(memory)


def measure(memory, questions):
    """Through the whole application. Each round starts with a write, so that no cache flatters a view."""
    app = create_app(None)
    with TestClient(app, base_url="http://127.0.0.1") as client:
        base = client.get(app.state.seats.invite(memory)).url.path
        key = re.search(r'name="form_key" value="(\w+)"', client.get(base).text)[1]
        cited = [item for item in memory.items() if item.spans and item.type != "episodic"]
        entity, pages = memory.entities(1)[0].id, memory.night(1).pages
        seconds, sizes = {}, {}
        for n, question in enumerate(questions[: ROUNDS + 1]):
            item = cited[n % len(cited)]
            memory.scratch("benchmark", f"round {n}")
            # A different question each, since the vector of a query is cached.
            other, third = questions[-1 - n], questions[ROUNDS + 1 + n]
            views = {
                "Home": ("", {}),
                "Search": ("search", {"q": other}),
                "Browse": ("search", {}),
                "Browse, page 100": ("search", {"page": 100}),
                "Browse as of a day": ("search", {"as_of": "2021-03-01"}),
                "Item": (f"items/{item.id}", {}),
                "Review": ("review", {}),
                "Entities": ("graph", {}),
                "Graph of the busiest entity": ("graph", {"name": entity}),
                "Graph of an item": ("graph", {"name": item.id}),
                "Sessions": ("sessions", {"page": 1 + n}),
                "Conversation": ("conversation", {"turn": item.spans[0].turn}),
                "Sleep diary": ("sleep", {}),
                "One sleep": ("sleep/1", {"page": 1 + n * pages // (ROUNDS + 1)}),
                "Packs": ("packs", {"page": 1 + n}),
            }
            memory.search(f"warm {n}")  # It takes in the write, which would make the yardstick longer.
            timed(seconds, "search()", memory.search, question)
            answers = {
                name: timed(seconds, name, client.get, base + path, params=query)
                for name, (path, query) in views.items()
            }
            form = {"form_key": key, "prompt": third}
            answers["Trying a prompt"] = timed(
                seconds, "Trying a prompt", client.post, base + "packs", data=form
            )
            for name, answer in answers.items():
                sizes[name] = max(sizes.get(name, 0), len(answer.raise_for_status().content))
    overview = memory.status()
    print(f"{overview.turns:,} turns, {overview.items:,} items\n")
    medians = {name: 1000 * median(times[1:]) for name, times in seconds.items()}  # The first round warms up.
    table(
        ("View", "Median, ms", "Times a search", "Largest page, kB"),
        [
            (name, ms, ms / medians["search()"], sizes.get(name, 0) // 1000 or "")
            for name, ms in medians.items()
        ],
    )


def timed(seconds, name, function, *arguments, **named):
    started = time.process_time()
    result = function(*arguments, **named)
    seconds.setdefault(name, []).append(time.process_time() - started)
    return result


if __name__ == "__main__":
    main()
