"""Everything that `soneca import` reads. It may refuse a file, but never crash or hang."""

import gzip
import io
import zipfile

import harness

with harness.watching("soneca.capture", "soneca.language.times", "soneca.host"):
    import readers
    import samples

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


def target(data):
    readers.read(data)


def _packed(data):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("conversations.json", data)
        archive.writestr("note.md", NOTE)
    return stream.getvalue()


texts = {name: text.encode() for name, text in samples.TEXTS.items()}
packed = _packed(texts["chatgpt"]), gzip.compress(texts["plain"])
harness.run(target, [*texts.values(), *packed, NOTE, samples.TEXTS["plain"].encode("utf-16")], WORDS)
