"""Search beside mem0 and MemPalace on LoCoMo. All times are CPU time."""

import json
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path
from statistics import mean, median

import recall_data
from common import ROOT, scratch, table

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
