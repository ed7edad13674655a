"""Renders people whose torso and head turn independently, at exactly known angles."""
