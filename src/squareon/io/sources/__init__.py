"""Where images are stored: files, URLs and archive members, behind one picklable source type."""
