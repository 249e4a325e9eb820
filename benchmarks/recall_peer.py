"""Runs one system on one corpus, inside its own environment: `recall_peer.py NAME CORPUS MODEL`.

It prints one line of JSON. MODEL is a folder with all-MiniLM-L6-v2 as ONNX, for the peers.
"""

import json
import resource
import shutil
import sys
import time
from functools import partial, partialmethod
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


def soneca(_, *, by_turn=True):
    from recall_data import embed, record

    from soneca import Memory

    memory = Memory.open(".")

    def add(turns):
        for part in ([turn] for turn in turns) if by_turn else [turns]:
            record(memory, part)
        embed(memory)

    return add, lambda text, limit: [hit.id for hit in memory.search(text, limit, only="turns")]


def said(turn):
    return f"{turn['speaker']}: {turn['text']}"


def timed(work, *arguments):
    started = time.process_time()
    return work(*arguments), time.process_time() - started


def peak_megabytes():
    # On Linux, `ru_maxrss` starts from that of the parent process.
    if (status := Path("/proc/self/status")).exists():
        return int(status.read_text().partition("VmHWM:")[2].split()[0]) / 2**10
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def main(name, corpus_file, model):
    corpus = json.loads(Path(corpus_file).read_bytes())
    turns, questions = corpus["turns"], [question["text"] for question in corpus["questions"]]
    systems = {"mem0": mem0, "mempalace": mempalace, "soneca": soneca}
    add, search = (systems | {"soneca, a session to a call": partial(soneca, by_turn=False)})[name](
        Path(model)
    )
    rate = 0
    if turns:
        add(turns[:1])  # Loads the model.
        rate = (len(turns) - 1) / timed(add, turns[1:])[1]
    first = timed(search, "What happened first?", 10)[1]
    tens, seconds = zip(*(timed(search, text, 10) for text in questions), strict=True)
    found = [{10: ten, 20: search(text, 20)} for text, ten in zip(questions, tens, strict=True)]
    print(
        json.dumps(
            {"found": found, "seconds": seconds, "first": first, "rate": rate, "megabytes": peak_megabytes()}
        )
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
