"""Image sources, decoding and result files."""
