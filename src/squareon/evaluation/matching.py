"""Joins the photos that a table names with the rows of a `Source`."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from squareon.core.errors import TableError
from squareon.evaluation.sources import Source
from squareon.io.file_names import split_file_name
from squareon.io.tables import ENCODING_MESSAGE, has_invalid_bytes


def match_photos(
    source: Source,
    files: Sequence[str],
    hashes: Sequence[str],
    create_error: Callable[[int, str], TableError],
) -> list[int]:
    """Each photo's index in `source`: by SHA-256 if both sides have one, and else by name.

    Either name may lack leading directories. Unless exactly one row matches, this raises
    `create_error(index in files, cause)`. `hashes` is empty, or as long as `files`.
    """
    parts = {file: split_file_name(file) for file in dict.fromkeys(files)}
    queries = set(parts.values())
    by_name, by_suffix = defaultdict(list), defaultdict(list)
    for index, name in enumerate(map(split_file_name, source.files)):
        by_name[name].append(index)
        for suffix in queries.intersection(name[start:] for start in range(1, len(name))):
            by_suffix[suffix].append(index)
    by_hash = {sha256: index for index, sha256 in enumerate(source.hashes if hashes else [])}

    def match_photo(file: str, sha256: str) -> int:
        if sha256 and sha256 in by_hash:
            return by_hash[sha256]
        name = parts[file]
        shorter = (by_name[name[i:]] for i in range(1, len(name)) if name[i:] in by_name)
        matches = by_name.get(name) or by_suffix.get(name) or next(shorter, [])
        if len(matches) != 1:
            cause = f"could be any of {len(matches)} photos" if matches else "is not"
            hint = f"; {ENCODING_MESSAGE}" if has_invalid_bytes(file) else ""
            raise create_error(files.index(file), f"{file!r} {cause} in {source.name}{hint}")
        if sha256 and source.hashes and source.hashes[matches[0]]:
            cause = f"{file!r} in {source.name} is not the photo that was labelled"
            raise create_error(files.index(file), f"{cause}: its sha256 differs")
        return matches[0]

    if hashes:
        return list(map(match_photo, files, hashes))
    indices = {file: match_photo(file, "") for file in parts}
    return list(map(indices.__getitem__, files))
