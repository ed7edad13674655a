import json
import pickle
import re

import pytest

from squareon import Assessor, SettingsError, messages
from squareon.advice import translate_advice
from squareon.batch.results_file import parse_reports
from squareon.core.errors import CropError
from squareon.describing import describe_violations
from squareon.drawing import draw_overlay
from squareon.io.cells import format_csv_line
from squareon.io.records import format_csv_record, get_columns
from squareon.profiles import list_profiles
from squareon.server.app import STATIC
from squareon.tracking import Tracker
from tests.builders import build_report

TRANSLATIONS = ["de", "es", "fr", "pt"]
MEASUREMENTS = {"shoulder_yaw": (40, 2), "shoulder_roll": (20, 1), "head_pitch": (30, 2)}


@pytest.fixture
def install_messages(tmp_path, monkeypatch):
    """Replaces the user's catalogue with one file, or with none."""

    def install(language=None, text=None):
        monkeypatch.delenv(messages.DIRECTORY_VARIABLE, raising=False)
        if language:
            (tmp_path / language).mkdir()
            (tmp_path / language / "texts.toml").write_text(text, "utf-8")
            monkeypatch.setenv(messages.DIRECTORY_VARIABLE, str(tmp_path))
        for function in (messages._load_catalogues, messages._find_text, translate_advice):
            function.cache_clear()

    yield install
    install()


def parse_csv_record(line):
    return next(parse_reports([format_csv_line(get_columns()), line], "results.csv"))


@pytest.mark.parametrize("language", TRANSLATIONS)
def test_translation_matches_english_catalogue(language):
    english, translation = (messages._load_catalogues()[tag] for tag in ("en", language))
    assert translation.keys() == english.keys()
    assert len(set(translation.values())) == len(translation)
    for key, text in translation.items():
        for part in ("{degrees}°", "{seconds}", "{detail}", "{", ". "):
            assert text.count(part) == english[key].count(part), key


def test_screen_texts_match_their_use():
    paths = (*STATIC.rglob("*.js"), STATIC / "index.html")
    source = "".join(path.read_text("utf-8") for path in paths)
    keys = messages.get_section("screen", "en").keys()
    computed_keys = {f"result_{verdict}" for verdict in ("pass", "review", "fail", "cannot_assess")}
    assert keys - set(re.findall(r"\w+", source)) == computed_keys
    assert set(re.findall(r'(?:CaptureError|onProblem|data-text=)\(?"(\w+)"', source)) <= keys
    assert sorted(messages.get_section("documents", "en")) == list_profiles()


def test_user_catalogue_extends_screen(install_messages):
    install_messages("it", 'screen.done = "Fatto"')
    texts = messages.get_section("screen", "it")
    assert (texts["done"], texts["retake"]) == ("Fatto", "Retake")


@pytest.mark.parametrize(
    ("language", "left", "right"),
    [
        ("de", "link", "recht"),
        ("es", "izquierd", "derech"),
        ("fr", "gauche", "droit"),
        ("pt", "esquerd", "direit"),
    ],
)
def test_translation_keeps_sides(language, left, right):
    for (_, key), text in messages._load_catalogues()[language].items():
        if sides := {"left", "right"} & set(key.split("_")):
            assert (left in text, right in text) == ("left" in sides, "right" in sides), key


@pytest.mark.parametrize("language", TRANSLATIONS)
def test_language_changes_only_advice_text(language):
    english, report = (build_report(MEASUREMENTS, language=tag) for tag in ("en", language))
    assert (report.reasons, report.checks) == (english.reasons, english.checks)
    for advice, original in zip(report.advice, english.advice, strict=True):
        assert (advice.code, advice.degrees) == (original.code, original.degrees)
        assert advice.text != original.text
    assert parse_csv_record(format_csv_record(report)) == report
    assert Tracker().update(report, 0).instruction == report.advice[0]


def test_describe_violations_uses_record_language():
    report = build_report({"head_yaw": (2, None)}, language="de", ranges={"head_yaw": (5, None)})
    assert "Kopfdrehung +2°, erforderlich: mindestens 5°" in describe_violations(report)


def test_overlay_stays_english(samples):
    reports = (build_report(MEASUREMENTS, language=tag) for tag in ("en", "fr"))
    english, french = (draw_overlay(samples / "square.jpg", report) for report in reports)
    assert english.tobytes() == french.tobytes()


@pytest.mark.parametrize("method", ["model", "paper"])
def test_regional_tag_resolves_to_language(method):
    assessor = pickle.loads(pickle.dumps(Assessor(method=method, language="pt_BR")))
    assert assessor.settings.language == "pt"


@pytest.mark.parametrize("language", ["it", "", "den", "../en", 5])
def test_unknown_language_is_rejected(language):
    with pytest.raises(SettingsError, match="language must be one of de, en, es, fr, pt"):
        Assessor(language=language)


def test_crop_error_has_translated_advice(samples):
    with pytest.raises(CropError) as error:
        Assessor(profile="uk-passport", language="es").crop(samples / "body_turned.jpg")
    assert error.value.advice.text.startswith("Repita la foto")


def test_check_and_rescore_take_language(squareon, samples, tmp_path):
    results = tmp_path / "results.csv"
    squareon("check", samples / "body_turned.jpg", "--language", "de", "--output", results)
    assert "Drehen Sie Ihren Körper" in results.read_text("utf-8")
    record = json.loads(
        squareon("rescore", results, "--language", "fr", "--format", "jsonl").stdout
    )
    assert record["advice"][0]["text"].startswith("Tournez le corps")


def test_user_catalogue_falls_back_to_parent_language(install_messages):
    install_messages("pt-PT", 'titles.file_size = "Tamanho do ficheiro"')
    language = Assessor(language="pt-PT").settings.language
    assert messages.get_title("file_size", language) == "Tamanho do ficheiro"
    assert messages.get_title("file_size", "pt") == "Tamanho do arquivo"
    assert messages.get_title("gaze", language) == "Olhar"


def test_user_text_without_full_stop_survives_csv(install_messages):
    install_messages("ja", 'advice.turn_body_right = "体を右に約{degrees}度回してください。"')
    report = build_report(MEASUREMENTS, language="ja")
    assert report.advice[0].text == "体を右に約40度回してください。"
    assert report.advice[1].text.startswith("Lower your")
    assert parse_csv_record(format_csv_record(report)) == report


def test_record_opens_without_its_catalogue(install_messages):
    install_messages("it", 'advice.turn_body_right = "Ruoti di {degrees} gradi a destra."')
    report = build_report(MEASUREMENTS, language="it")
    install_messages()
    assert parse_csv_record(format_csv_record(report)) == report


@pytest.mark.parametrize(
    ("language", "text", "expected_message"),
    [
        ("it", "[advice", "cannot read"),
        ("it", 'be_alone = "x"', "must be in a table"),
        ("it", 'advice.be_alon = "x"', "advice.be_alon is not a key"),
        ("it", "advice.be_alone = 1", "must be text"),
        ("it", 'advice.raise_chin = "{gradi}"', "must have the placeholders"),
        ("italiano", "", "must be named by a language tag"),
    ],
)
def test_invalid_user_catalogue_is_rejected(install_messages, language, text, expected_message):
    install_messages(language, text)
    with pytest.raises(SettingsError, match=expected_message):
        Assessor()
