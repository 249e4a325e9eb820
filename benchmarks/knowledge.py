"""What knowledge gets right, and costs: `./dev bench knowledge [updates] [compiler] [growth]`."""

import random
import statistics
import sys
import time

import knowledge_compiler
import knowledge_updates
from common import CASES, jsonl, scratch, table

from soneca import Memory

SIZES = (500, 2000, 5000)
PROBES = 100


def growth():
    """Real statements, each told apart by a made-up service name, so that common words pile up."""
    statements = [case["first"] for case in jsonl(CASES / "updates.jsonl")]
    chance = random.Random(0)
    rows = []
    with scratch() as project, Memory.open(project) as memory:

        def remember():
            name = "".join(chance.choices("bcdfglmprst", k=4)) + "-service"
            start = time.process_time()
            memory.remember(f"{name}: {chance.choice(statements)}")
            return time.process_time() - start

        for size in SIZES:
            while (count := memory.status().items) < size:
                for _ in range(size - count):
                    remember()
            rows.append((size, 1000 * statistics.median(remember() for _ in range(PROBES))))
    table(("Items", "`remember`, CPU ms", "Ratio"), [(size, took, took / rows[0][1]) for size, took in rows])


if __name__ == "__main__":
    parts = {"updates": knowledge_updates.run, "compiler": knowledge_compiler.run, "growth": growth}
    for part in sys.argv[1:] or parts:
        parts[part]()
