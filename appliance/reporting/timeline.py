"""Sorts entries by time in a temporary file, so that a log of any length takes little memory."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing

import msgspec

from appliance.errors import IrispadError
from appliance.reporting.entries import Entry, Timed


def in_order(entries: Iterable[Timed]) -> Iterator[Timed]:
    """An entry that came twice, as from two exports that overlap, is given once."""
    encode, decode = msgspec.msgpack.Encoder().encode, msgspec.msgpack.Decoder(Entry).decode
    try:
        with closing(sqlite3.connect("")) as store:  # a database without a name goes when it is closed
            store.execute("CREATE TABLE entries (time REAL, entry, PRIMARY KEY (time, entry)) WITHOUT ROWID")
            store.executemany(
                "INSERT OR IGNORE INTO entries VALUES (?, ?)",
                ((time, encode(entry)) for time, entry in entries),
            )
            for time, entry in store.execute("SELECT time, entry FROM entries ORDER BY time, entry"):
                yield time, decode(entry)
    except sqlite3.OperationalError as error:
        raise IrispadError(f"cannot sort the log: {error}", "Set TMPDIR to a folder with room") from error
