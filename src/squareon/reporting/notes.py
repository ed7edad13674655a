"""The caveats that the page shows under its summary, and that the command prints."""

import itertools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from squareon.batch.skipped import read_skipped
from squareon.reporting.grouping import UNMATCHED_GROUP
from squareon.reporting.summary import MAX_ORIGINS, Summary
from squareon.reporting.thumbnails import Key, Thumbnail

MAX_EXAMPLES = 3


def list_notes(summary: Summary, result_paths: Sequence[Path]) -> Iterator[str]:
    if (count := len(summary.origins)) > 1:
        amount = f"{count} or more" if count == MAX_ORIGINS else count
        yield f"The records have {amount} different settings, so their verdicts may not compare."
    if count := summary.repeat_count:
        yield f"Repeated records left out, so that each photo counts once: {count:,}."
    if count := summary.copy_count:
        yield f"Files that are exact copies of another, and are counted too: {count:,}."
    unmatched = [g[UNMATCHED_GROUP].total for g in summary.groups.values() if UNMATCHED_GROUP in g]
    if unmatched:
        yield f"Photos that are not in the metadata table: {unmatched[0]:,}."
    for path in dict.fromkeys(result_paths):
        names = read_skipped(path)
        if examples := list(itertools.islice(names, MAX_EXAMPLES)):
            count = len(examples) + sum(1 for _ in names)
            listing = ", ".join(examples) + ", …" * (count > len(examples))
            yield f"Files that were not photos, and are not in {path.name}: {count:,} ({listing})."


def list_thumbnail_notes(thumbnails: Mapping[Key, Thumbnail]) -> Iterator[str]:
    causes = Counter(thumbnail.cause for thumbnail in thumbnails.values() if thumbnail.cause)
    for cause, count in causes.most_common(MAX_EXAMPLES):
        example = next(file for (file, _), item in thumbnails.items() if item.cause == cause)
        yield f"Thumbnails missing: {count:,} of {len(thumbnails):,}, such as {example}: {cause}."
