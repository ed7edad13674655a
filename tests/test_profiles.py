import json
import pickle

import pytest

from squareon import Assessor, Limits, Range, SettingsError, list_profiles, load_profile


@pytest.mark.parametrize("name", list_profiles())
def test_bundled_profile_round_trips_through_toml(name, tmp_path):
    profile, path = load_profile(name), tmp_path / "copy.toml"
    path.write_text(profile.to_toml(), "utf-8")
    assert load_profile(path) == profile
    assert profile.name == name
    assert profile.title
    assert profile.sources
    head_limits = [profile.ranges[f"head_{axis}"].max for axis in ("yaw", "pitch", "roll")]
    assert head_limits == ([5, 5, 8] if name == "icao" else [10, 15, 8])


def test_profile_file_extends_overrides_and_drops(tmp_path):
    (tmp_path / "base.toml").write_text('extends = "pose"\nchecks.head_roll = false')
    text = 'extends = "base.toml"\r\n[checks]\r\nhead_yaw = { max = 2.5 }\r\n'
    (tmp_path / "Site.TOML").write_text(text, "utf-8-sig", newline="")
    profile = load_profile(str(tmp_path / "Site.TOML"))
    assert (profile.name, profile.ranges["head_yaw"]) == ("Site", Range(None, 2.5))
    assert profile.ranges.keys() == {"shoulder_yaw", "shoulder_roll", "head_yaw", "head_pitch"}


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ('extend = "pose"', "unknown field `extend`"),
        ("checks.head_jaw = { max = 3 }", "unknown check 'head_jaw'"),
        ("checks.head_yaw = { maximum = 3 }", "head_yaw.*`maximum`"),
        ("checks.head_yaw = 3", "head_yaw must be"),
        ('checks.head_yaw = { max = "3" }', "head_yaw.*got `str`"),
        ("checks.head_yaw = {}", "head_yaw needs a min"),
        ("checks.head_yaw = { min = 5, max = -5 }", "min of head_yaw must not exceed.*5 and -5"),
        ("checks.head_yaw = { max = nan }", "max of head_yaw must be finite"),
        ("checks.shoulder_yaw_score = { min = 0.5 }", "unknown check"),
        ('extends = "passport"', "unknown profile 'passport'"),
        ('extends = "site.toml"', "cycle"),
        ('extends = "missing.toml"', "cannot read the profile .*missing.toml"),
        ('extends = "icao"\ncrop.width_mm = 0', "crop.width_mm"),
        ("name = ", "end of document"),
        ("", "no checks"),
    ],
)
def test_invalid_profile_error_names_file_and_cause(text, expected_message, tmp_path):
    (tmp_path / "site.toml").write_text(text)
    with pytest.raises(SettingsError, match=f"site.toml: .*{expected_message}"):
        load_profile(tmp_path / "site.toml")


def test_overrides_take_precedence_in_order():
    assessor = Assessor(
        profile="icao", limits=Limits(head_yaw=7, head_roll=3), ranges={"head_roll": (None, 4)}
    )
    limits = assessor.settings.limits
    assert (limits["head_yaw"], limits["head_pitch"], limits["head_roll"]) == (7, 5, None)
    assert assessor.settings.ranges["head_roll"] == Range(None, 4)


def test_pickled_assessor_does_not_read_profile_file(tmp_path):
    (path := tmp_path / "site.toml").write_text('extends = "icao"')
    assessor = Assessor(profile=path, skip="head_yaw", mirrored=True)
    path.unlink()
    assert pickle.loads(pickle.dumps(assessor)).settings == assessor.settings


@pytest.mark.parametrize(
    ("flags", "expected_message"),
    [
        (["--limit", "head_yaw=5"], "ID=MIN:MAX"),
        (["--limit", "head_yaw=:"], "needs a min"),
        (["--limit", "head_yaw=-5:", "--limit", " head_yaw=:5"], "names 'head_yaw' twice"),
        (["--skip", "hat"], "unknown check 'hat'"),
        (["--profile", "icao", "--method", "paper"], "takes no profile"),
    ],
)
def test_invalid_option_exits_2(flags, expected_message, samples, squareon):
    process = squareon("check", samples / "square.jpg", *flags)
    assert process.returncode == 2
    assert expected_message in process.stderr


def test_printed_profile_works_with_limit_and_skip(samples, squareon, tmp_path):
    assert "us-passport" in squareon("profiles").stdout
    (path := tmp_path / "copy.toml").write_text(squareon("profiles", "pose").stdout, "utf-8")
    flags = "--profile", path, "--skip", "shoulder_yaw", "--limit", "image_size=401:"
    record = json.loads(
        squareon("check", samples / "body_turned.jpg", *flags, "--format", "jsonl").stdout
    )
    assert record["reasons"] == ["image_too_small"]
    assert record["checks"]["shoulder_yaw"]["value"] > 20
    assert "file_size" not in record["checks"]
    assert "Image size 400 px, needs at least 401 px" in (
        squareon("check", samples / "body_turned.jpg", *flags).stdout
    )
