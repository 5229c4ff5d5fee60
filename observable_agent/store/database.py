"""Connections to SQLite or PostgreSQL, with the driver's errors turned into sentences."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from filelock import FileLock
from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, IntegrityError, SQLAlchemyError

from observable_agent.config import PREFIX
from observable_agent.errors import StoreError, UsageError, missing_extra
from observable_agent.store import migrations

SETTING = f"{PREFIX}DATABASE_URL"
_LOCK_ID = 0x0A6E47
_SQLITE_ADVICE = {
    "SQLITE_FULL": "is on a full disk. Free some space, then resume the run; its steps so far are kept",
    "SQLITE_IOERR": "can't be written, and the disk may be full. Free some space, then resume the run",
    "SQLITE_CORRUPT": "is damaged. Move it aside to start afresh; sqlite3's .recover can often save its runs",
    "SQLITE_NOTADB": f"is damaged, or isn't a SQLite file. Move it aside, or set {SETTING} to another",
    "SQLITE_BUSY": "is locked by another program. Close that program and try again",
}


class Database:
    def __init__(self, url: str) -> None:
        self.url = _parse(url)
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        self.name = str(self.url.database) if self.is_sqlite else self.url.set(query={}).render_as_string()
        self.engine = self._sqlite() if self.is_sqlite else self._postgresql()
        with self._explained(), self._first_open():
            with self.read() as connection:
                current = migrations.version(connection) == migrations.latest()
            if not current:
                with self.write(exclusive=True) as connection:
                    migrations.migrate(connection)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self._explained(), self.engine.connect() as connection:
            yield connection

    @contextmanager
    def write(self, *, exclusive: bool = False) -> Iterator[Connection]:
        """A transaction. Exclusive ones run one at a time, across processes."""
        with self._explained(), self.engine.begin() as connection:
            if self.is_sqlite:
                # Taking the lock first makes a writer wait its turn; upgrading a read lock would fail at once.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            elif exclusive:
                connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_LOCK_ID})")
            yield connection

    def _sqlite(self) -> Engine:
        engine = create_engine(self.url, connect_args={"timeout": 30, "isolation_level": None}, max_overflow=-1)

        @event.listens_for(engine, "connect")
        def configure(connection: Any, _: object) -> None:
            connection.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; PRAGMA foreign_keys=ON")

        return engine

    def _postgresql(self) -> Engine:
        try:
            return create_engine(self.url, pool_pre_ping=True, connect_args={"connect_timeout": 5})
        except ImportError:
            raise missing_extra("PostgreSQL", "cluster") from None

    def _first_open(self) -> AbstractContextManager[object]:
        """SQLite doesn't wait for a lock while it switches a new file to WAL, so processes take turns."""
        if not self.is_sqlite:
            return nullcontext()
        Path(self.name).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        return FileLock(f"{self.name}.lock")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except IntegrityError:
            raise
        except (SQLAlchemyError, OSError) as error:
            cause = getattr(error, "orig", error)
            code = "_".join(getattr(cause, "sqlite_errorname", "").split("_")[:2])
            detail = str(cause).partition("\n")[0]
            advice = _SQLITE_ADVICE.get(code, f"can't be used ({detail}). Check {SETTING}")
            raise StoreError(f"The database {self.name} {advice}.") from error


def _parse(text: str) -> URL:
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        url = None
    if url and url.get_backend_name() in ("postgresql", "postgres"):
        return url.set(drivername="postgresql+psycopg")
    if url and url.get_backend_name() == "sqlite" and url.database and url.database != ":memory:":
        return URL.create("sqlite", database=str(Path(url.database).expanduser().absolute()))
    raise UsageError(f"{SETTING} must be sqlite:///FILE or postgresql://USER@HOST/DATABASE.")
