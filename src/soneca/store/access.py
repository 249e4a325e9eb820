"""One caller's way into one memory. Every operation above the store takes an `Access`."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace

from soneca.host import clock
from soneca.host.caller import PERSON
from soneca.host.project import Project
from soneca.host.settings import Settings
from soneca.language import terms
from soneca.model.item import Authority
from soneca.model.turn import Origin
from soneca.store import log, spaces
from soneca.store.database import Database
from soneca.store.transaction import Tx


@dataclass(frozen=True, kw_only=True)
class Access:
    """`dataclasses.replace` gives the same memory under another agent, origin or batch."""

    database: Database
    project: Project
    settings: Settings
    user: str | None  # an end user, whose memory is apart from everyone else's
    space: int
    personal: int
    agent: str
    origin: Origin
    batch: str | None = None
    reflective: bool = False  # it may reach its owner's reflective records

    @classmethod
    def to(cls, database: Database, project: Project, agent: str, user: str | None) -> "Access":
        own, personal = _spaces_of(database, project, user)
        access = cls(
            database=database,
            project=project,
            settings=Settings(project.folder),
            user=user,
            space=own.id,
            personal=personal.id,
            agent=agent,
            origin=Origin.TYPED if agent == PERSON else Origin.AGENT,
        )
        for space in {own, personal}:
            if space.terms_version != terms.VERSION:
                with access.write() as tx:
                    log.rebuild(tx, space.id)
        return access

    def for_user(self, user: str | None) -> "Access":
        own, personal = _spaces_of(self.database, self.project, user)
        return replace(self, user=user, space=own.id, personal=personal.id)

    def reach(self, tx: Tx) -> list[spaces.Space]:
        """The caller's own spaces first, then for the project's owner those of its end users."""
        others = [] if self.user else spaces.of_project(tx, self.project.key)
        return [spaces.get(tx, space) for space in tx.spaces] + [space for space in others if space.user]

    @property
    def authority(self) -> Authority:
        return Authority.PERSON if self.origin is Origin.TYPED else Authority.AGENT

    def read(self) -> AbstractContextManager[Tx]:
        return self._transaction(write=False, durable=False)

    def write(self, *, durable: bool = True, patient: bool = True) -> AbstractContextManager[Tx]:
        """All or nothing. Other writers wait meanwhile, so do slow work before it.

        Bookkeeping that a power cut may lose need not be `durable`, which saves a wait for the disk.
        One that is not `patient` raises Unavailable when another writer holds it up.
        """
        return self._transaction(write=True, durable=durable, patient=patient)

    @contextmanager
    def _transaction(self, *, write: bool, durable: bool, patient: bool = True) -> Iterator[Tx]:
        with self.database.transaction(
            write=write, durable=durable, patient=patient, space=self.space
        ) as connection:
            yield Tx(
                connection,
                self.space,
                self.personal,
                self.agent,
                self.origin,
                clock.now(),
                self.project.root,
                self.project.checkout,
                self.batch,
            )


def _spaces_of(database: Database, project: Project, user: str | None) -> tuple[spaces.Space, spaces.Space]:
    own = project.key, user or spaces.OWNER
    personal = own if user else (spaces.PERSONAL, spaces.OWNER)
    with database.transaction(write=False) as connection:
        found = spaces.named(connection, *own), spaces.named(connection, *personal)
        root = spaces.known_projects(connection, project.key).get(project.key)
    if found[0] and found[1] and root and (root == project.root or root.is_dir()):
        return found[0], found[1]
    with database.transaction(write=True) as connection:
        spaces.register(connection, project.key, project.root)
        return spaces.ensure(connection, *own), spaces.ensure(connection, *personal)
