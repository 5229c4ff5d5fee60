"""The tables. Only `events` is the truth about a run; `runs` holds who owns and drives it. See index.py too."""

from sqlalchemy import Boolean, Column, Double, ForeignKey, Index, Integer, MetaData, Table, Text

metadata = MetaData()

schema_version = Table("schema_version", metadata, Column("version", Integer, nullable=False))

runs = Table(
    "runs",
    metadata,
    Column("id", Text, primary_key=True),
    Column("created", Double, nullable=False),  # the run's date, which an import keeps
    Column("arrived", Double),  # when it was imported; for a stored try, just before its original
    Column("task", Text, nullable=False),
    Column("search", Text, nullable=False),  # the task and the answer, case-folded
    Column("model", Text, nullable=False),
    Column("outcome", Text),
    Column("parent", Text),
    Column("group_id", Text),
    Column("caller", Text),
    # The address stays out of the events, so that a run file can never tell us where to send a key.
    Column("base_url", Text),
    Column("imported", Boolean, nullable=False),
    Column("visitor", Text),
    Column("share", Text, unique=True),
    Column("driver", Text),
    Column("heartbeat", Double),
    # Whether its answer lacks a source, good only while `rules` names the rules in force.
    Column("flags", Text),
    Column("rules", Text),
    Column("findings", Text),  # see kept.py
    Index("runs_by_time", "created"),
    Index("runs_by_arrival", "arrived"),
    Index("runs_by_group", "group_id"),
    Index("runs_by_visitor", "visitor", "created"),
    Index("runs_by_outcome", "outcome", "created"),
    Index("runs_by_parent", "parent"),
)

events = Table(
    "events",
    metadata,
    Column("run_id", Text, ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True),
    Column("seq", Integer, primary_key=True, autoincrement=False),
    Column("type", Text, nullable=False),
    Column("data", Text, nullable=False),  # not JSONB, which rejects the \u0000 that pages contain
)

starts = Table(
    "starts",
    metadata,
    Column("time", Double, nullable=False, index=True),
    Column("visitor", Text, nullable=False),
    Column("address", Text, nullable=False),
    Column("run_id", Text),  # while the start may still be given back
)

spent_quotas = Table(
    "spent_quotas",
    metadata,
    Column("model", Text, nullable=False),
    Column("until", Double, nullable=False),
)

batches = Table(
    "batches",
    metadata,
    Column("id", Text, primary_key=True),
    Column("created", Double, nullable=False),
    Column("name", Text, nullable=False),
    Column("model", Text, nullable=False),
    Column("fingerprint", Text, nullable=False, index=True),
    Column("made_with", Text),  # JSON: its prompt, tools and settings
)

batch_rows = Table(
    "batch_rows",
    metadata,
    Column("batch_id", Text, ForeignKey("batches.id", ondelete="CASCADE"), primary_key=True),
    Column("position", Integer, primary_key=True, autoincrement=False),
    Column("data", Text, nullable=False),
    Column("run_id", Text, ForeignKey("runs.id", ondelete="SET NULL"), index=True),
)

# The processes that are working through a batch, also between its rows and while they wait out a rate limit.
batch_drivers = Table(
    "batch_drivers",
    metadata,
    Column("batch_id", Text, ForeignKey("batches.id", ondelete="CASCADE"), primary_key=True),
    Column("driver", Text, primary_key=True),
    Column("heartbeat", Double, nullable=False),
)
