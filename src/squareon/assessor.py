"""Assesses a photo: measures it with a method, and applies the profile."""

import dataclasses
import functools
import hashlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from squareon.advice import translate_advice
from squareon.analysis import PortraitAnalysis
from squareon.checks import run_checks
from squareon.core.errors import CropError, ErrorCode, SettingsError, UnreadableImageError
from squareon.core.measurement import Measurement, Observation
from squareon.core.registry import CHECKS
from squareon.core.results import SCHEMA_VERSION, ImageInfo, Report, Verdict
from squareon.core.settings import Method, Settings
from squareon.cropping.document import DocumentPhoto, crop_to_document
from squareon.io.images import Photo, Source, read_file
from squareon.models.manifest import get_model_hash
from squareon.options import AssessmentOptions
from squareon.paper.method import PaperMethod
from squareon.profiles import list_profiles, load_profile
from squareon.scoring import apply_profile


class ModelMethod:
    def __init__(self) -> None:
        self.hashes = {"model": get_model_hash()}

    def measure(self, analysis: PortraitAnalysis, settings: Settings) -> Observation:
        return run_checks(analysis, settings)


class Assessor(AssessmentOptions):
    """Assesses photos. One can be shared between threads, or pickled to another process.

    It takes the keyword arguments of `AssessmentOptions`, and raises `SettingsError`.
    """

    settings: Settings
    _measurer: ModelMethod | PaperMethod

    def __post_init__(self) -> None:
        super().__post_init__()
        settings = self.resolve_settings()
        pose_model = Path(self.pose_model) if self.pose_model else None
        self._measurer = PaperMethod(pose_model) if self.method is Method.PAPER else ModelMethod()
        self.settings = replace(settings, **self._measurer.hashes)

    def assess(self, source: Source | Photo, *, file: str | None = None) -> Report:
        """Assess a path, an image file's bytes, a PIL image or an RGB array.

        `file` names the record if `source` is not a path. Raises `UnreadableImageError`.
        """
        photo = source if isinstance(source, Photo) else Photo(source)
        analysis = PortraitAnalysis(photo, mirrored=self.mirrored)
        return self.create_report(analysis, file or _get_file_name(source))

    def create_report(self, analysis: PortraitAnalysis, file: str | None) -> Report:
        """`assess`, for a caller that supplies the analysis or reads it afterwards."""
        photo, observation = analysis.photo, self._measurer.measure(analysis, self.settings)
        observation = replace(
            _unmirror_observation(observation) if self.mirrored else observation,
            method=self.method,
            file=file,
            sha256=photo.sha256,
            image=ImageInfo(*photo.size, photo.format, photo.byte_count),
        )
        return apply_profile(observation, self.settings)

    def assess_many(self, sources: Iterable[Source]) -> Iterator[Report]:
        """One report for each source, in order. An unreadable one gets an `error` report."""
        for source in sources:
            file, content = _get_file_name(source), source
            try:
                content = source if file is None else read_file(file)
                yield self.assess(content, file=file)
            except UnreadableImageError as error:
                sha256 = hashlib.sha256(content).hexdigest() if isinstance(content, bytes) else None
                yield self.create_error_report(file, str(error), error.code, sha256)

    def crop(self, source: Source | Photo, *, file: str | None = None) -> DocumentPhoto:
        """Crop a photo to the profile's document, and assess the resulting JPEG file.

        `file` names that record. Raises `CropError` if the photo has too little room or too few
        pixels, `SettingsError` if the profile is not a document's, and `UnreadableImageError`.
        """
        if (spec := self.get_profile().crop) is None:
            names = ", ".join(name for name in list_profiles() if load_profile(name).crop)
            raise SettingsError(f"cropping needs a profile with a [crop] table, such as {names}")
        verifier = dataclasses.replace(self, mirrored=False) if self.mirrored else self
        photo = source if isinstance(source, Photo) else Photo(source)
        assess = functools.partial(verifier.assess, file=file)
        try:
            return crop_to_document(photo, spec, self.settings, assess)
        except CropError as error:
            advice = translate_advice(error.advice, self.language)
            raise CropError(str(error), error.code, advice) from None

    def create_error_report(
        self,
        file: str | None,
        message: str,
        code: ErrorCode = ErrorCode.UNREADABLE_FILE,
        sha256: str | None = None,
    ) -> Report:
        """The record of an input that could not be read."""
        return Report(
            file=file,
            sha256=sha256,
            method=Method(self.method),
            settings=self.settings,
            verdict=Verdict.ERROR,
            error=message,
            schema=SCHEMA_VERSION,
            error_code=code.value,
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial(Assessor, **self.to_arguments()), ()


def _unmirror_observation(observation: Observation) -> Observation:
    """Describe the real person, given what was measured on their mirror image."""
    face, joints = observation.face, observation.joints
    return replace(
        observation,
        measurements={
            check_id: Measurement(CHECKS[check_id].mirror_sign * result.value + 0.0, result.error)
            for check_id, result in observation.measurements.items()
            if result.value is not None
        },
        face=face and replace(face, left_eye=face.right_eye, right_eye=face.left_eye),
        joints=joints and joints[::-1],
        visibilities=observation.visibilities[::-1],
    )


def _get_file_name(source: object) -> str | None:
    return os.fspath(source) if isinstance(source, str | os.PathLike) else None
