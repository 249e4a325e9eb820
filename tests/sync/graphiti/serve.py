"""The real graphiti-core on an embedded Kuzu, with mock models, behind the routes of Graphiti's REST server.

It keeps that server's habits: a post is only queued, one failed job ends the worker, deleting an episode
leaves its facts, and the health check checks nothing. `/test/*` is for the tests. It prints its port, and
ends when its input does.
"""

import asyncio
import json
import re
import sys
import threading
import traceback
import zlib
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import kuzu
from graphiti_core import Graphiti
from graphiti_core.cross_encoder.client import CrossEncoderClient
from graphiti_core.driver import kuzu_driver
from graphiti_core.driver.driver import GraphProvider
from graphiti_core.edges import EntityEdge
from graphiti_core.embedder.client import EmbedderClient
from graphiti_core.errors import EdgeNotFoundError, GroupsEdgesNotFoundError, NodeNotFoundError
from graphiti_core.graph_queries import get_fulltext_indices
from graphiti_core.llm_client.client import LLMClient
from graphiti_core.nodes import EntityNode, EpisodeType, EpisodicNode

_WIDTH = 64
_FACT_FIELDS = {"uuid", "name", "fact", "valid_at", "invalid_at", "created_at", "expired_at", "episodes"}
_FACT_FIELDS |= {"source_node_uuid", "target_node_uuid"}
#: What the mock knows and Soneca does not, so that a test can tell who found an item.
_SYNONYMS = {"zebrafish": "rabbitmq"}


class Model(LLMClient):
    """The entities of a message are its first and last words, and its one fact is the message itself."""

    def __init__(self):
        super().__init__(None)
        self.text = ""

    async def _generate_response(self, messages, response_model=None, *_, **__):
        names = re.findall(r"\w+", self.text)
        ends = [names[0], names[-1]]
        edge = {"source_entity_name": ends[0], "target_entity_name": ends[1], "relation_type": "CONCERNS"}
        edge |= {"fact": self.text, "invalid_at": "2020-01-01T00:00:00Z" if "formerly" in names else None}
        return {
            "ExtractedEntities": {
                "extracted_entities": [{"name": name, "entity_type_id": 0} for name in ends]
            },
            "NodeResolutions": {"entity_resolutions": []},
            "ExtractedEdges": {"edges": [edge]},
            "EdgeTimestamps": {"valid_at": None, "invalid_at": None},
            "EdgeDuplicate": {"duplicate_facts": [], "contradicted_facts": []},
            "SummarizedEntities": {"summaries": []},
        }[response_model.__name__]


class Embedder(EmbedderClient):
    async def create(self, input_data):
        text = input_data if isinstance(input_data, str) else " ".join(input_data)
        vector = [0.001] * _WIDTH
        for word in re.findall(r"\w+", text.lower()):
            word = _SYNONYMS.get(word, word)
            vector[zlib.crc32(word.encode()) % _WIDTH] += 10 if word in _SYNONYMS.values() else 1
        return vector

    async def create_batch(self, input_data_list):
        return [await self.create(text) for text in input_data_list]


class Reranker(CrossEncoderClient):
    async def rank(self, query, passages):
        return [(passage, 1.0) for passage in passages]


class Service:
    async def start(self):
        # By default Kuzu reserves terabytes of address space and most of the memory.
        database = kuzu.Database(
            ":memory:", buffer_pool_size=512 << 20, max_db_size=1 << 31, max_num_threads=1
        )
        kuzu_driver.kuzu.Database, real = (lambda _: database), kuzu.Database
        self.driver = kuzu_driver.KuzuDriver()
        kuzu.Database = real
        for statement in get_fulltext_indices(GraphProvider.KUZU):  # Its driver makes none.
            await self.driver.execute_query(statement)
        self.model = Model()
        self.graphiti = Graphiti(
            graph_driver=self.driver, llm_client=self.model, embedder=Embedder(), cross_encoder=Reranker()
        )
        self.running, self.busy, self.worker = asyncio.Event(), asyncio.Lock(), None
        await self.restart()

    async def restart(self):
        if self.worker:
            async with self.busy:
                self.worker.cancel()
        self.queue = asyncio.Queue()
        self.running.set()
        self.worker = asyncio.create_task(self.work(self.queue))

    async def work(self, queue):
        while True:
            group, message = await queue.get()
            await self.running.wait()
            async with self.busy:
                self.model.text = message["content"]
                self.driver._database = group  # Kuzu's driver lacks what `add_episode` compares.
                try:
                    await self.graphiti.add_episode(
                        uuid=message.get("uuid"),
                        group_id=group,
                        name=message.get("name", ""),
                        episode_body=f"{message['role'] or ''}({message['role_type']}): {message['content']}",
                        reference_time=datetime.fromisoformat(
                            message.get("timestamp") or "2026-01-01T00:00Z"
                        ),
                        source=EpisodeType.message,
                        source_description=message.get("source_description", ""),
                    )
                except Exception:
                    traceback.print_exc()
                    return

    async def answer(self, method, path, query, body):
        match method, path:
            case "GET", ["healthcheck"]:
                return 200, {"status": "healthy"}
            case "POST", ["messages"]:
                if any(
                    "role" not in m or m["role_type"] not in ("user", "assistant", "system")
                    for m in body["messages"]
                ):
                    return 422, {"detail": "invalid message"}
                for message in body["messages"]:
                    self.queue.put_nowait((body["group_id"], message))
                return 202, {"message": "queued", "success": True}
            case "POST", ["test", "pause" | "resume" | "restart" as order]:
                await self.restart() if order == "restart" else getattr(
                    self.running, "clear" if order == "pause" else "set"
                )()
                return 200, {}
        async with self.busy:
            return 200, await self.with_the_graph(method, path, query, body)

    async def with_the_graph(self, method, path, query, body):
        match method, path:
            case "POST", ["search"]:
                found = await self.graphiti.search(
                    body["query"], group_ids=body.get("group_ids"), num_results=body.get("max_facts", 10)
                )
                return {"facts": [edge.model_dump(mode="json", include=_FACT_FIELDS) for edge in found]}
            case "GET", ["episodes", group]:
                found = await self.graphiti.retrieve_episodes(
                    datetime.now(UTC), int(query["last_n"][0]), [group]
                )
                return [episode.model_dump(mode="json") for episode in found]
            case "GET", ["test", "everything"]:
                rows, _, _ = await self.driver.execute_query("MATCH (n) RETURN n")
                return [{k: v for k, v in row["n"].items() if isinstance(v, str)} for row in rows]
            case "DELETE", ["episode" | "entity-edge" as kind, uuid]:
                found = await (EpisodicNode if kind == "episode" else EntityEdge).get_by_uuid(
                    self.driver, uuid
                )
                await found.delete(self.driver)
            case "DELETE", ["group", group]:
                for kind in (EntityEdge, EntityNode, EpisodicNode):
                    try:
                        for each in await kind.get_by_group_ids(self.driver, [group]):
                            await each.delete(self.driver)
                    except GroupsEdgesNotFoundError:
                        continue
            case _:
                raise NodeNotFoundError("/".join(path))
        return {"message": "deleted", "success": True}


def main():
    loop, service = asyncio.new_event_loop(), Service()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    asyncio.run_coroutine_threadsafe(service.start(), loop).result()

    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            url = urlsplit(self.path)
            body = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or "null")
            job = service.answer(self.command, url.path.strip("/").split("/"), parse_qs(url.query), body)
            try:
                status, answer = asyncio.run_coroutine_threadsafe(job, loop).result()
            except (NodeNotFoundError, EdgeNotFoundError):
                status, answer = 404, {"detail": "Not Found"}
            content = json.dumps(answer).encode()
            self.send_response(status)
            self.send_header("content-length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_POST = do_DELETE = respond

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print(server.server_port, flush=True)
    sys.stdin.read()


if __name__ == "__main__":
    main()
