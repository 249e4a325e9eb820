"""A hook with no resident process: it answers from keywords, and leaves the rest in the outbox."""

import gc
import math
from functools import cache
from typing import TYPE_CHECKING

from soneca.agents import answering, failures, preparing
from soneca.agents.moment import Event
from soneca.agents.occasion import Occasion, occasion_of
from soneca.host import environment, outbox, resident

if TYPE_CHECKING:
    from soneca.agents.hook import Hook
    from soneca.host.project import Project
    from soneca.memory import Memory


def answer(hook: "Hook") -> None:
    gc.disable()  # It is a fifth of the imports' time, in a process that ends within two seconds.
    occasion = occasion_of(hook.call)
    if occasion is None:
        return
    project, moment = occasion.project, occasion.moment
    hook.project, hook.start_resident = project.key, resident.may_start()
    needs_memory = preparing.prepare(occasion)
    if hook.start_resident and moment.event is Event.START:
        outbox.put(project.key, outbox.Entry("tend", str(project.root), moment.agent))
    # A session's end is cut off after a second, and its work is safe in the outbox.
    if not needs_memory or (hook.start_resident and moment.event is Event.END):
        return
    failures.log_warnings(project.key, moment.agent)
    hook.say(answering.reply(occasion, _open(project, moment.agent), keywords_only=True))
    if not (hook.start_resident or hook.is_unanswered):
        _do_the_rest(hook, occasion)


def _do_the_rest(hook: "Hook", occasion: Occasion) -> None:
    """Nobody else will. A sleep must not be cut off, so it gets a process or all the time that it needs."""
    from soneca.agents import afterwards

    project = occasion.project
    afterwards.wrap_up(project, _open)
    if agent := afterwards.sleeper(project, _open):
        if environment.variable("SONECA_NOW"):
            hook.until = math.inf
            afterwards.sleep(project, _open, agent)
        else:
            resident.spawn(["sleep", "--agent", agent], str(project.root))


@cache
def _open(project: "Project", agent: str) -> "Memory":
    from soneca.memory import Memory

    return Memory.open(project.root, agent)
