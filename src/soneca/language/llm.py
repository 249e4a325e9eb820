"""One request to a configured LLM: OpenAI-compatible (Ollama, llama.cpp, Gemini) or Anthropic."""

import json
import time
from collections.abc import Sequence
from http.client import HTTPException, HTTPResponse
from typing import Annotated, Any, ClassVar, Literal, NamedTuple
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import HTTPRedirectHandler, ProxyHandler, Request, build_opener

import msgspec

from soneca.host import environment
from soneca.host.locale import tr
from soneca.host.settings import Section, Settings
from soneca.model.errors import BadInput, Unavailable

_VARIABLES = {name: f"SONECA_LLM_{name.upper()}" for name in ("provider", "model", "url", "key")}
_ADDRESSES = {"openai": "https://api.openai.com/v1", "anthropic": "https://api.anthropic.com/v1"}
_PATHS = {"openai": "/chat/completions", "anthropic": "/messages"}
_VENDORS_KEYS = {"openai": "OPENAI_API_KEY", "anthropic": "ANTHROPIC_API_KEY"}
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_PASSING = frozenset({408, 409, 425, 429, 500, 502, 503, 504, 529})
_UNSUPPORTED = frozenset({400, 422})
_LARGEST_ANSWER = 4 << 20
_LONGEST_DETAIL = 200


class LlmSettings(Section, frozen=True):
    """No key is `shared`: a cloned repository must not choose where a project's history is sent."""

    table: ClassVar[str] = "llm"

    model: str = ""  # Without one, no LLM is ever called.
    provider: Literal["openai", "anthropic"] = "openai"
    url: str = ""
    key: str = ""
    daily_tokens: Annotated[int, msgspec.Meta(ge=0)] = 200_000
    sheet_tokens: Annotated[int, msgspec.Meta(ge=200)] = 3000
    reply_tokens: Annotated[int, msgspec.Meta(ge=50)] = 2000
    timeout: Annotated[float, msgspec.Meta(gt=0, le=600)] = 120


class Answer(NamedTuple):
    text: str
    tokens: int | None  # in and out, if the server tells


class LlmFailure(Unavailable):
    """A request failed. `wait` is None if another would fail too, or else the server's seconds."""

    wait: float | None = None
    may_be_billed = False


def settings_of(settings: Settings) -> LlmSettings:
    """The user's table, with the environment over it."""
    given = {
        name: value for name, variable in _VARIABLES.items() if (value := environment.variable(variable))
    }
    given |= {"provider": given["provider"].lower()} if "provider" in given else {}
    if given.get("provider", "openai") not in _ADDRESSES:
        raise BadInput(
            cause=tr(
                "SONECA_LLM_PROVIDER is not a known provider.",
                "SONECA_LLM_PROVIDER não é um provedor conhecido.",
            ),
            remedy=tr("Use openai or anthropic.", "Use openai ou anthropic."),
        )
    return msgspec.structs.replace(settings.section(LlmSettings), **given)


class Llm:
    def __init__(self, settings: LlmSettings) -> None:
        self.settings = settings
        self._url = _endpoint(settings)
        is_vendors = self._url.startswith(_ADDRESSES[settings.provider] + "/")
        # The vendor's own variable is never sent to another address.
        self._key = (
            settings.key or (is_vendors and environment.variable(_VENDORS_KEYS[settings.provider])) or ""
        ).strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise BadInput(
                cause=tr(
                    "The LLM's key has characters that no key has.",
                    "A chave do LLM tem caracteres inválidos.",
                ),
                remedy=tr("Copy it again.", "Copie-a de novo."),
            )
        self._limit_field = "max_completion_tokens" if is_vendors else "max_tokens"
        self._sends_schema = True

    def ask(self, system: str, turns: Sequence[str], schema: dict[str, Any]) -> Answer:
        """`turns` are the user's and the model's in turn. The answer should be JSON, but may be anything."""
        messages = [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(turns)]
        speak = self._anthropic if self.settings.provider == "anthropic" else self._openai
        try:
            return speak(system, messages, schema)
        except HTTPError as error:
            with error:
                raise self._refused(error) from error
        except (OSError, HTTPException) as error:
            reason = getattr(error, "reason", error)
            unsent = reason is not error  # urllib wraps only the errors of connecting and sending
            raise self._failure(str(reason) or type(reason).__name__, 0, billed=not unsent) from error
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            detail = tr("its answer is not that of a chat API", "a resposta não é a de uma API de chat")
            raise self._failure(detail, None, billed=True) from error

    def _openai(self, system: str, messages: list[dict[str, str]], schema: dict[str, Any]) -> Answer:
        body: dict[str, Any] = {"messages": [{"role": "system", "content": system}, *messages]}
        body[self._limit_field] = self.settings.reply_tokens
        if self._sends_schema:
            body["response_format"] = {
                "type": "json_schema",
                "json_schema": {"name": "answer", "schema": schema},
            }
        said = self._post(body, {"Authorization": f"Bearer {self._key}"} if self._key else {})
        return Answer(str(said["choices"][0]["message"].get("content") or ""), _tokens(said, "total_tokens"))

    def _anthropic(self, system: str, messages: list[dict[str, str]], schema: dict[str, Any]) -> Answer:
        body: dict[str, Any] = {
            "system": system,
            "messages": messages,
            "max_tokens": self.settings.reply_tokens,
        }
        if self._sends_schema:
            body["tools"] = [{"name": "answer", "description": "Hand in the answer.", "input_schema": schema}]
            body["tool_choice"] = {"type": "tool", "name": "answer"}
        said = self._post(body, {"x-api-key": self._key, "anthropic-version": "2023-06-01"})
        calls = [json.dumps(block["input"]) for block in said["content"] if block["type"] == "tool_use"]
        text = calls[0] if calls else "".join(block.get("text", "") for block in said["content"])
        counted = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
        return Answer(text, _tokens(said, *counted))

    def _post(self, body: dict[str, Any], headers: dict[str, str]) -> Any:
        content = json.dumps({"model": self.settings.model, **body}).encode()
        request = Request(
            self._url, content, {"Content-Type": "application/json", "User-Agent": "soneca", **headers}
        )
        proxies = ProxyHandler({} if urlsplit(self._url).hostname in _LOOPBACK else None)
        until = time.monotonic() + self.settings.timeout
        with build_opener(proxies, _NoRedirects).open(request, timeout=self.settings.timeout) as response:
            return json.loads(_read(response, until))

    def _refused(self, error: HTTPError) -> LlmFailure:
        try:
            said = error.read(4 * _LONGEST_DETAIL).decode(errors="replace")
        except (OSError, HTTPException):
            said = ""
        wait = None
        if error.code in _PASSING:
            asked = error.headers.get("Retry-After", "")
            wait = float(asked) if asked.isdecimal() else 0
        elif (
            error.code in _UNSUPPORTED
            and self._limit_field == "max_tokens"
            and "max_completion_tokens" in said
        ):
            self._limit_field, wait = "max_completion_tokens", 0
        elif error.code in _UNSUPPORTED and self._sends_schema:  # The instructions give the shape too.
            self._sends_schema, wait = False, 0
        return self._failure(f"HTTP {error.code} {said}", wait, billed=False)

    def _failure(self, detail: str, wait: float | None, *, billed: bool) -> LlmFailure:
        detail = " ".join((detail.replace(self._key, "***") if self._key else detail).split())[
            :_LONGEST_DETAIL
        ]
        where = urlsplit(self._url).netloc
        failure = LlmFailure(
            cause=tr(f"The LLM at {where} failed: {detail}.", f"O LLM em {where} falhou: {detail}."),
            remedy=tr(
                "Check that it is up, and the url, model, key and timeout under [llm].",
                "Confira se ele está no ar, e url, model, key e timeout em [llm].",
            ),
        )
        failure.wait, failure.may_be_billed = wait, billed
        return failure


class _NoRedirects(HTTPRedirectHandler):
    """The key and the text go to the configured address and to no other."""

    def redirect_request(self, *_: Any) -> None:
        return None


def _endpoint(settings: LlmSettings) -> str:
    path = _PATHS[settings.provider]
    base = (settings.url.strip() or _ADDRESSES[settings.provider]).rstrip("/").removesuffix(path)
    try:
        parts = urlsplit(base)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not parts.username:
            return base + ("" if parts.path else "/v1") + path
    except ValueError:
        pass
    raise BadInput(
        cause=tr("The url under [llm] is not a web address.", "A url em [llm] não é um endereço web."),
        remedy=tr(
            "Write it as http://localhost:11434/v1, with no password in it.",
            "Escreva como http://localhost:11434/v1, sem senha nela.",
        ),
    )


def _read(response: HTTPResponse, until: float) -> bytes:
    """A socket's time-out starts again at each byte, so a server that trickles needs a deadline too."""
    data = b""
    while chunk := response.read1(1 << 16):
        data += chunk
        if time.monotonic() > until:
            raise TimeoutError("timed out")
        if len(data) > _LARGEST_ANSWER:
            raise ValueError("too long")
    if response.length:
        raise ConnectionError(tr("the answer was cut short", "a resposta veio pela metade"))
    return data


def _tokens(said: dict[str, Any], *fields: str) -> int | None:
    counts = ((said.get("usage") or {}).get(field) for field in fields)
    return sum(count for count in counts if isinstance(count, int) and count > 0) or None
