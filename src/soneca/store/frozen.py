"""The compressed form of a payload, told from JSON by its first byte."""

import zlib

_MARK = b"\x01"
_RAW_DEFLATE = -15
# Most payloads are too short to compress alone. Stored ones need these very bytes: never change them.
_DICTIONARY = (
    b'{"type":"item_changed","before":{"uses":0,"last_used_at":null},"after":{"archived":true},"reason":"'
    b'{"type":"item_added","item":{"id":"","kind":"decision","text":"","status":"validated","author":"user",'
    b'"origin":"typed","authority":"person","recorded_at":"","valid_from":"","valid_until":null,'
    b'"expires_at":null,"scope":"project","salience":0.7,"version":1,"pinned":false,"archived":false,'
    b'"sensitive":false,"uses":0,"last_used_at":null,"session":null,"branch":null,"commit":null,'
    b'"forked_at":null,"replaced_on_branch":[],"files":[],"keys":[],"details":{},"spans":[{"turn":"",'
    b'"start":0,"end":1}],"sources":[],"conflicts":[],"superseded_by":null,"unmerged":false,"neighbours":[]}}'
    b'{"type":"linked","links":[{"source":"","edge":"DERIVED_FROM","target":"claim:"},{"source":"",'
    b'"edge":"APPLIES_TO","target":"scope:project"},"edge":"SUPPORTED_BY","target":"span:","edge":"ASSERTS",'
    b'"edge":"MENTIONS","target":"entity:"}],"nodes":[{"id":"","type":"Entity","label":"","details":{"aliases":'
    b" que n\xc3\xa3o para uma com the and that with this for you is to of in now should file test "
    b'{"type":"tool_result","call":"","ok":true}{"type":"tool_call","key":"","tool":"Bash","command":"",'
    b'"read":[""],"changed":[""],{"type":"message","key":"","id":"","session":"","role":"assistant","text":"'
    b'","at":"2026-01-01T00:00:00Z","origin":"agent","agent":"claude-code","branch":"main"}'
)


def pack(payload: bytes) -> bytes:
    if payload.startswith(_MARK):
        return payload
    compressor = zlib.compressobj(9, wbits=_RAW_DEFLATE, zdict=_DICTIONARY)
    return _MARK + compressor.compress(payload) + compressor.flush()


def unpack(payload: bytes) -> bytes:
    if not payload.startswith(_MARK):
        return payload
    return zlib.decompressobj(_RAW_DEFLATE, zdict=_DICTIONARY).decompress(payload[1:])
