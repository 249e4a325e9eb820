"""Requests to a model behind an HTTP endpoint: OpenAI-compatible (Ollama, llama.cpp, Gemini) or Anthropic."""

import json
import ssl
import time
from collections.abc import Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, NamedTuple
from urllib.parse import urlsplit

import httpx
import msgspec

from soneca.host import environment
from soneca.host.locale import tr
from soneca.host.settings import Section, Settings
from soneca.host.transport import is_loopback
from soneca.model.errors import BadInput, Unavailable

_LARGEST_ANSWER = 16 << 20


class NoAnswer(Exception):
    """`status` is None if the server did not refuse: it was out of reach, too slow or cut short."""

    def __init__(self, detail: str, *, sent: bool, status: int | None = None, retry_after: float = 0) -> None:
        super().__init__(detail)
        self.sent, self.status, self.retry_after = sent, status, retry_after


def post(url: str, body: object, headers: Mapping[str, str], seconds: float) -> Any:
    """The answer's JSON. Raises ValueError if it is something else."""
    until = time.monotonic() + seconds
    try:
        address = httpx.URL(url)
        with httpx.stream(
            "POST",
            address,
            content=json.dumps(body),
            headers={"Content-Type": "application/json", "User-Agent": "soneca", **headers},
            timeout=seconds,
            trust_env=not is_loopback(address.host),  # A company's proxy cannot reach this machine.
            verify=_certificates() if address.scheme == "https" else False,
        ) as response:
            said = _read(response, until)
    except (httpx.HTTPError, httpx.InvalidURL, ImportError) as error:  # The last is for a SOCKS proxy.
        was_cut = isinstance(error, httpx.ReadError | httpx.ReadTimeout | httpx.RemoteProtocolError)
        raise NoAnswer(str(error).rstrip(".") or type(error).__name__, sent=was_cut) from error
    if not response.is_success:
        asked, status = response.headers.get("Retry-After", ""), response.status_code
        detail = f"HTTP {status} {said[:800].decode(errors='replace')}"
        raise NoAnswer(detail, sent=True, status=status, retry_after=float(asked) if asked.isdecimal() else 0)
    return json.loads(said)


def _read(response: httpx.Response, until: float) -> bytes:
    """A socket's time-out starts again at each byte, so a server that trickles needs a deadline too."""
    said = bytearray()
    for chunk in response.iter_bytes():
        said += chunk
        if time.monotonic() > until:
            raise httpx.ReadTimeout("timed out")
        if len(said) > _LARGEST_ANSWER:
            raise ValueError(tr("the answer is too long", "a resposta é longa demais"))
    return bytes(said)


@cache
def _certificates() -> ssl.SSLContext:
    """The system's, which hold a company's own authority. httpx would take only the public ones."""
    return ssl.create_default_context()


if TYPE_CHECKING:  # httpx waits until a request is made: `status` and every sleep read these settings.
    pass

_VARIABLES = {name: f"SONECA_LLM_{name.upper()}" for name in ("provider", "model", "url", "key")}
_ADDRESSES = {"openai": "https://api.openai.com/v1", "anthropic": "https://api.anthropic.com/v1"}
_PATHS = {"openai": "/chat/completions", "anthropic": "/messages"}
_VENDORS_KEYS = {"openai": "OPENAI_API_KEY", "anthropic": "ANTHROPIC_API_KEY"}
_PASSING = frozenset({408, 409, 425, 429, 500, 502, 503, 504, 529})
_UNSUPPORTED = frozenset({400, 422})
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
        self._url = _url_of(settings)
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
        except NoAnswer as error:
            billed = error.sent and error.status is None
            raise self._failure(str(error), self._wait_after(error), billed=billed) from error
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

        return post(self._url, {"model": self.settings.model, **body}, headers, self.settings.timeout)

    def _wait_after(self, error: "NoAnswer") -> float | None:
        """None if asking again cannot help. What a server does not support is left out the next time."""
        if error.status is None or error.status in _PASSING:
            return error.retry_after
        if error.status not in _UNSUPPORTED:
            return None
        if self._limit_field == "max_tokens" and "max_completion_tokens" in str(error):
            self._limit_field = "max_completion_tokens"
        elif self._sends_schema:  # The instructions give the shape too.
            self._sends_schema = False
        else:
            return None
        return 0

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


def _url_of(settings: LlmSettings) -> str:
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


def _tokens(said: dict[str, Any], *fields: str) -> int | None:
    counts = ((said.get("usage") or {}).get(field) for field in fields)
    return sum(count for count in counts if isinstance(count, int) and count > 0) or None
