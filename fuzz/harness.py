"""What the fuzzers share. `pip install atheris`, then run one with libFuzzer's flags:

    python fuzz/transcripts.py -max_total_time=60

An input that crashes, hangs or takes too much memory is saved in `.cache/fuzz/`. Name it to run it again.
"""

import os
import sys
from pathlib import Path

import atheris

ROOT = Path(__file__).resolve().parent.parent
WORK = ROOT / ".cache/fuzz" / Path(sys.argv[0]).stem
HOME = WORK / "home"

sys.path.append(str(ROOT / "tests"))  # for its sample files

# Before Soneca is imported, so that nothing can reach the user's own memory or start a process.
HOME.mkdir(parents=True, exist_ok=True)
for name in [name for name in os.environ if name.startswith("SONECA_")]:
    del os.environ[name]
os.environ.update(
    HOME=str(HOME),
    USERPROFILE=str(HOME),
    SONECA_HOME=str(HOME / "soneca"),
    SONECA_CACHE=str(HOME / "cache"),
    SONECA_AUTO="0",
)


def watching(*modules):
    """Soneca's modules that are first imported inside this block, or only these, guide the search."""
    return atheris.instrument_imports(include=list(modules or ["soneca"]), enable_loader_override=False)


def run(target, seeds, words=()):
    """`target(data)` must raise nothing. `words` are bytes worth splicing in."""
    corpus = WORK / "corpus"
    corpus.mkdir(exist_ok=True)
    for number, seed in enumerate(seeds):
        (corpus / f"seed-{number}").write_bytes(seed)
    flags = ["-timeout=20", "-rss_limit_mb=1024", "-print_final_stats=1", f"-artifact_prefix={WORK}{os.sep}"]
    if words:
        escaped = ("".join(f"\\x{byte:02x}" for byte in word) for word in words)
        (WORK / "words").write_text("".join(f'"{word}"\n' for word in escaped))
        flags.append(f"-dict={WORK / 'words'}")
    inputs = [] if any(not argument.startswith("-") for argument in sys.argv[1:]) else [str(corpus)]
    atheris.Setup([sys.argv[0], *flags, *sys.argv[1:], *inputs], target)
    atheris.Fuzz()
