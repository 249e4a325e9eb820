"""One tenant's erasure leaves no byte behind, and disturbs the others as little as it can."""

import psycopg
import pytest

from soneca import Turn
from soneca.server.service import ChoreWorker

TOPIC = "zanzibar"
_IN_FILES = """SELECT relname FROM pg_class WHERE pg_relation_filepath(oid) IS NOT NULL
    AND position(%s in pg_read_binary_file(pg_relation_filepath(oid))) > 0"""


def tables_with(url, word):
    """By the bytes of their files, indexes and the planner's statistics included."""
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("CHECKPOINT")
        return [name for (name,) in connection.execute(_IN_FILES, [word.encode()])]


@pytest.fixture
def shop(postgres, server):
    memory = server.member("shop", role="administer")
    said = [f"Is {TOPIC} late with invoice {n}?" for n in range(5)] + ["Is staging rebuilt nightly?"]
    memory.record("s1", [Turn(role="user", text=text) for text in said])
    return memory


def test_the_tables_are_rewritten_but_not_the_audit_trail(postgres, shop):
    with psycopg.connect(postgres, autocommit=True) as connection:
        connection.execute("ANALYZE")
        assert {"events", "pg_statistic"} <= set(tables_with(postgres, TOPIC))
        trail = connection.execute("SELECT pg_relation_filenode('audit')").fetchone()
        assert shop.erase(TOPIC).complete
        assert connection.execute("SELECT pg_relation_filenode('audit')").fetchone() == trail
    assert tables_with(postgres, TOPIC) == []


@pytest.mark.parametrize("table", ["events", "audit"])
def test_a_long_reader_such_as_a_backup_puts_the_rewrite_off(postgres, server, shop, monkeypatch, table):
    with psycopg.connect(postgres) as backup, monkeypatch.context() as patch:
        patch.setattr("soneca.erasure.erasing._PATIENCE", 0)
        backup.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
        backup.execute(f"SELECT count(*) FROM {table}")
        assert not shop.erase(TOPIC).complete
        assert shop.status().turns == 1
    ChoreWorker(server.service).tidy()
    assert tables_with(postgres, TOPIC) == []


def test_the_rewrite_can_wait_for_quiet_hours(postgres, server, shop, configure, clock):
    configure("[postgresql]\nrewrite_hours = [3]")
    clock("2030-03-01T14:00:00")
    assert "rewrite_hours" in shop.erase(TOPIC).remaining[0]
    ChoreWorker(server.service).tidy()
    assert (shop.status().turns, "events" in tables_with(postgres, TOPIC)) == (1, True)
    clock("2030-03-02T03:10:00")
    ChoreWorker(server.service).tidy()
    assert tables_with(postgres, TOPIC) == []


def test_the_server_finishes_an_erasure_that_a_crash_cut_short(server, home, monkeypatch):
    shop = server.member("shop", role="administer")
    shop.remember(f"The client {TOPIC} pays by invoice")
    with monkeypatch.context() as patch:
        patch.setattr("soneca.store.purging.rewrite", lambda *_: 1 / 0)
        assert server.post(
            "/v1/erase", server.token("shop", role="administer"), json={"topic": TOPIC}
        ).is_error
    ChoreWorker(server.service).tidy()
    assert (shop.items(), list((home / "soneca/erasing").iterdir())) == ([], [])


def test_a_tenant_does_not_edit_the_machines_logs(server, home):
    shop, log = server.member("shop", role="administer"), home / "soneca/server.log"
    log.write_text("2026-03-01 WARNING the disk is nearly full\n")
    assert shop.erase("disk").complete
    assert "disk" in log.read_text()
