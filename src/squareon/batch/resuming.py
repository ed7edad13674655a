"""Matches the records of an earlier run to the files of this one, in constant memory."""

import os
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from squareon.batch.job import Outcome, Task, TaskResult
from squareon.core.errors import ErrorCode
from squareon.core.results import Report
from squareon.io.sources.names import (
    compute_name_key,
    format_portrait_name,
    hash_name,
    split_portrait_name,
    split_root,
)
from squareon.io.sources.source import ImageSource
from squareon.io.sources.storage import is_url

_TRANSIENT_ERRORS = ErrorCode.UNREADABLE_FILE, ErrorCode.OUT_OF_MEMORY, ErrorCode.MISSING_EXTRA
_SCHEMA = """
create table records (
    position integer primary key,  -- in the results file
    key blob,                      -- of the file's name
    portrait integer,
    sha256 text,                   -- null if the file must be read again
    verdict text,
    error text,
    relative_key blob,             -- of a relative name that does not exist from here
    new_name blob,                 -- the file whose path ends in that name
    origin blob,                   -- and the directory from which the name leads to it
    is_obsolete integer default 0  -- 2: unless the same error recurs
);
create table origins (origin blob primary key);  -- confirmed by an equal digest
"""
_INDEXES = """
create index by_key on records (key);
create index by_relative_key on records (relative_key) where relative_key is not null;
-- A run that was killed may have appended a record without removing the one that it replaces.
update records set is_obsolete = 1 where position in (
    select a.position from records a join records b using (key, portrait)
    where a.position < b.position);
"""


class ResumeIndex:
    """Decides, for each earlier record, whether it is kept, renamed or replaced.

    A record is kept while its file has the same SHA-256. One that was made in another working
    directory belongs to the file whose path ends in its name, once some such pair has equal
    digests. Records of files that this run does not visit are kept.
    """

    def __init__(self, reports: Iterable[Report]) -> None:
        self._database = sqlite3.connect("")
        self._database.executescript(_SCHEMA)
        self._database.executemany(
            "insert into records (position, key, portrait, sha256, verdict, error, relative_key)"
            " values (?, ?, ?, ?, ?, ?, ?)",
            (_create_row(position, report) for position, report in enumerate(reports)),
        )
        self._database.executescript(_INDEXES)
        self.record_count: int = self._query_value("select count(*) from records")
        self.unverified_count = 0
        self._has_relative_keys = self._query_value("select count(relative_key) from records")

    def close(self) -> None:
        self._database.close()

    def create_task(self, source: ImageSource) -> Task:
        if not self.record_count:
            return Task(source)
        rows = self._database.execute(
            "select portrait, sha256 from records"
            " where key = ? and sha256 is not null and not is_obsolete",
            (self._match_name(source.name),),
        )
        return Task(source, dict(rows))

    def visit_container(self, name: str) -> None:
        """Drop the error record of a directory or an archive. `merge_result` may restore it."""
        self._database.execute(
            "update records set is_obsolete = 2"
            " where key = ? and verdict = 'error' and not is_obsolete",
            (self._match_name(name),),
        )

    def merge_result(self, result: TaskResult) -> list[Outcome]:
        """Return the outcomes to append, and mark the records that they replace."""
        outcomes = {number: outcome for number, outcome in result.outcomes.items() if outcome}
        if not self.record_count:
            return list(outcomes.values())
        rows = self._database.execute(
            "select position, portrait, sha256, error, origin, is_obsolete from records"
            " where key = ? and is_obsolete != 1 and ? in (0, portrait)",
            (compute_name_key(result.name), result.portrait_number),
        ).fetchall()
        failure = outcomes.get(result.portrait_number)
        is_unreadable = failure and failure.report.error_code == ErrorCode.UNREADABLE_FILE
        if is_unreadable and any(sha256 and not state for _, _, sha256, _, _, state in rows):
            self.unverified_count += 1  # an outage must not replace a finished assessment
            return []
        for position, number, sha256, error, origin, state in rows:
            outcome = outcomes.get(number)
            if outcome and error and not sha256 and outcome.report.error == error:
                del outcomes[number]  # the same failure again
            elif not outcome and sha256 and origin and number in result.outcomes:
                self._database.execute("insert or ignore into origins values (?)", (origin,))
            is_obsolete = number in outcomes or number not in result.outcomes
            if is_obsolete or state:
                self._database.execute(
                    "update records set is_obsolete = ? where position = ?", (is_obsolete, position)
                )
        return list(outcomes.values())

    def finish(self) -> bool:
        """Return whether the results file needs `update_reports`."""
        self._database.execute(
            "update records set is_obsolete = 0, new_name = null"
            " where is_obsolete and origin is not null and origin not in origins"
        )
        return bool(
            self._query_value("select count(*) from records where is_obsolete or new_name not null")
        )

    def count_verdicts(self) -> Counter[str]:
        """Count the records that are kept."""
        query = "select verdict, count(*) from records where not is_obsolete group by verdict"
        return Counter(dict(self._database.execute(query)))

    def update_reports(self, reports: Iterable[Report]) -> Iterator[Report]:
        """Given all records of the results file, yield the current ones."""
        rows = self._database.execute(
            "select is_obsolete, portrait, new_name from records order by position"
        )
        for report in reports:
            is_obsolete, number, new_name = rows.fetchone() or (False, 0, None)
            if new_name:
                report = replace(report, file=format_portrait_name(number, os.fsdecode(new_name)))
            if not is_obsolete:
                yield report

    def _match_name(self, name: str) -> bytes:
        """Return the key of `name`, after giving it the records from another directory, if any."""
        key, (chain, root) = compute_name_key(name), split_root(name)
        if not self._has_relative_keys or is_url(root):
            return key
        if self._query_value("select count(*) from records where key = ?", key):
            return key
        parts = os.path.abspath(root).split(os.sep)
        for index in range(1, len(parts)):
            if self._database.execute(
                "update records set key = ?, relative_key = null, new_name = ?, origin = ?"
                " where relative_key = ?",
                (
                    key,
                    os.fsencode(name),
                    hash_name(os.sep.join(parts[:index])),
                    hash_name(chain + os.sep.join(parts[index:])),
                ),
            ).rowcount:
                break
        return key

    def _query_value(self, query: str, *parameters: object) -> int:
        return int(self._database.execute(query, parameters).fetchone()[0])


def _create_row(position: int, report: Report) -> tuple[object, ...]:
    number, name = split_portrait_name(report.file or "")
    chain, root = split_root(name)
    relative_key = None
    if not (is_url(root) or os.path.isabs(root) or os.path.lexists(root)):
        parts = (part for part in os.path.normpath(root).split(os.sep) if part != os.pardir)
        relative_key = hash_name(chain + os.sep.join(parts))
    sha256 = None if report.error_code in _TRANSIENT_ERRORS else report.sha256
    error = report.error and report.error.encode(errors="replace").decode()
    return (
        position,
        compute_name_key(name),
        number,
        sha256,
        report.verdict.value,
        error,
        relative_key,
    )
