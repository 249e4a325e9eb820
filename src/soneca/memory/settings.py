"""What `doctor` says of the settings: a key that nothing reads would otherwise be ignored in silence."""

from soneca.context.settings import ContextSettings
from soneca.host.locale import tr
from soneca.host.settings import Section, Settings
from soneca.knowledge.learning import CaptureSettings
from soneca.language.llm import LlmSettings
from soneca.memory.rights import AgentSettings
from soneca.model.errors import BadInput
from soneca.model.reports import Check
from soneca.recall.settings import SearchSettings
from soneca.sleep.settings import SleepSettings
from soneca.store.database import StoreSettings
from soneca.store.vacuuming import PostgreSQLSettings
from soneca.sync.settings import SyncSettings

_SECTIONS: tuple[type[Section], ...] = (
    *(AgentSettings, CaptureSettings, ContextSettings, LlmSettings, PostgreSQLSettings),
    *(SearchSettings, SleepSettings, StoreSettings, SyncSettings),
)
#: The server's two tables are declared in a layer above this one, so only their names are checked.
TABLES = {kind.table: kind for kind in _SECTIONS} | dict.fromkeys(("server", "resident"))


def checks(settings: Settings) -> list[Check]:
    """Nothing, for settings that are sound."""
    try:
        for kind in _SECTIONS:
            settings.section(kind)
        ignored = list(settings.ignored(TABLES))
    except BadInput as error:
        return [Check("settings", False, error.cause, error.remedy)]
    remedy = tr(
        f"Check its spelling and its [table]. Most keys count only in {settings.user_file}.",
        f"Confira a grafia e a [tabela]. A maioria das chaves só vale em {settings.user_file}.",
    )
    return [
        Check(
            "settings",
            False,
            tr(f"{file}: {key!r} has no effect.", f"{file}: {key!r} não tem efeito."),
            remedy,
        )
        for file, key in ignored
    ]
