"""Profiles: named sets of ranges, one TOML file each. A leading underscore hides a base file."""

import functools
import json
import os
import tomllib
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from squareon.core.errors import SettingsError
from squareon.core.registry import CHECKS, get_check
from squareon.core.settings import Range

DEFAULT_PROFILE = "portrait"
MAX_PROFILE_BYTES = 1_000_000
_DIRECTORY = Path(__file__).parent


class CropSpec(Struct, frozen=True, forbid_unknown_fields=True):
    """A document's print size, and its preferred size in pixels.

    The head's size and position, the smallest size and the file's size follow the ranges of the
    profile's Layout checks.
    """

    width_mm: Annotated[float, Meta(ge=10, le=150)]
    height_mm: Annotated[float, Meta(ge=10, le=150)]
    width_px: Annotated[int, Meta(ge=32, le=4000)]
    height_px: Annotated[int, Meta(ge=32, le=4000)]


class Profile(Struct, frozen=True, kw_only=True):
    """`ranges` is by check ID, and includes what the profile inherits."""

    name: str
    title: str = ""
    sources: tuple[str, ...] = ()
    ranges: dict[str, Range]
    crop: CropSpec | None = None

    def to_toml(self) -> str:
        """A self-contained file that `load_profile` reads."""

        def quote(text: str) -> str:
            return json.dumps(text, ensure_ascii=False)

        lines = [f"name = {quote(self.name)}", f"title = {quote(self.title)}", "sources = ["]
        lines += [*(f"    {quote(source)}," for source in self.sources), "]", "", "[checks]"]
        for check_id, check in CHECKS.items():
            if bounds := self.ranges.get(check_id):
                ends = msgspec.structs.asdict(bounds).items()
                table = ", ".join(f"{key} = {x:.10g}" for key, x in ends if x is not None)
                lines.append(f"{check_id} = {{ {table} }}" + f"  # {check.unit}" * bool(check.unit))
        if self.crop:
            crop = msgspec.structs.asdict(self.crop)
            lines += ["", "[crop]", *(f"{key} = {value:g}" for key, value in crop.items())]
        return "\n".join(lines) + "\n"


class _ProfileFile(Struct, forbid_unknown_fields=True):
    name: str | None = None
    title: str = ""
    extends: str | None = None
    sources: tuple[str, ...] = ()
    checks: dict[str, Any] = {}
    crop: CropSpec | None = None


def list_profiles() -> list[str]:
    """The names of the bundled profiles."""
    return sorted(path.stem for path in _DIRECTORY.glob("[!_]*.toml"))


def load_profile(source: str | os.PathLike[str]) -> Profile:
    """Load a bundled profile by name, or a `.toml` file. Raises `SettingsError`."""
    if isinstance(source, str) and not source.lower().endswith(".toml"):
        return _load_bundled_profile(source)
    return _load_profile_file(Path(source), ())


@functools.cache
def _load_bundled_profile(name: str) -> Profile:
    if name not in (path.stem for path in _DIRECTORY.glob("*.toml")):
        raise SettingsError(
            f"unknown profile {name!r}: expected a .toml file or one of "
            + ", ".join(list_profiles())
        )
    return _load_profile_file(_DIRECTORY / f"{name}.toml", ())


def _load_profile_file(path: Path, descendants: tuple[Path, ...]) -> Profile:
    try:
        if path.resolve() in descendants:
            raise SettingsError("`extends` forms a cycle")
        with path.open("rb") as file:
            content = file.read(MAX_PROFILE_BYTES + 1)
        if len(content) > MAX_PROFILE_BYTES:
            raise SettingsError(f"the file exceeds {MAX_PROFILE_BYTES:,} bytes")
        document = msgspec.convert(tomllib.loads(content.decode("utf-8-sig")), _ProfileFile)
        base = Profile(name="", ranges={})
        if document.extends and document.extends.lower().endswith(".toml"):
            base = _load_profile_file(
                path.parent / document.extends, (*descendants, path.resolve())
            )
        elif document.extends:
            base = _load_bundled_profile(document.extends)
        ranges = _merge_ranges(base.ranges, document.checks)
    except OSError as error:
        raise SettingsError(f"cannot read the profile {path}: {error.strerror}") from error
    except (ValueError, msgspec.ValidationError) as error:
        raise SettingsError(f"profile {path}: {error}") from error
    return Profile(
        name=document.name or path.stem,
        title=document.title,
        sources=(*document.sources, *base.sources),
        ranges=ranges,
        crop=document.crop or base.crop,
    )


def _merge_ranges(inherited: dict[str, Range], entries: dict[str, Any]) -> dict[str, Range]:
    ranges = dict(inherited)
    for check_id, entry in entries.items():
        check = get_check(check_id)
        if entry is False:
            ranges.pop(check_id, None)
            continue
        try:
            ranges[check_id] = msgspec.convert(entry, Range)
        except msgspec.ValidationError as error:
            raise SettingsError(
                f"checks.{check_id} must be {{ min = NUMBER, max = NUMBER }} or false: {error}"
            ) from error
        check.validate_range(ranges[check_id])
    if not ranges:
        raise SettingsError("no checks: add a [checks] table, or `extends`")
    return ranges
