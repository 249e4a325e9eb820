"""Search beside mem0 and MemPalace on LoCoMo, and on 100,000 turns. All times are CPU time."""

import json
import os
import random
import re
import shutil
import subprocess
import sys
import time
import venv
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import mean, median

import recall_data
from common import ROOT, scratch, table

from soneca import Turn
from soneca.language.terms import STOP_WORDS

PEERS = {"mem0": ("mem0ai==2.2.1", "fastembed"), "mempalace": ("mempalace==3.11.0", "tokenizers<1")}
PEER_MODEL = "Xenova/all-MiniLM-L6-v2"
PEER_MODEL_FILES = (
    "config.json onnx/model.onnx special_tokens_map.json tokenizer_config.json tokenizer.json vocab.txt"
)
INSTALLS = Path(os.environ.get("SONECA_BENCH_PEERS") or ROOT / ".cache/peers")
QUIET_AND_ON_ONE_THREAD = {
    "MEM0_TELEMETRY": "False",
    "ANONYMIZED_TELEMETRY": "False",
    "ORT_DISABLE_TELEMETRY": "1",
    "HF_HUB_OFFLINE": "1",
    "OMP_NUM_THREADS": "1",
    "MEMPALACE_EMBEDDING_THREADS": "1",
}
TURNS, SESSION, STAGES = 100_000, 50, 5


def beside_peers(chats):
    pythons = dict.fromkeys(("soneca", "soneca, a session to a call"), sys.executable)
    pythons |= {name: _installed(name) for name in PEERS}
    model = _peer_model()
    results = {name: [] for name in pythons}
    corpora = [corpus for corpus in recall_data.corpora() if corpus.family == "locomo"][:chats]
    for corpus in corpora:  # In turn, so that a busy minute falls on all alike.
        for name, python in pythons.items():
            with scratch() as folder:
                results[name].append(_run(python, name, corpus.turns, corpus.questions, folder, model))
    questions = [question for corpus in corpora for question in corpus.questions]
    rows = []
    for name, runs in results.items():
        found = [ids for run in runs for ids in run["found"]]
        shares = [
            mean(
                recall_data.share_found(q, ids[asked][:depth])
                for q, ids in zip(questions, found, strict=True)
            )
            for depth, asked in ((5, "10"), (10, "10"), (20, "20"))
        ]
        milliseconds = median(seconds for run in runs for seconds in run["seconds"]) * 1000
        rate, megabytes = mean(run["rate"] for run in runs), max(run["megabytes"] for run in runs)
        rows.append((name, *shares, f"{milliseconds:.1f}", round(rate), round(megabytes)))
    table(("LoCoMo", "Recall@5", "Recall@10", "Recall@20", "Search, ms", "Turns a second", "Peak MB"), rows)


def at_scale(folder):
    corpora, chance = recall_data.corpora(), random.Random(1)
    turns = _many_turns(corpora, chance)
    rows = []
    with recall_data.opened(folder, "large") as memory:
        for stage in range(STAGES):
            first, last = stage * TURNS // STAGES, (stage + 1) * TURNS // STAGES
            started = time.process_time()
            added = sum(memory.record(f"s{n}", turns[n : n + SESSION]) for n in range(first, last, SESSION))
            written = time.process_time()
            recall_data.embed(memory)
            if added:  # Not when the folder was kept from an earlier run.
                rows.append(
                    (last, round(added / (written - started)), round(added / (time.process_time() - written)))
                )
    table(("Turns so far", "Recorded a second", "Embedded a second"), rows)

    questions = [q for corpus in corpora for q in chance.sample(corpus.questions, 15)]
    # In a process of its own, so that its peak memory is that of searching.
    run = _run(sys.executable, "soneca", [], questions, folder / "large", folder)
    (folder / "plain.db").unlink(missing_ok=True)
    plain = recall_data.PlainBm25(((t.id, t.speaker, t.text) for t in turns), folder / "plain.db")
    seconds = []
    for question in questions:
        started = time.process_time()
        plain.search(question["text"], 10)
        seconds.append(time.process_time() - started)
    table(
        (f"{TURNS:,} turns", "Soneca, ms", "One FTS5 BM25 query, ms", "Ratio"),
        [
            (name, of(run["seconds"]) * 1000, of(seconds) * 1000, of(run["seconds"]) / of(seconds))
            for name, of in (("median", median), ("mean", mean))
        ],
    )
    print(
        f"Peak memory {run['megabytes']:.0f} MB. The first search of a process took {run['first']:.1f} s.\n"
    )


def _many_turns(corpora, chance):
    """Each is two sentences of the real corpora, drawn at random, so that none is embedded for free."""
    texts = (turn["text"] for corpus in corpora for turn in corpus.turns)
    sentences = sorted(
        {s for text in texts for s in re.split(r"(?<=[.!?])\s+|\n+", text) if 30 < len(s) < 130}
    )
    start = datetime(2024, 1, 1, tzinfo=UTC)
    return [
        Turn(
            id=str(n),
            role=("user", "assistant")[n % 2],
            text=" ".join(chance.sample(sentences, 2)),
            at=start + timedelta(minutes=5 * n),
        )
        for n in range(TURNS)
    ]


def _run(python, name, turns, questions, folder, model):
    corpus = folder / "corpus.json"
    corpus.write_text(json.dumps({"turns": turns, "questions": questions}), encoding="utf-8")
    kept = {
        key: value
        for key, value in os.environ.items()
        if key in ("HOME", "PATH") or key.startswith("SONECA_")
    }
    command = [python, Path(__file__).with_name("recall_peer.py"), name, corpus, model]
    done = subprocess.run(
        command, cwd=folder, env=kept | QUIET_AND_ON_ONE_THREAD, capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(f"{name} failed:\n{done.stderr[-2000:]}")
    return json.loads(done.stdout.splitlines()[-1])


def _installed(name):
    python = INSTALLS / name / "bin/python"
    if not python.exists():
        venv.create(INSTALLS / name, with_pip=True)
    subprocess.run([python, "-m", "pip", "install", "-qq", *PEERS[name]], check=True)
    return python


def _peer_model():
    from huggingface_hub import hf_hub_download

    from soneca.language.models import load_embedder

    load_embedder()  # Ours is fetched now too, since the runs are offline.
    folder = INSTALLS / "model"
    (folder / "bm25").mkdir(parents=True, exist_ok=True)
    (folder / "bm25/english.txt").write_text("\n".join(sorted(STOP_WORDS)), encoding="utf-8")
    for file in PEER_MODEL_FILES.split():
        shutil.copyfile(
            hf_hub_download(PEER_MODEL, file, cache_dir=INSTALLS / "hub"), folder / Path(file).name
        )
    return folder
