"""The one list of assessment options. Python, the command line and HTTP all derive from it."""

import os
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import msgspec

from squareon.core.errors import SettingsError
from squareon.core.registry import CHECKS, get_check
from squareon.core.settings import ANGLE_NAMES, Limits, Method, Part, Range, Settings, parse_range
from squareon.messages import DEFAULT_LANGUAGE, resolve_language
from squareon.paper.method import create_paper_settings
from squareon.profiles import DEFAULT_PROFILE, Profile, load_profile


class TextOption(NamedTuple):
    """An option as the command line and a query string take it."""

    name: str
    type: Any
    help: str
    metavar: str | None = None
    affects_measurement: bool = False  # so it cannot be applied to stored records


def _declare_option(default: Any, *forms: TextOption, method: Method | None = None) -> Any:
    return field(default=default, metadata={"forms": forms, "method": method})


@dataclass(frozen=True, kw_only=True, eq=False)
class AssessmentOptions:
    """Validated options. Raises `SettingsError`.

    Attributes:
        method: "model", or "paper" for the paper's formula on MediaPipe's landmarks.
        profile: a bundled profile's name, a `.toml` file or a `Profile`.
        limits: symmetric limits on the angles, which override the profile.
        ranges: `(min, max)` by check ID, which override the profile and `limits`.
        skip: the IDs of checks to measure and store, but to leave out of the verdict.
        ignore: "head" or "shoulders", to leave that part's pose out of the verdict.
        measure_all: also measure the checks that the profile leaves out.
        mirrored: the inputs are mirror images; signs and advice still describe the real person.
        language: the tag of the advice's language, such as "de".
        threshold: the score that passes, 0.8 by default (paper only).
        pose_model: another of MediaPipe's landmark models, in place of lite (paper only).
    """

    method: Method | str = _declare_option(
        Method.MODEL,
        TextOption(
            "method", Method, "Our model (the default), or the paper's formula.", None, True
        ),
    )
    profile: str | os.PathLike[str] | Profile | None = _declare_option(
        None,
        TextOption("profile", str, f"The checks and their ranges; {DEFAULT_PROFILE} by default."),
        method=Method.MODEL,
    )
    limits: Limits | None = _declare_option(
        None,
        *(
            TextOption(name, float, f"The largest {name.replace('_', ' ')} that passes.", "DEGREES")
            for name in ANGLE_NAMES
        ),
        method=Method.MODEL,
    )
    ranges: Mapping[str, Range | tuple[float | None, float | None]] | None = _declare_option(
        None,
        TextOption("limit", list[str], "A check's range; either end is optional.", "ID=MIN:MAX"),
        method=Method.MODEL,
    )
    skip: Collection[str] = _declare_option(
        (),
        TextOption("skip", list[str], "Measure this check, but do not count it.", "ID"),
        method=Method.MODEL,
    )
    ignore: Part | str | None = _declare_option(
        None, TextOption("ignore", Part, "Leave this part's pose out of the verdict.")
    )
    measure_all: bool = _declare_option(
        False,
        TextOption("measure_all", bool, "Also measure checks outside the profile.", None, True),
        method=Method.MODEL,
    )
    mirrored: bool = _declare_option(
        False, TextOption("mirrored", bool, "The input is a mirror image.", None, True)
    )
    language: str = _declare_option(
        DEFAULT_LANGUAGE,
        TextOption("language", str, "The advice's language, such as de, en, es, fr or pt.", "TAG"),
    )
    threshold: float | None = _declare_option(
        None,
        TextOption("threshold", float, "Paper: the score that passes; 0.8 by default."),
        method=Method.PAPER,
    )
    pose_model: str | os.PathLike[str] | None = _declare_option(
        None,
        TextOption("pose_model", Path, "Paper: another MediaPipe landmark model.", "FILE", True),
        method=Method.PAPER,
    )

    def __post_init__(self) -> None:
        """Normalize each option, so that a copy in another process or directory is equal."""
        try:
            values: dict[str, Any] = {
                "method": Method(self.method),
                "ignore": None if self.ignore is None else Part(self.ignore),
                "ranges": {key: _convert_range(x) for key, x in (self.ranges or {}).items()}
                or None,
                "skip": (self.skip,) if isinstance(self.skip, str) else tuple(self.skip or ()),
                "language": resolve_language(self.language),
                "pose_model": None if self.pose_model is None else Path(self.pose_model).absolute(),
            }
        except (ValueError, TypeError) as error:
            raise SettingsError(str(error)) from error
        if not isinstance(self.profile, Profile | None):
            values["profile"] = load_profile(self.profile)
        for name, value in values.items():
            object.__setattr__(self, name, value)

    def get_profile(self) -> Profile:
        return self.profile if isinstance(self.profile, Profile) else load_profile(DEFAULT_PROFILE)

    def resolve_settings(self) -> Settings:
        """The settings of a record, without the hashes of the weights."""
        for option in fields(self):
            method = option.metadata.get("method")
            if method not in (None, self.method) and getattr(self, option.name) != option.default:
                name = "limits" if option.name == "ranges" else option.name
                raise SettingsError(f"method {self.method} takes no {name}; only {method} does")
        ignore = Part(self.ignore) if self.ignore else None
        if self.method is Method.PAPER:
            settings = create_paper_settings(self.threshold, ignore)
            return msgspec.structs.replace(
                settings, mirrored=bool(self.mirrored), language=self.language
            )

        profile = self.get_profile()
        ranges = profile.ranges | (self.limits.to_ranges() if self.limits else {})
        ranges |= {key: _convert_range(bounds) for key, bounds in (self.ranges or {}).items()}
        for check_id, bounds in ranges.items():
            get_check(check_id).validate_range(bounds)
        skipped_ids = {get_check(check_id).id for check_id in self.skip}
        return Settings(
            limits={name: ranges.get(name, Range()).get_symmetric_limit() for name in ANGLE_NAMES},
            ignore=ignore,
            mirrored=bool(self.mirrored),
            profile=profile.name,
            ranges={check_id: ranges[check_id] for check_id in CHECKS if check_id in ranges},
            skip=tuple(check_id for check_id in CHECKS if check_id in skipped_ids),
            measure_all=bool(self.measure_all),
            language=self.language,
        )

    def to_arguments(self) -> dict[str, Any]:
        """The keyword arguments that reproduce these options."""
        return {option.name: getattr(self, option.name) for option in fields(AssessmentOptions)}

    def override(self, text_values: Mapping[str, Any]) -> Self:
        """A copy with the values of `TEXT_OPTIONS` applied, by name. None keeps an option."""
        values = {name: value for name, value in text_values.items() if value not in (None, [])}
        limits = Limits(**{name: values.pop(name) for name in ANGLE_NAMES if name in values})
        ranges = limits.to_ranges() | _parse_ranges(values.pop("limit", ()))
        return replace(self, ranges={**(self.ranges or {}), **ranges}, **values)


TEXT_OPTIONS: list[TextOption] = [
    form for option in fields(AssessmentOptions) for form in option.metadata["forms"]
]


def _parse_ranges(texts: Iterable[str]) -> dict[str, Range]:
    """Raises `SettingsError` for a check with two ranges, of which one would be lost."""
    ranges: dict[str, Range] = {}
    for check_id, bounds in map(parse_range, texts):
        if check_id in ranges:
            raise SettingsError(
                f"limit names {check_id!r} twice: give both ends at once, as {check_id}=MIN:MAX"
            )
        ranges[check_id] = bounds
    return ranges


def _convert_range(bounds: Range | tuple[float | None, float | None]) -> Range:
    minimum, maximum = (bounds.min, bounds.max) if isinstance(bounds, Range) else bounds
    return Range(*(None if bound is None else float(bound) for bound in (minimum, maximum)))
