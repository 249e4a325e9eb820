"""The `[context]` table of the settings."""

from typing import Any, ClassVar, Literal

import msgspec

from soneca.host.settings import Section


class ContextSettings(Section, frozen=True):
    table: ClassVar[str] = "context"
    shared: ClassVar[tuple[str, ...]] = ("focus", "plans", "profiles")

    #: With "suggest", what the sessions say enters the focus only once a person accepts it.
    focus: Literal["auto", "suggest"] = "auto"
    plans: dict[str, Any] = msgspec.field(default_factory=dict)
    profiles: dict[str, Any] = msgspec.field(default_factory=dict)
