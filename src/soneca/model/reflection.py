"""What a reflective memory holds and returns, around the record itself."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any

#: A record as JSON: sections, each with its fields.
Sections = dict[str, dict[str, Any]]


class Flag(StrEnum):
    HAS_TECH_BLOCK = "hasTechBlock"
    SAVE_MEMORY = "saveMemory"
    SIGNIFICANT_INSIGHT = "significantInsight"
    PATTERN_DETECTED = "patternDetected"
    TURNING_POINT = "turningPoint"
    CRISIS_PROTOCOL = "crisisProtocol"
    RESOURCE_EMERGENCE = "resourceEmergence"


@dataclass(frozen=True, kw_only=True)
class Reflection:
    """One stored record, with what was said or done apart from what the assistant made of it."""

    id: str
    at: datetime
    session: str | None
    turn: int
    observed: Sections = field(hash=False)
    interpreted: Sections = field(hash=False)
    flags: tuple[Flag, ...] = ()
    missing: tuple[str, ...] = ()  # what its flags call for and it lacks
    crisis: bool = False
    private: bool = False  # found by a search, but never quoted in a pack
    follow_up: bool = False  # one is pending
    compressed: bool = False

    @property
    def record(self) -> Sections:
        return {
            section: self.observed.get(section, {}) | self.interpreted.get(section, {})
            for section in self.observed | self.interpreted
        }


@dataclass(frozen=True)
class Reply:
    """A model's reply without its record. `problems` says what was refused of a record that was there."""

    text: str
    reflection: Reflection | None = None
    problems: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Sighting:
    """One appearance of a pattern."""

    reflection: str
    at: datetime
    session: str | None
    intensity: int | None
    direction: str | None
    evolution: str | None
    turning_point: bool


@dataclass(frozen=True, kw_only=True)
class Pattern:
    name: str
    sessions: int
    course: tuple[Sighting, ...]  # oldest first
    intensity_change: float | None  # from its first session to its last, in points out of ten


@dataclass(frozen=True, kw_only=True)
class Module:
    """A block of instructions, and the moments at which it joins the system prompt."""

    text: str
    dedupe_key: str
    min_intensity: int = 0
    openness_in: tuple[int, ...] = ()  # empty for any, as is the next
    flags_any: tuple[str, ...] = ()
    is_footer: bool = True
