"""Two servers behind a balancer, 200 tenants and 32 clients: speed, then a killed server and a restart."""

import asyncio
import os
import random
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path
from statistics import median, quantiles

import recall_data
from common import table

from soneca import Memory, SonecaError, Turn

TURNS, CLIENTS = 100, 32
PAUSE = 2.0  # A client's mean seconds between calls, when they are paced.
CALLS = 300  # Before, between and after the two faults.


class Process:
    def __init__(self, database):
        command = [sys.executable, "-m", "soneca", "serve", "--host", "127.0.0.1"]
        variables = os.environ | {"SONECA_DATABASE_URL": database}
        with _log().open("a") as log:
            self._process = subprocess.Popen(
                command, env=variables, text=True, stdout=subprocess.PIPE, stderr=log
            )

    def __enter__(self):
        self.url = self._process.stdout.readline().split()[-1]
        return self

    def __exit__(self, *_):
        self.kill()

    def kill(self):
        self._process.kill()
        self._process.wait()
        self._process.stdout.close()


def _log():
    return Path(os.environ["HOME"], "servers.log")


@contextmanager
def balancer(servers):
    """Each connection goes to the next server that takes it. Yields its own URL."""
    ports, turn = [int(server.url.rpartition(":")[2]) for server in servers], count()

    async def pour(reader, writer):
        with suppress(OSError):
            while data := await reader.read(1 << 16):
                writer.write(data)
        writer.close()

    async def serve(reader, writer):
        first = next(turn)
        for step in range(len(ports)):
            with suppress(OSError):
                back, forth = await asyncio.open_connection("127.0.0.1", ports[(first + step) % len(ports)])
                await asyncio.gather(pour(reader, forth), pour(back, writer))
                break
        writer.close()

    loop = asyncio.new_event_loop()
    listener = loop.run_until_complete(asyncio.start_server(serve, "127.0.0.1", 0))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    try:
        yield f"http://127.0.0.1:{listener.sockets[0].getsockname()[1]}"
    finally:
        loop.call_soon_threadsafe(listener.close)


class Crowd:
    """Clients that search (60%), ask for context, record and remember, each time as any tenant."""

    def __init__(self, tenants, questions):
        self.tenants, self._questions = tenants, questions
        self.calls, self.errors, self.acknowledged = [], Counter(), []
        self._numbers = count()

    @contextmanager
    def busy(self, pause):
        done = threading.Event()
        clients = [threading.Thread(target=self._client, args=(done, pause)) for _ in range(CLIENTS)]
        for client in clients:
            client.start()
        try:
            yield
        finally:
            done.set()
            for client in clients:
                client.join()

    def lost_and_doubled(self):
        stored = Counter()
        for number in {number for number, _ in self.acknowledged}:
            memory = self.tenants[number]
            stored.update(
                (number, each.text) for each in (*memory.turns("live"), *memory.items(kind="milestone"))
            )
        return sum(not stored[each] for each in self.acknowledged), sum(n > 1 for n in stored.values())

    def unfindable(self):
        """A server's cache could miss what the database has."""
        return sum(
            text not in [hit.text for hit in self.tenants[number].search(text.split()[1])]
            for number, text in self.acknowledged
        )

    def _client(self, done, pause):
        chance = random.Random(next(self._numbers))
        while not done.wait(chance.uniform(0, 2 * pause)):
            number, draw = chance.randrange(1, len(self.tenants)), chance.random()
            memory, question = self.tenants[number], chance.choice(self._questions)
            text = f"Parcel p{next(self._numbers)}x left the depot"
            try:
                if draw < 0.6:
                    memory.search(question)
                elif draw < 0.7:
                    memory.context(question)
                elif draw < 0.9:
                    memory.record("live", [Turn(role="user", text=text)])
                else:
                    memory.remember(text, "milestone")
                self.acknowledged += [(number, text)] if draw >= 0.7 else []
                self.calls.append(draw)
            except SonecaError as error:
                self.errors[str(error)] += 1


def run(postgres, corpora, parts, using, tenants):
    home = Path(os.environ["SONECA_HOME"])
    home.mkdir(exist_ok=True)
    # The query's embedding would cost the same on both sides, and so flatter the ratio.
    (home / "config.toml").write_text('[search]\nembedder = "none"\n[server]\nburst = 100000\n')
    questions = [question["text"] for question in corpora[0].questions]
    with ExitStack() as stack:
        shared, own = (stack.enter_context(postgres.database()) for _ in range(2))
        servers = [stack.enter_context(Process(url)) for url in (shared, shared, own)]
        with using(own):
            (alone_token,) = _fill(corpora, 1)
        with using(shared):
            tokens = _fill(corpora, tenants)
        url = stack.enter_context(balancer(servers[:2]))
        crowd = Crowd([stack.enter_context(Memory.connect(url, t, patience=60)) for t in tokens], questions)
        if "tenants" in parts:
            alone = Memory.connect(stack.enter_context(balancer(servers[2:])), alone_token)
            _speed(stack.enter_context(alone), crowd, questions)
        if "faults" in parts:
            _faults(crowd, servers[0], postgres)


def _fill(corpora, tenants):
    """The first tenant, which is the one timed, has a whole conversation."""
    tokens, chance = [], random.Random(1)
    with Memory.hosted("tenant0", create=True):  # It keeps the database open.
        for number in range(tenants):
            turns = corpora[number % len(corpora)].turns
            start = chance.randrange(len(turns) - TURNS)
            with Memory.hosted(f"tenant{number}", create=True) as memory:
                recall_data.record(memory, turns[start : start + TURNS] if number else turns)
                tokens.append(memory.create_token("bench")[0])
    return tokens


def _searches(memory, questions, pause=0.0):
    for question in questions:
        time.sleep(pause)
        started = time.perf_counter()
        memory.search(question)
        yield 1000 * (time.perf_counter() - started)


def _speed(alone, crowd, questions):
    among, rows, some = crowd.tenants[0], [], questions[:60]
    for memory in (alone, among):
        list(_searches(memory, questions))
    for memory in crowd.tenants:
        memory.search(questions[0])

    def row(case, base, times, rate):
        rows.append(
            (
                case,
                rate,
                median(base),
                median(times),
                median(times) / median(base),
                quantiles(times, n=20)[-1],
            )
        )

    # In turns, so that whatever else the machine does weighs on both.
    row(
        "no other client",
        *zip(*zip(_searches(alone, questions), _searches(among, questions), strict=True), strict=True),
        0,
    )
    for case, pause in (
        (f"{CLIENTS} clients, a call every {PAUSE:.0f} s each", PAUSE),
        (f"{CLIENTS} clients, no pause", 0),
    ):
        base, times, calls, seconds = [], [], len(crowd.calls), 0
        for part in (some[:20], some[20:40], some[40:]):
            base += _searches(alone, part, 0.05)
            started = time.monotonic()
            with crowd.busy(pause):
                time.sleep(1)
                times += _searches(among, part, 0.05)
            seconds += time.monotonic() - started
        row(case, base, times, round((len(crowd.calls) - calls) / seconds))
    table(
        (
            f"Among {len(crowd.tenants)} tenants, with",
            "Their calls a second",
            "Alone, median ms",
            "Median ms",
            "Ratio",
            "p95 ms",
        ),
        rows,
    )
    print(f"Errors: {crowd.errors.total()}\n")


def _faults(crowd, server, postgres):
    calls = len(crowd.calls)

    def let_them_work():
        enough = len(crowd.calls) + crowd.errors.total() + CALLS
        while len(crowd.calls) + crowd.errors.total() < enough:
            time.sleep(0.05)

    with crowd.busy(0):
        let_them_work()
        postgres.stop()
        postgres.start()
        let_them_work()
        server.kill()
        let_them_work()
    figures = (
        len(crowd.calls) - calls,
        crowd.errors.total(),
        len(crowd.acknowledged),
        *crowd.lost_and_doubled(),
    )
    print("PostgreSQL is stopped as by a crash and started again, then one server is killed.\n")
    table(
        ("Calls", "Errors", "Writes acknowledged", "Lost", "Stored twice", "Not found by search"),
        [(*figures, crowd.unfindable())],
    )
    for error, times in crowd.errors.most_common(5):
        print(times, error)
    for fault in _log().read_text().split(" ERROR ")[1:4]:
        print(fault.partition(" INFO ")[0])
