"""What a sleep over ten new sessions costs, on top of 100 sessions and of 1,000."""

import argparse
import os
import statistics
import time

from common import scratch, table
from diary import Diary

from soneca import Memory

_NEW = 10
_ROUNDS = 5


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--daily", action="store_true", help="sleep on the history day by day, so that it decays"
    )
    daily = parser.parse_args().daily
    with scratch() as root:
        subjects = {size: history(root / str(size), size, daily) for size in (100, 1000)}
        spent = {size: [] for size in subjects}
        # In turns, so that a busy machine slows both alike.
        for round_number in range(_ROUNDS):
            for size, (memory, diary, day) in subjects.items():
                diary.work(memory, day + round_number, _NEW)
                started = time.process_time()
                assert len(memory.sleep().sessions) == _NEW
                spent[size].append(time.process_time() - started)
        medians = {size: statistics.median(times) for size, times in spent.items()}
        rows = [
            (size, subjects[size][0].status().items, round(1000 * ms), ms / medians[100])
            for size, ms in medians.items()
        ]
        for memory, _, _ in subjects.values():
            memory.close()
    table(("Sessions before", "Items", "CPU ms, median", "Ratio"), rows)


def history(folder, sessions, daily):
    """A memory with a database of its own, the diary that filled it, and the next day."""
    folder.mkdir()
    os.environ["SONECA_HOME"] = f"{folder}-home"
    memory, diary = Memory.open(folder), Diary()
    for day in range(sessions // _NEW):
        diary.work(memory, day if daily else 0, _NEW)
        if daily:
            memory.sleep()
    memory.sleep()
    return memory, diary, sessions // _NEW if daily else 1


if __name__ == "__main__":
    main()
