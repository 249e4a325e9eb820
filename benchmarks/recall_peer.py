"""Runs one peer on one corpus, inside the peer's own environment: `recall_peer.py NAME CORPUS MODEL`.

It prints one line of JSON. MODEL is a folder with all-MiniLM-L6-v2 as ONNX, both peers' usual local embedder.
"""

import json
import resource
import shutil
import sys
import time
from functools import partialmethod
from pathlib import Path


def mem0(model):
    from fastembed import SparseTextEmbedding, TextEmbedding

    # mem0 passes fastembed only a name, and its keyword search needs a list of stop words from the hub.
    for kind, folder in ((TextEmbedding, model), (SparseTextEmbedding, model / "bm25")):
        kind.__init__ = partialmethod(kind.__init__, specific_model_path=str(folder), threads=1)
    from mem0 import Memory

    memory = Memory.from_config(
        {
            "embedder": {
                "provider": "fastembed",
                "config": {"model": "sentence-transformers/all-MiniLM-L6-v2"},
            },
            "vector_store": {
                "provider": "qdrant",
                "config": {"path": "qdrant", "embedding_model_dims": 384, "on_disk": True},
            },
            "llm": {"provider": "openai", "config": {"api_key": "unused"}},
        }
    )

    def add(turns):
        for turn in turns:
            memory.add(said(turn), user_id="u", metadata={"turn": turn["id"]}, infer=False)

    def search(text, limit):
        found = memory.search(text, filters={"user_id": "u"}, top_k=limit, threshold=0)
        return [hit["metadata"]["turn"] for hit in found["results"]]

    return add, search


def mempalace(model):
    shutil.copytree(model, Path.home() / ".cache/chroma/onnx_models/all-MiniLM-L6-v2/onnx")
    from mempalace.miner import add_drawer
    from mempalace.palace import get_collection
    from mempalace.searcher import search_memories

    palace = str(Path("palace").absolute())
    collection = get_collection(palace)

    def add(turns):
        for turn in turns:
            add_drawer(collection, "chat", "general", said(turn), turn["id"], 0, "benchmark")

    def search(text, limit):
        found = search_memories(text, palace, n_results=limit, candidate_strategy="union")
        return [hit["source_file"] for hit in found["results"]]

    return add, search


def said(turn):
    return f"{turn['speaker']}: {turn['text']}"


def main(name, corpus_file, model):
    corpus = json.loads(Path(corpus_file).read_bytes())
    add, search = {"mem0": mem0, "mempalace": mempalace}[name](Path(model))
    first, *rest = corpus["turns"]
    add([first])  # Loads the model.
    started = time.process_time()
    add(rest)
    rate = len(rest) / (time.process_time() - started)
    found, seconds = [], []
    for question in corpus["questions"]:
        started = time.process_time()
        ten = search(question["text"], 10)
        seconds.append(time.process_time() - started)
        found.append({10: ten, 20: search(question["text"], 20)})
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(json.dumps({"found": found, "seconds": seconds, "rate": rate, "megabytes": peak}))


if __name__ == "__main__":
    main(*sys.argv[1:])
