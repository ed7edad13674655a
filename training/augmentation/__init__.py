"""Turns an example into a new photo: framing, background, occlusion, border and degradation."""
