"""JSON with comments. An edit must change its own place in the value, and nothing else."""

import harness

with harness.watching("soneca.host.jsonc"):
    from soneca.host import jsonc

SEEDS = [
    b'{"a": [1, {"b": "//"},], /* c */ "d": {}} // e',
    b'\xef\xbb\xbf{\r\n\t"a": { // b\r\n\t},\r\n\t"c": [\r\n"d" // e\r\n, 2]\r\n}\r\n',
]


def target(data):
    text = data.decode(errors="replace")
    try:
        value = jsonc.loads(text)
    except (ValueError, RecursionError):
        return
    if not isinstance(value, dict) or "new" in value or "NaN" in text:
        return
    added = jsonc.add(text, (), "new", [1])
    assert jsonc.loads(added) == value | {"new": [1]}
    assert jsonc.loads(jsonc.remove(added, ("new",))) == value
    for key, inner in value.items():
        assert jsonc.loads(jsonc.replace(text, (key,), {"x": 1})) == value | {key: {"x": 1}}
        if isinstance(inner, list):
            assert jsonc.loads(jsonc.add(text, (key,), None, 0)) == value | {key: [*inner, 0]}
            for n in range(len(inner)):
                assert jsonc.loads(jsonc.remove(text, (key, n))) == value | {key: inner[:n] + inner[n + 1 :]}


harness.run(target, SEEDS, [b"/*", b"*/", b"//", b"\r\n", b'"a":', b"[]", b"{}", b"\xe2\x80\xa8"])
