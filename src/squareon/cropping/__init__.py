"""Crops a portrait to a document's geometry, encodes it, and tiles it for printing."""
