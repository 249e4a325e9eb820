"""Does a real llama.cpp server take Soneca's requests, in both protocols? The model is not under test.

Needs `llama-server` on the PATH (conda-forge's `llama.cpp`). With no GGUF given, it writes one from
SmolLM2-135M-Instruct, for which it needs the `gguf` package.
"""

import argparse
import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import msgspec
from common import ROOT, scratch, table

from soneca import Memory, Turn
from soneca.knowledge.worksheet.endpoint import run_llm
from soneca.language.llm import Llm, LlmFailure, settings_of

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
KEY = "dummy-key"
TURNS = [
    Turn(role="user", text="Sempre use pnpm neste projeto."),
    Turn(role="assistant", text="Certo. As faturas ficam no Postgres, na tabela invoices."),
]
SMALL_SCHEMA = {
    "type": "object",
    "properties": {"items": {"type": "string", "enum": ["none"]}},
    "required": ["items"],
    "additionalProperties": False,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gguf", nargs="?", type=Path)
    model = parser.parse_args().gguf
    if not shutil.which("llama-server"):
        sys.exit("There is no llama-server on the PATH. Install conda-forge's llama.cpp.")
    model = model or written(ROOT / ".cache/smollm2-135m.gguf")
    with serving(model) as url:
        rows = [row for provider in ("openai", "anthropic") for row in checks(provider, url)]
    table(["Protocol", "Check", "Passed", "Seen"], rows)
    sys.exit(0 if all(row[2] for row in rows) else 1)


def checks(provider, url):
    with scratch() as project, Memory.open(project) as memory:
        settings = f'[llm]\nprovider = "{provider}"\nmodel = "m"\nurl = "{url}"\nkey = "{KEY}"\n'
        Path(os.environ["SONECA_HOME"], "config.toml").write_text(
            settings + "reply_tokens = 100\ntimeout = 600\n"
        )
        memory.record("s1", TURNS)
        rules, chosen = {item.id for item in memory.items()}, settings_of(memory._access.settings)

        answer = Llm(chosen).ask("Answer with JSON.", ["There are no items."], SMALL_SCHEMA)
        yield (
            provider,
            "an answer and its cost come back",
            bool(answer.text and answer.tokens),
            f"{answer.tokens} tokens",
        )
        # Whether llama.cpp holds a model to a schema in Anthropic's protocol has not been tried.
        if provider == "openai":
            held = "".join(answer.text.split())
            yield provider, "the server holds the model to a schema", held == '{"items":"none"}', held[:40]

        try:
            seen = Llm(msgspec.structs.replace(chosen, key="wrong")).ask("", ["Hi"], SMALL_SCHEMA).text
        except LlmFailure as failure:
            seen = failure.cause
        yield provider, "a wrong key is named", "HTTP 401" in seen, seen.partition(": ")[2][:8]

        marked, spent = run_llm(memory._access), memory.status().llm.tokens_today
        outcome = f"{spent} tokens, {len(marked.added)} items. {marked.notice[:110]}"
        yield (
            provider,
            "a worksheet is answered and checked",
            spent > 0 and " failed: " not in marked.notice,
            outcome,
        )
        stands = rules and all(memory.get(id).status == "validated" for id in rules)
        yield provider, "what the rules found stands", bool(stands), f"{len(rules)} item"


@contextmanager
def serving(model):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = [
        "--host",
        "127.0.0.1",
        "--port",
        port,
        "--api-key",
        KEY,
        "-c",
        4096,
        "-t",
        1,
        "-np",
        1,
        "--jinja",
    ]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(["llama-server", "-m", model, *map(str, options)], **quiet) as server:
        try:
            url = f"http://127.0.0.1:{port}"
            while not is_up(url):
                if server.poll() is not None:
                    sys.exit(f"llama-server could not load {model}.")
                time.sleep(0.5)
            yield url
        finally:
            server.terminate()


def is_up(url):
    with suppress(OSError), build_opener(ProxyHandler({})).open(f"{url}/health", timeout=5):
        return True
    return False


def written(path):
    """The model's own weights, in 8 bits."""
    if path.exists():
        return path
    import gguf
    import numpy as np
    from huggingface_hub import hf_hub_download
    from safetensors import deserialize

    def fetched(name):
        return Path(hf_hub_download(MODEL, name)).read_bytes()

    config = json.loads(fetched("config.json"))
    draft = path.with_suffix(".part")
    path.parent.mkdir(exist_ok=True)
    writer = gguf.GGUFWriter(draft, "llama")
    describe(writer, config, json.loads(fetched("tokenizer.json")))
    writer.add_chat_template(json.loads(fetched("tokenizer_config.json"))["chat_template"])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    eight_bits = gguf.GGMLQuantizationType.Q8_0
    for name, tensor in deserialize(fetched("model.safetensors")):
        bfloat16 = np.frombuffer(tensor["data"], np.uint16).reshape(tensor["shape"])
        weights = (bfloat16.astype(np.uint32) << 16).view(np.float32)
        if count := heads.get(name.split(".")[-2]):  # llama.cpp pairs the rotary dimensions another way.
            weights = weights.reshape(count, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
        renamed = names.get_name(name, try_suffixes=(".weight",))
        if weights.ndim == 2:
            writer.add_tensor(renamed, gguf.quantize(weights, eight_bits), raw_dtype=eight_bits)
        else:
            writer.add_tensor(renamed, weights)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return draft.rename(path)


def describe(writer, config, tokenizer):
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    vocabulary, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    special = {token["content"] for token in tokenizer["added_tokens"]}
    tokens = sorted(vocabulary, key=vocabulary.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([3 if token in special else 1 for token in tokens])
    writer.add_token_merges([merge if isinstance(merge, str) else " ".join(merge) for merge in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])


if __name__ == "__main__":
    main()
