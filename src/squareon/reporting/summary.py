"""Aggregates any number of records in flat memory."""

import heapq
import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from squareon.core.errors import TableError
from squareon.core.registry import CHECKS, Check
from squareon.core.results import Report, Verdict
from squareon.reporting.batches import VERDICT_CODES, Cutoffs, Origin, RecordBatch, read_batches
from squareon.reporting.deduplication import PhotoSet, open_temporary_database
from squareon.reporting.grouping import (
    MAX_GROUPS,
    UNMATCHED_GROUP,
    Grouper,
    Metadata,
    create_groupers,
)

BIN_COUNT = 40
MAX_ORIGINS = 20
_Z_95 = 1.959964


@dataclass
class Tally:
    """The numbers of photos by verdict, and by reason."""

    verdicts: Counter[Verdict] = field(default_factory=Counter)
    reasons: Counter[str] = field(default_factory=Counter)

    def add(self, verdict: Verdict, reasons: Sequence[str], count: int) -> None:
        self.verdicts[verdict] += count
        for reason in reasons:
            self.reasons[reason] += count

    @property
    def total(self) -> int:
        return self.verdicts.total()

    @property
    def pass_rate(self) -> float:
        return self.verdicts[Verdict.PASS] / self.total

    @property
    def pass_rate_interval(self) -> tuple[float, float]:
        """Wilson's 95% interval."""
        rate, weight = self.pass_rate, _Z_95**2 / self.total
        half_width = math.sqrt(weight * rate * (1 - rate) + weight**2 / 4)
        low, high = ((rate + weight / 2 + x) / (1 + weight) for x in (-half_width, half_width))
        return min(rate, max(0.0, low)), max(rate, min(1.0, high))


class CheckSummary:
    """A check's numbers of `fail` and `review`, and a histogram of its values over its scale."""

    def __init__(self, check: Check) -> None:
        self.check = check
        self.verdicts = dict.fromkeys([Verdict.FAIL, Verdict.REVIEW], 0)
        self.bins = np.zeros(BIN_COUNT, np.int64)

    def add_results(self, values: NDArray[np.float64], verdicts: NDArray[np.uint8]) -> None:
        for verdict in self.verdicts:
            self.verdicts[verdict] += int(np.count_nonzero(verdicts == VERDICT_CODES[verdict]))
        start, end = self.check.scale
        positions = (values[~np.isnan(values)] - start) / (end - start) * BIN_COUNT
        self.bins += np.bincount(positions.clip(0, BIN_COUNT - 1).astype(int), minlength=BIN_COUNT)


class Summary:
    """Counts, histograms, and the `listed_count` worst records of each verdict except pass.

    Attributes:
        groups: by what the photos are grouped by, then by group.
        origins: the first `MAX_ORIGINS` distinct ones, each with the name of one of its photos.
        repeat_count: the records that were excluded because their photo had a later one.
        copy_count: the counted photos that have the same bytes as another.
    """

    def __init__(self, listed_count: int, groupers: Mapping[str, Grouper]) -> None:
        self.overall = Tally()
        self.groups: dict[str, dict[str, Tally]] = {name: defaultdict(Tally) for name in groupers}
        self.checks = {check_id: CheckSummary(check) for check_id, check in CHECKS.items()}
        self.origins: dict[Origin, str] = {}
        self.repeat_count = self.copy_count = 0
        self._listed_count, self._groupers = listed_count, groupers
        self._heaps: dict[Verdict, list[tuple[float, int, Report]]] = defaultdict(list)
        self._order = itertools.count(step=-1)

    def add_batch(self, batch: RecordBatch, is_new: list[bool], path: Path) -> None:
        """Count the records of `batch` whose `is_new` is True, and the others as repeats."""
        self.repeat_count += is_new.count(False)
        self._count_outcomes(batch, is_new, path)
        mask = np.array(is_new, bool)
        for check_id, values in batch.values.items():
            self.checks[check_id].add_results(values[mask], batch.verdicts[check_id][mask])
        for origin, indices in batch.origins.items():
            if len(self.origins) < MAX_ORIGINS and (new_indices := indices[mask[indices]]).size:
                self.origins.setdefault(origin, batch.photos[new_indices[0]][0])
        for index, (excess, report) in batch.candidates.items():
            if is_new[index]:
                heap = self._heaps[report.verdict]
                push = heapq.heappush if len(heap) < self._listed_count else heapq.heappushpop
                push(heap, (excess, next(self._order), report))

    def get_cutoffs(self) -> Cutoffs:
        """For each verdict, the excess that a further record must exceed to be listed."""
        full_heaps = {v: heap for v, heap in self._heaps.items() if len(heap) == self._listed_count}
        cutoffs = {verdict: heap[0][0] for verdict, heap in full_heaps.items()}
        return dict.fromkeys(Verdict, -math.inf) | cutoffs | {Verdict.PASS: math.inf}

    def list_worst(self, verdict: Verdict) -> list[Report]:
        return [report for *_, report in sorted(self._heaps[verdict], reverse=True)]

    def _count_outcomes(self, batch: RecordBatch, is_new: list[bool], path: Path) -> None:
        photos = list(itertools.compress(batch.photos, is_new))
        outcomes = list(itertools.compress(batch.outcomes, is_new))
        for outcome, count in Counter(outcomes).items():
            self.overall.add(*outcome, count)
        for name, grouper in self._groupers.items():
            groups, group_names = self.groups[name], grouper(photos, path)
            for (group, outcome), count in Counter(zip(group_names, outcomes, strict=True)).items():
                groups[group].add(*outcome, count)
            if len(groups) > MAX_GROUPS:
                raise TableError(
                    f"--group-by {name} gives over {MAX_GROUPS:,} groups; see --folder-depth"
                )


def summarize_results(
    paths: Sequence[Path],
    *,
    listed_count: int = 500,
    group_by: Sequence[str] = (),
    metadata_path: Path | None = None,
    directory_depth: int | None = None,
    workers: int | None = None,
) -> Summary:
    """Counts each photo once, by its record in the last of `paths`. Raises `TableError`."""
    with closing(open_temporary_database()) as database:
        metadata = Metadata(metadata_path, group_by, database) if metadata_path else None
        summary = Summary(listed_count, create_groupers(group_by, metadata, directory_depth))
        photos = PhotoSet(database)
        for path in reversed(paths):
            for batch in read_batches(path, summary.get_cutoffs, workers):
                is_error = (verdict == "error" for verdict, _ in batch.outcomes)
                summary.add_batch(batch, list(map(photos.add, batch.photos, is_error)), path)
        summary.copy_count = photos.count_copies()
    if not summary.overall.total:
        raise TableError(f"{', '.join(map(str, paths))} has no records")
    if any(list(groups) == [UNMATCHED_GROUP] for groups in summary.groups.values()):
        example = next(iter(summary.origins.values()))
        raise TableError(
            f"no row of {metadata_path} names a photo in the results, such as {example!r}"
        )
    return summary
