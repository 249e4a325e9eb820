"""Everything that `soneca import` reads. It may refuse a file, but never crash, hang or store a turn twice.

Half of the mutations change bytes. The others swap a JSON value for an odd one, which gets past the parser.
With `--store` each input goes into a real memory, which is then read back: slower, but deeper.
"""

import gzip
import io
import json
import random
import sys
import zipfile
from collections import Counter
from itertools import count
from tempfile import mkdtemp

import atheris
import harness

sys.path.insert(0, str(harness.WORK.parents[2] / "tests"))

with harness.watching("soneca.capture", "soneca.language.times", "soneca.host.files", "soneca.host.jsonc"):
    import samples

    from soneca import Memory, SonecaError
    from soneca.capture import importing
    from soneca.store import gate
    from soneca.store.cursors import Cursor

FILE = harness.WORK / "input"
ODD = [
    *(None, True, 0, -1, 1.5, 1e308, 2**63, 10**30, [], {}, [None], [[]], [{}], {"type": []}, {"text": 1}),
    *("", " ", "\0", "\ud83d", "\u2028", "x" * 5000, "user", "text", "t1", "²", "../..", "02/03/2026"),
    *("0001-01-01T00:00:00+23:00", "9999-12-31T23:59:59-23:00", "1900-01-01T00:00:00Z", "2026-03-02"),
]
WORDS = [
    b"\xef\xbb\xbf",
    b"\xff\xfe",
    b"\r\n",
    b"\\ud83d",
    b"NaN",
    b"/*",
    b"*/",
    b"//",
    b"```",
    b"---\n",
    b"<!--",
]
NOTE = b"---\nname: a\ndescription: b\ndate: 25/03/2026 10:00\ntype: user\n---\nUse it.\n\n| a |\n|-|\n"
_users = count()


class Discarding:
    def cursor(self, file):
        return Cursor()

    def roots(self):
        return []

    def keep(self, source, batch, is_export):
        for payload in () if is_export else batch:
            if not isinstance(payload, importing.Claim):
                gate.admit(payload)
        return Counter()


def read(data):
    FILE.write_bytes(data)
    try:
        importing.read_into(Discarding(), [FILE], None)
    except SonecaError as error:
        assert error.cause


def store(data):
    FILE.write_bytes(data)
    with Memory.open(PROJECT, user=f"{PROJECT[-8:]}-{next(_users)}") as memory:
        try:
            memory.ingest(FILE)
            FILE.write_bytes(
                b"\n" + data if data.startswith(b"{") else data
            )  # So that it is read from its start.
            assert memory.ingest(FILE).turns == 0
        except SonecaError as error:
            assert error.cause
        for session in memory.sessions():
            memory.turns(session.id)
        for item in memory.items():
            memory.get(item.id)
        memory.brief()
        list(memory.export())


def mutate(data, largest, seed):
    chance = random.Random(seed)
    try:
        records = [json.loads(line) for line in data.splitlines()] if chance.random() < SWAPS else []
    except (ValueError, RecursionError):
        records = []
    if not records:
        return atheris.Mutate(data, largest)
    places = list(_places(records))
    for holder, key in chance.choices(places, k=chance.randint(1, 3)):
        other, other_key = chance.choice(places)
        holder[key] = json.loads(
            json.dumps(chance.choice(ODD) if chance.random() < 0.8 else other[other_key])
        )
    return "".join(json.dumps(record) + "\n" for record in records).encode()[:largest]


def _places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from _places(value[key])


def _export():
    with Memory.open(PROJECT, user=PROJECT[-8:]) as memory:
        FILE.write_text(samples.TEXTS["claude-code"], encoding="utf-8")
        memory.ingest(FILE)
        memory.remember("Deploy on Tuesdays", supersedes=memory.remember("Deploy on Fridays").id)
        return "".join(line + "\n" for line in memory.export()).encode()


def _packed(data):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("conversations.json", data)
        archive.writestr("note.md", NOTE)
    return stream.getvalue()


PROJECT = mkdtemp(prefix="soneca-fuzz-")  # Not under this checkout, or it would be taken for the project.
STORES = "--store" in sys.argv
SWAPS = 0.9 if STORES else 0.5
texts = [text.encode() for text in (*samples.TEXTS.values(), samples.lines([samples.OPENCODE]))]
seeds = [
    *texts,
    NOTE,
    _export(),
    _packed(texts[4]),
    gzip.compress(texts[0]),
    texts[6].decode().encode("utf-16"),
]
harness.run(store if STORES else read, seeds, WORDS, mutate)
