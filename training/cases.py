"""Reads the training text, and the labels on real sessions, into examples."""

import random
import re
import sys
import tarfile
from datetime import UTC, datetime
from pathlib import Path

FOLDER = Path(__file__).parent
sys.path.append(str(FOLDER.parent / "benchmarks"))

from common import data, jsonl, scratch  # noqa: E402
from msgspec.structs import replace  # noqa: E402

from soneca import Memory  # noqa: E402
from soneca.capture.messages import build_message  # noqa: E402
from soneca.judges.drafting import prose  # noqa: E402
from soneca.judges.exchanges import Exchange, Label, exchanges_in  # noqa: E402
from soneca.model.turn import Origin, Role  # noqa: E402

RELATIONS = "SIR"  # In the order of the base model's entailment, neutral and contradiction.
_MARK = re.compile(r"\[\[([a-z-]+)\|(.*?)\]\](?!\])", re.S)
_STAND_ALONE = {Label.ME, Label.HEALTH, Label.OTHER, Label.FACT, Label.LIKE, Label.RULE, Label.DECISION}
_BARE = ("bare-life", "bare-work", "alone", "complaints-and-pronouns", "plain-orders")
_STRANGERS = 1.5  # Lines of other groups set against each statement, as most stored items are unrelated.


def files(kind, *, held_out):
    """Whole writers are held out."""
    found = sorted((FOLDER / kind).iterdir())
    return [file for file in found if file.name.startswith("held-out") == held_out]


def written_exchanges(file):
    """Each exchange, with the marks of its conversation's turns by key."""
    for number, conversation in enumerate(re.split(r"(?m)^# (?:pt|en).*$", file.read_text("utf-8"))[1:]):
        messages, marks = [], {}
        for place, (who, line) in enumerate(re.findall(r"(?m)^([UA]): ?(\S.*)$", conversation)):
            key = f"{file.stem}/{number}/{place}"
            text, marks[key] = _unmarked(line.replace("\\n", "\n"))
            role = Role.USER if who == "U" else Role.ASSISTANT
            fields = {"session": file.stem, "at": datetime.now(UTC), "origin": Origin.TYPED, "agent": "user"}
            messages.append(build_message(role=role, text=text, key=key, id=key, **fields))
        yield from ((exchange, marks) for exchange in exchanges_in(messages))


def alone(examples):
    """A third of the marked statements, each as a whole turn. Else the model expects a request beside one."""
    chance = random.Random(0)
    for (_, _, turn), marks in examples:
        labelled = marks[turn.key] if turn else []
        for label, start, end in labelled:
            if label in _STAND_ALONE and end - start < len(turn.text) - 10 and chance.random() < 1 / 3:
                text = turn.text[start:end]
                text = prose([text]) if chance.random() < 0.6 else text
                yield (
                    Exchange(None, None, replace(turn, text=text, pasted=())),
                    {turn.key: [(label, 0, len(text))]},
                )


def reframed(framed, statements):
    """Each opening that hands over a text, before other statements. So the opening alone decides."""
    chance = random.Random(0)
    for (_, _, turn), marks in framed:
        opening = turn.text.rpartition("\n\n")[0]
        is_meant = bool(marks[turn.key])
        if opening and all(start > len(opening) for _, start, _ in marks[turn.key]):
            for (_, _, said), its in chance.sample(statements, 1 if is_meant else 3):
                text = f"{opening}\n\n{said.text}"
                kept = [(its[said.key][0][0], len(opening) + 2, len(text))] * is_meant
                yield Exchange(None, None, replace(turn, text=text, pasted=())), {turn.key: kept}
            yield Exchange(None, None, turn), marks


def in_mid_conversation(openings, others):
    """Opening turns, each after an unrelated exchange. Else statements are found only at the start."""
    chance = random.Random(0)
    before = [
        (each, marks)
        for each, marks in others
        if each.earlier and each.answer and len(each.answer.text) < 110
    ]
    before = [
        (each, marks) for each, marks in before if len(each.earlier.text) < 90 and not marks[each.answer.key]
    ]
    for (_, answer, turn), marks in openings:
        if answer is None and chance.random() < 0.6:
            (earlier, answer, _), _ = chance.choice(before)
            yield Exchange(earlier, answer, turn), {turn.key: marks[turn.key]}


def _unmarked(line):
    text, marks, position = "", [], 0
    for mark in _MARK.finditer(line):
        text += line[position : mark.start()]
        marks.append((Label(mark[1]), len(text), len(text) + len(mark[2])))
        text, position = text + mark[2], mark.end()
    return text + line[position:], marks


def real_exchanges(file):
    """The labels name turns of the benchmark data's history, whose text is not in the repository."""
    by_id = {line["turn"]: [(Label(name), *span) for name, *span in line["marks"]] for line in jsonl(file)}
    with scratch() as project, Memory.open(project) as memory:
        with tarfile.open(data("history/sessions.tar.xz")) as archive:
            archive.extractall(project.parent, filter="data")
        memory.ingest(project.parent / file.stem[:4])
        sessions = [memory.turns(session.id) for session in memory.sessions(limit=1000)]
    marks = {turn.key: by_id[turn.id] for turns in sessions for turn in turns if turn.id in by_id}
    for exchange in (exchange for turns in sessions for exchange in exchanges_in(turns)):
        if all(turn.key in marks for turn in exchange[1:] if turn):
            yield exchange, marks


def exchanges(*, held_out):
    """By the name of their file."""
    written = {file.stem: list(written_exchanges(file)) for file in files("conversations", held_out=held_out)}
    if not held_out:
        written["alone"] = list(alone(example for some in written.values() for example in some))
        written["reframed"] = list(reframed(written["framed-statements"], written["alone"]))
        bare = [each for name in _BARE for each in written[name]]
        written["mid-conversation"] = list(
            in_mid_conversation(bare, (e for some in written.values() for e in some))
        )
    return written | {file.stem: list(real_exchanges(file)) for file in files("labels", held_out=held_out)}


def groups_in(file):
    """Each earlier statement, with the mark and the text of the lines under it."""
    for group in re.split(r"(?m)^= ", file.read_text("utf-8"))[1:]:
        yield group.partition("\n")[0].strip(), re.findall(r"(?m)^([RSIT]) (.+)$", group)


def pairs_in(file):
    """Earlier, later, and the mark of their relation."""
    groups, chance = list(groups_in(file)), random.Random(0)
    pairs = [(old, new, mark) for old, lines in groups for mark, new in lines if mark in RELATIONS]
    said = [(old, new) for old, new, _ in pairs]
    for _ in range(int(_STRANGERS * len(groups)) if said and file.stem != "neighbours" else 0):
        (one, _), (other, new) = chance.sample(said, 2)
        if one != other:
            pairs.append((one, new, "I"))
    return [
        (new, old, mark) if mark == "S" and chance.random() < 0.4 else (old, new, mark)
        for old, new, mark in pairs
    ]


def pairs(*, held_out):
    return {file.stem: pairs_in(file) for file in files("pairs", held_out=held_out)}
