"""The facade: what a model is handed for a prompt, at the start of a session, and in its window."""

from collections.abc import Iterable

from soneca.capture.recording import name_of
from soneca.memory import arguments
from soneca.memory.base import Base
from soneca.memory.rights import Right
from soneca.model.item import Item
from soneca.model.layers import Focus, Handoff, Identity, Summary, WorkingMemory
from soneca.model.pack import Pack, Served


class Context(Base):
    # The modules are imported inside the methods: a hook that only records a turn cannot pay for them.

    def context(
        self,
        prompt: str,
        session: str | None = None,
        budget: int = 1000,
        *,
        known: Iterable[str] = (),
        keywords_only: bool = False,
    ) -> Pack:
        """Only what this prompt needs, within `budget` tokens, and nothing if nothing stored helps.

        The always-on layers come from `brief` and the recent turns from `window`. `known` names the
        items and turns that the model already has, such as the `sources` of earlier packs.
        """
        from soneca.context.packing import pack_for

        access, budget = self._may(Right.READ), arguments.count("budget", budget)
        had = frozenset(arguments.strings("known", known))
        return pack_for(
            access, arguments.text("prompt", prompt), _session(session), budget, had, keywords_only
        )

    def brief(self, session: str | None = None, budget: int = 2400, *, known: Iterable[str] = ()) -> Pack:
        """The always-on layers: a handoff to this agent, identity, focus, rules and open loops.

        With `session`, also its working memory, as is wanted after a compaction.
        """
        from soneca.context.brief import brief

        had = frozenset(arguments.strings("known", known))
        return brief(self._may(Right.READ), _session(session), arguments.count("budget", budget), had)

    def served(self, limit: int = 10, session: str | None = None) -> list[Served]:
        """The latest packs and briefs, newest first."""
        from soneca.context import served

        return served.latest(self._may(Right.READ), arguments.count("limit", limit), _session(session))

    def identity(self) -> Identity:
        """Who the user is, which every brief opens with."""
        from soneca.context import identity

        with self._may(Right.READ).read() as tx:
            return identity.read(tx)

    def set_identity(
        self,
        *,
        role: str | None = None,
        stack: str | None = None,
        timezone: str | None = None,
        style: str | None = None,
        team: str | None = None,
    ) -> Identity:
        """Change the fields given; "" empties one. Over 200 tokens in all, it is refused with what to cut."""
        from soneca.context import identity

        fields = arguments.fields(role=role, stack=stack, timezone=timezone, style=style, team=team)
        is_their_own = self._access.token is not None and not self._access.token.is_agent
        with self._may(Right.WRITE if is_their_own else Right.ADMINISTER).write() as tx:
            return identity.change(tx, fields)

    def focus(self) -> Focus:
        """Where the work stands: as it was set by hand, or else as the last sessions show."""
        from soneca.context import focus

        access = self._may(Right.READ)
        with access.read() as tx:
            return focus.read(access, tx)

    def set_focus(
        self,
        *,
        project: str | None = None,
        focus: str | None = None,
        blockers: str | None = None,
        last_decision: str | None = None,
        next_step: str | None = None,
    ) -> Focus:
        """Change the fields given, within 400 tokens. A person's value wins until "" hands the field back."""
        from soneca.context.focus import change

        access = self._may(Right.WRITE)
        fields = arguments.fields(
            project=project, focus=focus, blockers=blockers, last_decision=last_decision, next_step=next_step
        )
        with access.write() as tx:
            return change(access, tx, fields)

    def accept_focus(self) -> Focus:
        """Approve what `Focus.suggested` holds."""
        from soneca.context import focus

        access = self._may(Right.ADMINISTER)
        with access.write() as tx:
            return focus.accept(access, tx)

    def handoff(self, summary: str, *, to: str, reason: str = "", session: str | None = None) -> Item:
        """Pass the work to another agent, whose next brief opens with it."""
        from soneca.context import handoffs

        summary, to = arguments.said("summary", summary), arguments.agent(to)
        with self._may(Right.PROPOSE).write() as tx:
            return handoffs.hand_off(
                tx, summary, to, arguments.text("reason", reason).strip(), _session(session)
            )

    def milestone(self, text: str) -> Item:
        """Mark a release, a deploy or the like."""
        from soneca.context import handoffs

        with self._may(Right.PROPOSE).write() as tx:
            return handoffs.mark(tx, arguments.said("text", text))

    def routing(self, limit: int = 20) -> list[Handoff]:
        """Who passed work to whom, and why, newest first."""
        from soneca.context import handoffs

        with self._may(Right.READ).read() as tx:
            return handoffs.routing(tx, arguments.count("limit", limit))

    def working(self, session: str) -> WorkingMemory:
        """What a session is busy with, in at most 2,000 tokens."""
        from soneca.context import working

        access = self._may(Right.READ)
        with access.read() as tx:
            return working.working_memory(access, tx, name_of(session, "session"))

    def scratch(self, session: str, text: str) -> None:
        """Jot down a hypothesis or an attempt. It lasts as long as the session, unless it is a decision."""
        from soneca.context.scratch import jot

        jot(self._may(Right.PROPOSE), name_of(session, "session"), arguments.said("text", text))

    def window(self, session: str, budget: int = 8000) -> list[dict[str, str]]:
        """The session as `role` and `content` messages. Past 80% of the budget, a summary opens it."""
        from soneca.context import sessions

        return sessions.window_of(
            self._may(Right.READ), name_of(session, "session"), arguments.count("budget", budget)
        )

    def checkpoint(self, session: str) -> Item | None:
        """Sum up each chapter of a session, and return the newest checkpoint."""
        from soneca.context import sessions

        return sessions.checkpoint(self._may(Right.PROPOSE), name_of(session, "session"))

    def summary(self, session: str | None = None) -> Summary:
        """Facts, decisions, open tasks, corrections, preferences and glossary: a session's, or all."""
        from soneca.context import sessions

        return sessions.summary(self._may(Right.READ), _session(session))

    def close_session(self, session: str) -> Item | None:
        """Keep what a session settled, and cut its working memory to three lines. Safe to call again."""
        from soneca.context import sessions

        return sessions.close_session(self._may(Right.PROPOSE), name_of(session, "session"))


def _session(session: str | None) -> str | None:
    return arguments.optional_name("session", session)
