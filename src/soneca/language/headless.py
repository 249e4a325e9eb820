"""Asks the user's own Claude Code or Codex, run headless with no tools, hooks, MCP or saved session.

The client signs in by itself. Soneca reads no credential, and passes on none from its environment.
"""

import json
import os
import re
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from shutil import which
from subprocess import CompletedProcess
from tempfile import TemporaryDirectory
from typing import Annotated, Any, ClassVar, Literal

import msgspec

from soneca.host import environment
from soneca.host.files import private_folder
from soneca.host.locale import tr
from soneca.host.paths import data_dir
from soneca.host.settings import Section
from soneca.language.llm import Answer, LlmFailure, Unanswered, usage_of
from soneca.language.text import on_one_line

_STATUS_SECONDS = 30
_REST_SECONDS = 5 * 3600  # The length of a plan's usage window, for a client that does not say when it ends.
_LONGEST_DETAIL = 200

Record = dict[str, Any]


class ReaderSettings(Section, frozen=True):
    """`soneca reader` writes the first five, which are the consent. A project's file can set none."""

    table: ClassVar[str] = "reader"

    client: Literal["", "claude-code", "codex"] = ""
    program: str = ""
    login: str = ""  # how the client was signed in, which decides who is billed
    url: str = ""  # the gateway that the client was pointed at, if any
    all_sessions: bool = False
    model: str = ""
    daily_tokens: Annotated[int, msgspec.Meta(ge=0)] = 200_000
    daily_starts: Annotated[int, msgspec.Meta(ge=0)] = 40
    timeout: Annotated[float, msgspec.Meta(gt=0, le=600)] = 240


class Headless:
    """One client. Any failure of its own rests it, so that a spent quota is never tried again at once."""

    title: ClassVar[str]
    vendor: ClassVar[str]
    command: ClassVar[str]
    sign_in: ClassVar[str]
    small_model: ClassVar[str]  # Always named: the user's default may be the dearest.

    sheet_tokens = 8000
    reply_tokens = 8000

    def __init__(self, settings: ReaderSettings) -> None:
        self.settings = settings
        self.model = settings.model or self.small_model
        self._folder = data_dir() / "reader"
        self._is_login_checked = False

    @classmethod
    def address(cls) -> str:
        """The gateway that the person's own client is pointed at now, if any."""
        raise NotImplementedError

    def login(self) -> str:
        """The kind of login that the child would use. Raises `LlmFailure` if there is none."""
        if not (kind := self._login()):
            raise self._failure(
                tr("it is not signed in", "ele não está autenticado"),
                tr(
                    f"Run `{self.sign_in}`, then `soneca reader {self.settings.client}`. "
                    "A key in the environment is not passed on.",
                    f"Rode `{self.sign_in}` e depois `soneca reader {self.settings.client}`. "
                    "Uma chave no ambiente não é repassada.",
                ),
            )
        return kind

    def ask(self, system: str, turns: Sequence[str], schema: Record) -> Answer:
        if not self._is_login_checked and (kind := self.login()) != self.settings.login:
            raise self._failure(
                tr(
                    f"it is signed in by {kind}, which is not what you agreed to",
                    f"ele está autenticado por {kind}, que não é o que você autorizou",
                )
            )
        self._is_login_checked = True
        labels = ("The sheet:", "Your answer:", "It was refused. Answer again:")
        prompt = "\n\n".join(f"{label}\n{turn}" for label, turn in zip(labels, turns, strict=False))
        with TemporaryDirectory(dir=private_folder(self._folder)) as files:
            Path(files, "instructions.txt").write_text(system, encoding="utf-8")
            try:
                return self._ask(Path(files), prompt, schema)
            except (LookupError, TypeError, ValueError, AttributeError) as error:
                detail = tr("its output was not understood", "a saída dele não foi entendida")
                raise self._failure(detail, billed=True) from error

    def _login(self) -> str:
        raise NotImplementedError

    def _variables(self) -> dict[str, str]:
        return {}

    def _ask(self, files: Path, prompt: str, schema: Record) -> Answer:
        raise NotImplementedError

    def _run(self, *arguments: str, prompt: str = "") -> "CompletedProcess[str]":
        from soneca.host import child

        program, seconds = self.settings.program, self.settings.timeout if prompt else _STATUS_SECONDS
        variables = environment.allowed() | self._variables() | {environment.READER_MARK: "1"}
        # A client from npm needs the `node` that was installed beside it.
        variables["PATH"] = os.pathsep.join((str(Path(program).parent), variables.get("PATH", os.defpath)))
        try:
            empty = private_folder(self._folder / "empty")
            return child.run([program, *arguments], empty, variables, seconds, prompt)
        except TimeoutError:
            detail = tr(f"it was ended after {seconds:g} seconds", f"foi encerrado após {seconds:g} segundos")
            raise self._failure(detail, billed=bool(prompt)) from None
        except OSError as error:
            raise self._failure(f"{program}: {error.strerror or error}") from error

    def _failure(self, detail: str, remedy: str = "", *, billed: bool = False) -> LlmFailure:
        detail = on_one_line(detail, _LONGEST_DETAIL).rstrip(".")
        again = f"`soneca reader {self.settings.client}`"
        failure = LlmFailure(
            cause=tr(f"{self.title} did not read: {detail}.", f"O {self.title} não leu: {detail}."),
            remedy=remedy
            or tr(
                f"It is tried again later, or in the next sleep after {again}.",
                f"Haverá nova tentativa mais tarde, ou no próximo sono após {again}.",
            ),
        )
        failure.rest, failure.may_be_billed = _REST_SECONDS, billed
        return failure

    def _not_isolated(self) -> LlmFailure:
        return self._failure(
            tr("this version gave its model tools", "esta versão deu ferramentas ao modelo"),
            tr(
                "Update Soneca, or run `soneca reader off`.",
                "Atualize o Soneca, ou rode `soneca reader off`.",
            ),
            billed=True,
        )


class ClaudeCodeReader(Headless):
    title = "Claude Code"
    vendor = "Anthropic"
    command = "claude"
    sign_in = "claude auth login"
    small_model = "haiku"

    @classmethod
    def address(cls) -> str:
        return environment.variable("ANTHROPIC_BASE_URL")

    def _variables(self) -> dict[str, str]:
        return ({"ANTHROPIC_BASE_URL": self.settings.url} if self.settings.url else {}) | {
            "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",  # Or an `@path` in a session would send that file.
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_DISABLE_TERMINAL_TITLE": "1",
            "CLAUDE_CODE_MAX_RETRIES": "0",
            "MAX_STRUCTURED_OUTPUT_RETRIES": "2",
            "DISABLE_AUTOUPDATER": "1",
        }

    def _login(self) -> str:
        done = self._run("auth", "status")
        with suppress(ValueError, LookupError, TypeError):
            status = json.loads(done.stdout)
            if status["loggedIn"]:
                provider = status.get("apiProvider", "firstParty")
                named = (
                    status["authMethod"],
                    status.get("apiKeySource"),
                    provider != "firstParty" and provider,
                )
                return ", ".join(filter(None, named))
        return ""

    def _ask(self, files: Path, prompt: str, schema: Record) -> Answer:
        done = self._run(
            # Not `--bare`, which also leaves out the login.
            *("-p", "--safe-mode", "--tools", "", "--strict-mcp-config", "--disable-slash-commands"),
            *("--no-session-persistence", "--model", self.model, "--max-turns", "3"),
            *("--system-prompt-file", str(files / "instructions.txt"), "--json-schema", json.dumps(schema)),
            *("--output-format", "stream-json", "--verbose"),
            prompt=prompt,
        )
        records = list(_records(done.stdout))
        events = {event["type"]: event for event in records}
        start = next((event for event in records if event.get("subtype") == "init"), {})
        result = events.get("result", {})
        if start.get("mcp_servers") or set(start.get("tools", ())) - {"StructuredOutput"}:
            raise self._not_isolated()
        quota = events.get("rate_limit_event", {}).get("rate_limit_info", {})
        stop = None
        if quota.get("status", "allowed") != "allowed" or quota.get("isUsingOverage"):
            stop = self._failure(
                tr("your plan is at or near its limit", "seu plano está no limite, ou perto")
            )
            stop.resets_at = quota.get("resetsAt")
        if done.returncode == 0 and not result.get("is_error") and result.get("structured_output"):
            return Answer(json.dumps(result["structured_output"]), usage_of(result), stop)
        if stop:
            raise stop
        # A failure inside the run is printed as the result, and is never an answer.
        has_failed = result.get("is_error", True) and not result.get("subtype", "").startswith("error_max")
        if has_failed and result.get("stop_reason") not in ("refusal", "max_tokens"):
            raise self._failure(result.get("result") or done.stderr or f"exit {done.returncode}")
        raise Unanswered.because(str(result.get("stop_reason") or result["subtype"]), usage_of(result))


_CODEX_FEATURES = (
    "hooks shell_tool unified_exec apps plugins memories multi_agent multi_agent_v2 code_mode view_image "
    "image_generation goals tool_suggest shell_snapshot sleep_tool fast_mode unbounded_connection_retries"
)
_CODEX_SETTINGS = (
    *(f"features.{name}=false" for name in _CODEX_FEATURES.split()),
    *("tools.update_plan.enabled=false", "tools.experimental_request_user_input.enabled=false"),
    *("skills.include_instructions=false", "web_search=disabled", "project_doc_max_bytes=0"),
    *("include_permissions_instructions=false", "include_environment_context=false"),
    *("model_reasoning_effort=low", "approval_policy=never", "analytics.enabled=false"),
)
#: A model's entry in Codex's catalogue brings tools that no setting removes, and a dearer service tier.
_WITHOUT_TOOLS: Record = {
    **dict.fromkeys(("tool_mode", "multi_agent_version", "apply_patch_tool_type", "default_service_tier")),
    "experimental_supported_tools": [],
    "supports_search_tool": False,
}
#: Where the user's login is kept and used. The rest of their settings is ignored, MCP servers included.
_CODEX_KEPT = ("cli_auth_credentials_store", "chatgpt_base_url")


class CodexReader(Headless):
    title = "Codex"
    vendor = "OpenAI"
    command = "codex"
    sign_in = "codex login"
    small_model = "gpt-6-luna"

    @classmethod
    def address(cls) -> str:
        return str(_codex_settings().get("openai_base_url", ""))

    def _login(self) -> str:
        done = self._run("login", "status")
        if done.returncode:
            return ""
        # Only the kind is kept: the line shows part of a key.
        kind = re.search("ChatGPT|API key", done.stdout + done.stderr)
        return kind[0] if kind else "token"

    def _ask(self, files: Path, prompt: str, schema: Record) -> Answer:
        (files / "schema.json").write_text(json.dumps(schema), encoding="utf-8")
        (files / "models.json").write_text(json.dumps(self._catalogue()), encoding="utf-8")
        settings = (
            *_CODEX_SETTINGS,
            *(f"{key}={value}" for key, value in _codex_settings().items() if key in _CODEX_KEPT),
            *[f"openai_base_url={self.settings.url}"] * bool(self.settings.url),
            f"model_instructions_file={files / 'instructions.txt'}",
            f"model_catalog_json={files / 'models.json'}",
        )
        done = self._run(
            *("exec", "--ephemeral", "--ignore-user-config", "--ignore-rules", "--skip-git-repo-check"),
            *("--sandbox", "read-only", "--model", self.model),
            *(word for setting in settings for word in ("-c", setting)),
            *("--output-schema", str(files / "schema.json"), "--json", "-"),
            prompt=prompt,
        )
        records = list(_records(done.stdout))
        events = {event["type"]: event for event in records}
        said = {event["item"]["type"]: event["item"] for event in records if "item" in event}
        if said.keys() - {"agent_message", "reasoning", "error"}:
            raise self._not_isolated()
        if done.returncode or "turn.completed" not in events:
            message = events.get("turn.failed", {}).get("error", {}).get("message")
            raise self._failure(message or done.stderr[-_LONGEST_DETAIL:] or f"exit {done.returncode}")
        tokens = usage_of(events["turn.completed"])
        if "agent_message" not in said:
            raise Unanswered.because("empty", tokens)
        return Answer(said["agent_message"]["text"], tokens)

    def _catalogue(self) -> Record:
        models = json.loads(self._run("debug", "models", "--bundled").stdout)["models"]
        entry = next((model for model in models if model["slug"] == self.model), models[0])
        return {"models": [entry | _WITHOUT_TOOLS | {"slug": self.model}]}


CLIENTS: dict[str, type[Headless]] = {"claude-code": ClaudeCodeReader, "codex": CodexReader}


def find_program(client: str) -> str | None:
    """The absolute path of a client on PATH."""
    # A relative one is in the current folder, where Windows looks first, and which may be a stranger's clone.
    if not (found := which(CLIENTS[client].command)) or not Path(found).is_absolute():
        return None
    # npm's shim on Windows goes through cmd.exe, which mangles a JSON argument.
    real = Path(found).parent / "node_modules/@anthropic-ai/claude-code/bin/claude.exe"
    return str(real) if client == "claude-code" and real.is_file() else found


def _codex_settings() -> Record:
    file = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex", "config.toml")
    with suppress(OSError, ValueError):
        return tomllib.loads(file.read_text(encoding="utf-8"))
    return {}


def _records(printed: str) -> Iterator[Record]:
    return (json.loads(line) for line in printed.split("\n") if line.startswith("{"))
