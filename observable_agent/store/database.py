"""Connections to SQLite or PostgreSQL, with the driver's errors turned into sentences."""

import weakref
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock
from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, IntegrityError, SQLAlchemyError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError

from observable_agent.config import PREFIX
from observable_agent.errors import StoreError, UsageError, missing_extra
from observable_agent.store import migrations
from observable_agent.store.outage import OutageError

SETTING = f"{PREFIX}DATABASE_URL"
IDLE_SECONDS = 5
"""PostgreSQL ends a transaction that is silent for this long, so a frozen process can't keep its locks."""
_LOCK_ID = 0x0A6E47
_CONNECTING = {
    "connect_timeout": "5",
    "client_encoding": "utf8",
    "application_name": "observable-agent",
    # Without these, a server that vanishes is waited for for hours.
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "tcp_user_timeout": "30000",
}
_PASSING_STATES = ("08", "57P", "40", "53300", "25P03")
"""Connection lost, shutting down, deadlock, too many connections, idle for too long."""
_SQLITE_ADVICE = {
    "SQLITE_FULL": "is on a full disk. Free some space, then resume the run; its steps so far are kept",
    "SQLITE_IOERR": "can't be written, and the disk may be full. Free some space, then resume the run",
    "SQLITE_CORRUPT": "is damaged. Move it aside to start afresh; sqlite3's .recover can often save its runs",
    "SQLITE_NOTADB": f"is damaged, or isn't a SQLite file. Move it aside, or set {SETTING} to another",
    "SQLITE_BUSY": "is locked by another program. Close that program and try again",
}


class Database:
    def __init__(self, url: str, *, create: bool = True) -> None:
        self.url = _parse(url)
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        self.name = str(self.url.database if self.is_sqlite else self.url.set(drivername="postgresql", query={}))
        self.engine = self._sqlite() if self.is_sqlite else self._postgresql()
        with self.explained(), self._first_open():
            with self.read() as connection:
                version = migrations.version(connection)
            if not (version or create):
                raise UsageError(f"The database {self.name} holds no history of Observable Agent. Choose another.")
            if version != migrations.latest():
                with self.write(exclusive=True) as connection:
                    migrations.migrate(connection)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self.explained(), self.engine.connect() as connection:
            yield connection

    @contextmanager
    def write(self, *, exclusive: bool = False) -> Iterator[Connection]:
        """A transaction. Exclusive ones run one at a time, across processes."""
        with self.explained(), self.engine.begin() as connection:
            if self.is_sqlite:
                # Taking the lock first makes a writer wait its turn; upgrading a read lock would fail at once.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                connection.exec_driver_sql(f"BEGIN; SET LOCAL idle_in_transaction_session_timeout = '{IDLE_SECONDS}s'")
                if exclusive:
                    connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_LOCK_ID})")
            yield connection

    def write_once(self) -> AbstractContextManager[Connection]:
        """For a single statement. It is committed with no further word from us, so no lock waits on this process."""
        return self.read()

    def own_connection(self) -> Any:
        """One of the driver's, outside the pool, with no transaction."""
        arguments, options = self.engine.dialect.create_connect_args(self.engine.url)
        return self.engine.dialect.connect(*arguments, **options, autocommit=True)

    def _sqlite(self) -> Engine:
        options = {"timeout": 30, "isolation_level": None}
        engine = create_engine(self.url, connect_args=options, max_overflow=-1, hide_parameters=True)
        # Closing moves the write-ahead log into the file itself, and a command's exit collects no garbage.
        weakref.finalize(self, engine.dispose)

        @event.listens_for(engine, "connect")
        def configure(connection: Any, _: object) -> None:
            connection.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; PRAGMA foreign_keys=ON")

        return engine

    def _postgresql(self) -> Engine:
        url = self.url.set(query={**_CONNECTING, **self.url.query})
        try:
            return create_engine(url, isolation_level="AUTOCOMMIT", pool_pre_ping=True, hide_parameters=True)
        except ImportError:
            raise missing_extra("PostgreSQL", "cluster") from None

    def _first_open(self) -> AbstractContextManager[object]:
        """SQLite doesn't wait for a lock while it switches a new file to WAL, so processes take turns."""
        if not self.is_sqlite:
            return nullcontext()
        Path(self.name).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        return FileLock(f"{self.name}.lock", mode=_made_private(Path(self.name)))

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except IntegrityError:
            raise
        except (SQLAlchemyError, OSError, self.engine.dialect.loaded_dbapi.Error) as error:
            cause = getattr(error, "orig", error)
            code = "_".join(getattr(cause, "sqlite_errorname", "").split("_")[:2])
            detail = str(cause).partition("\n")[0]
            advice = _SQLITE_ADVICE.get(code, f"can't be used ({detail}). Check {SETTING}")
            kind = OutageError if self._may_pass(cause) else StoreError
            raise kind(f"The database {self.name} {advice}.") from error

    def _may_pass(self, cause: BaseException) -> bool:
        if self.is_sqlite:
            return False
        if state := getattr(cause, "sqlstate", None):
            return bool(state.startswith(_PASSING_STATES))
        return isinstance(cause, self.engine.dialect.loaded_dbapi.OperationalError | PoolTimeoutError)


def _made_private(path: Path) -> int:
    """Gives the file's mode, which SQLite copies to its side files. A mode that lets in only a group was chosen."""
    real = path.resolve()
    with suppress(FileExistsError):  # never opened if it is there: closing it would drop SQLite's locks
        real.touch(mode=0o600, exist_ok=False)
    for file in (real, Path(f"{real}-wal"), Path(f"{real}-shm"), Path(f"{path}.lock")):
        with suppress(OSError):  # absent, another user's, or on a disk that has no modes
            if file.is_file() and file.stat().st_mode & 0o007:
                file.chmod(0o600)
    return real.stat().st_mode & 0o666


def _parse(text: str) -> URL:
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        url = None
    if url and url.get_backend_name() in ("postgresql", "postgres"):
        # Part of the password would be taken for the host, and shown in messages.
        if text.partition("://")[2].partition(":")[2].count("@") > 1:
            raise UsageError("The database's password seems to hold an @. In a URL, write it as %40.")
        return url.set(drivername="postgresql+psycopg")
    if url and url.get_backend_name() == "sqlite" and url.database and url.database != ":memory:":
        return URL.create("sqlite", database=str(Path(url.database).expanduser().absolute()))
    raise UsageError(f"{SETTING} must be sqlite:///FILE or postgresql://USER@HOST/DATABASE.")
