"""The lines of a command's output that say what went wrong."""

import re

_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_FAULT = re.compile(
    r"(?i:error\b|exception\b|\bfatal\b|\bpanic|\berro\b|\bfalh|not found|denied|refused|\bcannot\b|\bcan't\b"
    r"|could not|couldn't|unable to|no such|\bfailed\b|no module|timed out|undefined|not recognized|missing"
    r"|invalid|unexpected|already in use|does not exist|não (?:foi possível|encontrad|existe))"
    r"|\bERR[_!]|\bE(?:CONN|ADDR|NO|ACC|PERM|RESOLVE)[A-Z]*\b"
)
#: What tools print after any failure, and what they print when there was none.
_SAYS_NOTHING = re.compile(
    r"(?i)\b(?:0|no) (?:errors?|failed)|exit(?:ed with)? (?:code|status)|complete log"
    r"|\d+ (?:failed|errors?)\b"
    r"|^\W*(?:at |raise |throw |file \"|warn)|most recent call|above exception|make(?:\[\d+\])?: \*\*\*"
)
_READ = 4000  # Characters at each end of the output.
_LONGEST_LINE = 300
_MOST_LINES = 4  # At each end.


def fault_lines(output: str) -> list[str]:
    ends = output if len(output) <= 2 * _READ else f"{output[:_READ]}\n{output[-_READ:]}"
    lines = (line.strip()[:_LONGEST_LINE] for line in _COLOUR.sub("", ends).splitlines())
    found = list(
        dict.fromkeys(line for line in lines if _FAULT.search(line) and not _SAYS_NOTHING.search(line))
    )
    return list(dict.fromkeys(found[:_MOST_LINES] + found[-_MOST_LINES:]))
