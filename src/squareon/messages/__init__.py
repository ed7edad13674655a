"""The catalogue of texts that users read: a directory of TOML files for each language.

The directory that `SQUAREON_MESSAGES` names has the same layout, and overrides the bundled texts.
"""

import functools
import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path

from squareon.core.errors import SettingsError

DEFAULT_LANGUAGE = "en"
DIRECTORY_VARIABLE = "SQUAREON_MESSAGES"

_BUNDLED_DIRECTORY = Path(__file__).parent
_LANGUAGE_TAG = re.compile(r"[a-z]{2,3}(-[a-z\d]{1,8})*", re.ASCII)
_PLACEHOLDER = re.compile(r"\{.*?\}")

Catalogue = dict[tuple[str, str], str]  # texts by section and key


@functools.cache
def _load_catalogues() -> dict[str, Catalogue]:
    """Each language's own texts, by lower-case tag. Raises `SettingsError`."""
    catalogues: dict[str, Catalogue] = {}
    for path in sorted(_BUNDLED_DIRECTORY.glob("*/*.toml")):
        catalogues.setdefault(path.parent.name, {}).update(_read_texts(path))
    if directory := os.environ.get(DIRECTORY_VARIABLE):
        if not (paths := sorted(Path(directory).glob("*/[!.]*.toml"))):
            raise SettingsError(f"{DIRECTORY_VARIABLE}: {directory} has no LANGUAGE/NAME.toml file")
        for path in paths:
            language, texts = _normalize_tag(path.parent.name), _read_texts(path)
            if not _LANGUAGE_TAG.fullmatch(language):
                raise SettingsError(f"{path.parent} must be named by a language tag, such as pt-BR")
            _validate_texts(texts, catalogues[DEFAULT_LANGUAGE], path)
            catalogues.setdefault(language, {}).update(texts)
    return catalogues


def _read_texts(path: Path) -> Catalogue:
    try:
        sections = tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise SettingsError(f"cannot read {path}: {error}") from error
    for name, texts in sections.items():
        if not isinstance(texts, dict):
            raise SettingsError(f"{path}: {name} must be in a table, such as [advice]")
    return _flatten_sections(sections)


def _flatten_sections(sections: Mapping[str, Mapping[str, str]]) -> Catalogue:
    return {(name, key): text for name, texts in sections.items() for key, text in texts.items()}


def _validate_texts(texts: Catalogue, english_texts: Catalogue, path: Path) -> None:
    for key, text in texts.items():
        name = f"{path}: {'.'.join(key)}"
        if key not in english_texts:
            raise SettingsError(f"{name} is not a key of the English catalogue")
        if not isinstance(text, str) or not text or text != text.strip():
            raise SettingsError(f"{name} must be text without outer spaces, got {text!r}")
        expected = sorted(set(_PLACEHOLDER.findall(english_texts[key])))
        if (actual := sorted(set(_PLACEHOLDER.findall(text)))) != expected:
            raise SettingsError(f"{name} must have the placeholders {expected}, got {actual}")


def _normalize_tag(tag: str) -> str:
    return tag.lower().replace("_", "-")


def _list_fallbacks(tag: str) -> list[str]:
    """The available languages among the prefixes of `tag`, longest first: pt-br, then pt."""
    prefix = f"{_normalize_tag(tag)}-"
    languages = (language for language in _load_catalogues() if prefix.startswith(f"{language}-"))
    return sorted(languages, key=len, reverse=True)


def list_languages() -> list[str]:
    return sorted(_load_catalogues())


def find_language(tag: str) -> str | None:
    """The available language that serves `tag`, such as "de" for "de-AT"."""
    return next(iter(_list_fallbacks(tag)), None)


def resolve_language(tag: str) -> str:
    """`find_language`, but raises `SettingsError` if there is none."""
    if not (language := isinstance(tag, str) and find_language(tag)):
        raise SettingsError(f"language must be one of {', '.join(list_languages())}, got {tag!r}")
    return language


def add_messages(
    sections: Mapping[str, Mapping[str, str]], language: str = DEFAULT_LANGUAGE
) -> None:
    """Add the `titles` and `advice` of a check that is defined outside this package."""
    _load_catalogues().setdefault(_normalize_tag(language), {}).update(_flatten_sections(sections))
    _find_text.cache_clear()


@functools.lru_cache(maxsize=1024)
def _find_text(section: str, key: str, language: str) -> str | None:
    """Falls back to English, also for a stored record's language that is not installed."""
    catalogues = (_load_catalogues()[x] for x in (*_list_fallbacks(language), DEFAULT_LANGUAGE))
    return next((texts[section, key] for texts in catalogues if (section, key) in texts), None)


def get_title(check_id: str, language: str = DEFAULT_LANGUAGE) -> str:
    """The ID itself for an unregistered check, which a stored record can contain."""
    return _find_text("titles", check_id, language) or check_id


def get_phrase(key: str, language: str = DEFAULT_LANGUAGE) -> str:
    return _find_text("phrases", key, language) or key


def get_section(section: str, language: str) -> dict[str, str]:
    """Every text of a section, by key."""
    keys = (key for name, key in _load_catalogues()[DEFAULT_LANGUAGE] if name == section)
    return {key: _find_text(section, key, language) or key for key in keys}


def get_advice_template(code: str, language: str = DEFAULT_LANGUAGE) -> str | None:
    """The text with its `{degrees}` placeholder; None for an unknown code."""
    return _find_text("advice", code, language)


def get_advice_text(code: str, degrees: int | None = None, language: str = DEFAULT_LANGUAGE) -> str:
    """Raises `KeyError` for an unknown code."""
    if (template := get_advice_template(code, language)) is None:
        raise KeyError(code)
    return template.replace("{degrees}", str(degrees))
