"""Draws a report on a copy of its photo."""

from msgspec.structs import replace
from PIL import Image

from squareon.advice import translate_advice
from squareon.core.registry import CHECKS
from squareon.core.results import Report, Verdict
from squareon.core.settings import Part
from squareon.describing import describe_violations
from squareon.io.images import Photo, Source
from squareon.messages import DEFAULT_LANGUAGE

VERDICT_COLORS = {
    Verdict.PASS: "#1a7f4b",
    Verdict.REVIEW: "#a86400",
    Verdict.FAIL: "#c62839",
    Verdict.CANNOT_ASSESS: "#566070",
    Verdict.ERROR: "#566070",
}
CAPTION_LINE_COUNT = 6
MAX_LISTED_VIOLATIONS = 2
MIN_WIDTH = 400  # a narrower photo is upscaled, so that its caption is legible


def draw_overlay(source: Source | Photo, report: Report, *, longest: int = 1280) -> Image.Image:
    """The photo, at most `longest` pixels long, with its shoulder line and a caption below it.

    The result's size depends only on the photo's, so all frames of a video have the same size.
    """
    from PIL import ImageDraw, ImageFont  # slow to import, and most runs draw nothing

    photo = source if isinstance(source, Photo) else Photo(source)
    image = photo.thumbnail(longest)
    if (zoom := min(MIN_WIDTH / image.width, longest / image.height)) > 1:
        image = image.resize((round(image.width * zoom), round(image.height * zoom)))
    scale, font_size = image.width / photo.size[0], max(8, image.width // 30)

    if shoulders := report.shoulders:
        draw = ImageDraw.Draw(image)
        joints = [(x * scale, y * scale) for x, y in (shoulders.left, shoulders.right)]
        # Joints below a tight crop: the line is offset into the image, and drawn without dots.
        offset = max(0, max(y for _, y in joints) - (image.height - font_size / 2))
        joints = [(x, y - offset) for x, y in joints]
        line_width = font_size // 3
        layers = ("white", line_width + 2), (VERDICT_COLORS[shoulders.verdict], line_width)
        for color, width in layers:
            draw.line(joints, color, width)
            for joint in () if offset else joints:
                draw.circle(joint, width + 2, color)

    height = image.height + round(font_size * (1.4 * CAPTION_LINE_COUNT + 0.8))
    canvas = Image.new("RGB", (image.width, height), VERDICT_COLORS[report.verdict])
    canvas.paste(image)
    draw, font = ImageDraw.Draw(canvas), ImageFont.load_default(font_size)
    for row, line in enumerate(_create_caption(report)):
        fit = (image.width - font_size) / max(1, font.getlength(line))
        line_font = font if fit >= 1 else ImageFont.load_default(max(1, font_size * fit * 0.97))
        position = font_size / 2, image.height + font_size * (0.4 + 1.4 * row)
        draw.text(position, line, "white", line_font)
    return canvas


def _create_caption(report: Report) -> list[str]:
    if report.settings.language != DEFAULT_LANGUAGE:  # Pillow's font has no accented letters
        report = replace(
            report,
            settings=replace(report.settings, language=DEFAULT_LANGUAGE),
            advice=tuple(translate_advice(advice, DEFAULT_LANGUAGE) for advice in report.advice),
        )
    lines = [report.verdict.replace("_", " ").upper()]
    for part in Part:
        angles = [
            f"{name.split('_')[1]} {CHECKS[name].format_value(report.checks[name])}"
            for name in report.angles
            if CHECKS[name].part is part
        ]
        if angles:
            lines.append(f"{part.title()}:  {',  '.join(angles)}")
    violations = describe_violations(report)
    if (omitted_count := len(violations) - MAX_LISTED_VIOLATIONS) > 0:
        violations[MAX_LISTED_VIOLATIONS - 1] += f" (and {omitted_count} more)"
    return lines + violations[:MAX_LISTED_VIOLATIONS] + [a.text for a in report.advice[:1]]
