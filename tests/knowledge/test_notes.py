"""The tasks that a decision settles."""

import pytest

from soneca import Memory, Turn


@pytest.mark.parametrize(
    ("task", "decision", "closes"),
    [
        ("Decide which queue to use for jobs", "We chose Celery as the queue for jobs", True),
        ("Falta escolher o provedor de e-mail", "Vamos usar Postmark como provedor de e-mail", True),
        ("Choose between Redis and Memcached by Friday", "We decided to use Redis", True),
        ("Decide on the payment provider", "We chose Postmark as the e-mail provider", False),
        ("Set up the queue for jobs", "We chose Celery as the queue for jobs", False),
    ],
)
def test_a_decision_closes_the_task_of_making_it(memory, task, decision, closes):
    pending = memory.remember(task, kind="task")
    memory.record("s1", [Turn(role="user", text=decision)])
    (decided,) = memory.items(kind="decision")
    assert (memory.get(pending.id).status == "deprecated") == closes
    resolved = [link.target for link in memory.graph(pending.id).links if link.edge == "RESOLVED_BY"]
    assert resolved == ([decided.id] if closes else [])


def test_an_agents_proposal_closes_no_task(memory, project):
    pending = memory.remember("Decide which queue to use for jobs", kind="task")
    with Memory.open(project, "codex") as agent:
        agent.remember("We chose Celery as the queue for jobs", kind="decision")
    assert memory.get(pending.id).status == "validated"
