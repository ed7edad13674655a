"""The routes that turn records and ratings into CSV, and ratings into agreement figures."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from typing import Any, TypeVar

from fastapi import APIRouter, Request, Response

from squareon.core.errors import TableError
from squareon.core.results import Report
from squareon.core.settings import DEFAULT_THRESHOLD
from squareon.io.cells import format_csv_line
from squareon.io.records import format_csv_record, get_columns
from squareon.server.engine import AppEngine
from squareon.server.json_arrays import parse_json_array
from squareon.server.schemas import RECORD_SCHEMA, Rating

T = TypeVar("T")

# One thread, apart from those for photos: tables cannot starve them, and Matplotlib is not
# thread-safe.
_EXECUTOR = ThreadPoolExecutor(1)

router = APIRouter()


class CsvResponse(Response):
    media_type = "text/csv"

    def render(self, content: str) -> bytes:
        return content.encode(errors="backslashreplace")  # a file's name need not be valid Unicode


def _describe_array_body(item_schema: dict[str, Any]) -> dict[str, Any]:
    content = {"application/json": {"schema": {"type": "array", "items": item_schema}}}
    return {"requestBody": {"required": True, "content": content}}


_RECORDS_BODY = _describe_array_body(RECORD_SCHEMA)
_RATINGS_BODY = _describe_array_body(Rating.model_json_schema())


@router.post("/results.csv", response_class=CsvResponse, openapi_extra=_RECORDS_BODY)
async def export_results(request: Request) -> str:
    """Records as the table that `squareon check --format csv` writes."""
    reports = parse_json_array(await request.body(), Report.from_dict)
    return await _run_in_thread(_format_csv, get_columns(), map(format_csv_record, reports))


@router.post("/labels.csv", response_class=CsvResponse, openapi_extra=_RATINGS_BODY)
async def export_labels(request: Request) -> str:
    """Ratings as a table that `squareon evaluate` reads."""
    ratings = parse_json_array(await request.body(), Rating.model_validate)
    rows = ((rating.file, rating.rater, rating.label, rating.sha256) for rating in ratings)
    header = "file", "rater", "label", "sha256"
    return await _run_in_thread(_format_csv, header, map(format_csv_line, rows))


@router.post("/agreement", openapi_extra=_RATINGS_BODY)
async def compute_agreement(request: Request, engine: AppEngine) -> dict[str, Any]:
    """Scores against mean labels, and the paper's plots as SVG. `sha256` identifies a photo."""
    ratings = parse_json_array(await request.body(), Rating.model_validate)
    threshold = engine.defaults.settings.threshold
    return await _run_in_thread(
        _compare_ratings, ratings, DEFAULT_THRESHOLD if threshold is None else threshold
    )


async def _run_in_thread(job: Callable[..., T], *arguments: object) -> T:
    """The arguments are generators, so the body is parsed on that thread too."""
    return await asyncio.get_running_loop().run_in_executor(_EXECUTOR, job, *arguments)


def _format_csv(header: Sequence[str], lines: Iterable[str]) -> str:
    return format_csv_line(header) + "".join(lines)


def _compare_ratings(ratings: Iterable[Rating], threshold: float) -> dict[str, Any]:
    # Imported lazily: they are slow and large, and a kiosk never needs them.
    from squareon.evaluation.agreement import score_agreement
    from squareon.evaluation.figures import paper_figures, to_svg
    from squareon.evaluation.raters import consensus, rater_agreement

    photos = defaultdict(list)
    for rating in ratings:
        if rating.score is not None:
            photos[(rating.sha256 or "").lower() or rating.file, rating.score].append(rating.label)
    if not photos:
        raise TableError("no photo has both a label and a score")
    scores = [score for _, score in photos]
    labels = [consensus(ratings) for ratings in photos.values()]
    raters = rater_agreement(photos.values())
    figures = paper_figures(scores, labels, threshold=threshold)
    plots = {title: to_svg(figure) for title, figure in figures.items()}
    metrics = score_agreement(scores, labels, threshold=threshold).to_dict()
    return metrics | {"raters": raters and asdict(raters), "plots": plots}
