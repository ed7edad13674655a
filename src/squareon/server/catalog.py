"""The routes that describe the server's settings, its checks, its profiles and its texts."""

import json
from typing import TYPE_CHECKING, Any, Literal

from fastapi import APIRouter, Request, Response

from squareon.core.registry import CHECKS
from squareon.core.serialization import convert_to_dict
from squareon.io.images import SUFFIXES
from squareon.messages import get_section, get_title, list_languages
from squareon.profiles import list_profiles, load_profile
from squareon.server.engine import AppEngine

_CHECK_FIELDS = "group", "unit", "precision", "scale", "definition", "part", "method"
_PAGE_SECTIONS = "screen", "documents", "titles", "phrases"

if TYPE_CHECKING:
    BundledProfile = str
else:
    BundledProfile = Literal[tuple(list_profiles())]  # a request never names a file

router = APIRouter()


@router.get("/settings")
async def get_settings(engine: AppEngine, profile: BundledProfile | None = None) -> dict[str, Any]:
    """The server's default method and settings, its languages, and the extensions of photos."""
    assessor = engine.defaults.override({"profile": profile}) if profile else engine.defaults
    settings = convert_to_dict(assessor.settings)
    crop = assessor.get_profile().crop
    settings["crop"] = crop and convert_to_dict(crop)
    settings["languages"] = list_languages()
    return {"method": assessor.method, **settings, "suffixes": sorted(SUFFIXES)}


@router.get("/checks")
async def get_checks(
    request: Request, engine: AppEngine, language: str | None = None
) -> list[dict[str, Any]]:
    """Every check, in display order."""
    language = engine.select_language(language, request)
    return [
        {"id": check.id, "title": get_title(check.id, language)}
        | {name: getattr(check, name) for name in _CHECK_FIELDS}
        for check in CHECKS.values()
    ]


@router.get("/profiles")
async def get_profiles() -> list[dict[str, Any]]:
    """The bundled profiles, each with its range for each check and, for a document, its crop."""
    return [convert_to_dict(load_profile(name)) for name in list_profiles()]


async def get_message_module(engine: AppEngine) -> Response:
    """The page's texts as a JavaScript module, so that they outlast the server and its token."""
    messages = {
        language: {section: get_section(section, language) for section in _PAGE_SECTIONS}
        for language in list_languages()
    }
    content = (
        f"export const DEFAULT_LANGUAGE = {json.dumps(engine.defaults.language)};\n"
        f"export const MESSAGES = {json.dumps(messages, ensure_ascii=False)};\n"
    )
    return Response(content, media_type="text/javascript")
