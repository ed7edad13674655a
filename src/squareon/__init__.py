"""Checks passport and ID photos, and says what to do about each fault. Start with `Assessor`."""

from squareon.assessor import Assessor
from squareon.core.errors import (
    CropError,
    ImageTooLargeError,
    RecordError,
    SettingsError,
    SquareonError,
    UnreadableImageError,
)
from squareon.core.results import (
    Advice,
    Angle,
    CheckResult,
    Head,
    Reason,
    Report,
    Shoulders,
    Verdict,
)
from squareon.core.settings import Limits, Method, Part, Range, Settings
from squareon.cropping.document import DocumentPhoto
from squareon.drawing import draw_overlay
from squareon.paper.spe import Landmark, SpeScores, spe_scores
from squareon.profiles import Profile, list_profiles, load_profile
from squareon.tracking import Guidance, Tracker
from squareon.version import __version__

__all__ = [
    "Advice",
    "Angle",
    "Assessor",
    "CheckResult",
    "CropError",
    "DocumentPhoto",
    "Guidance",
    "Head",
    "ImageTooLargeError",
    "Landmark",
    "Limits",
    "Method",
    "Part",
    "Profile",
    "Range",
    "Reason",
    "RecordError",
    "Report",
    "Settings",
    "SettingsError",
    "Shoulders",
    "SpeScores",
    "SquareonError",
    "Tracker",
    "UnreadableImageError",
    "Verdict",
    "__version__",
    "draw_overlay",
    "list_profiles",
    "load_profile",
    "spe_scores",
]
