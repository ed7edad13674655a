"""Types, errors and geometry. Imports nothing else from the package."""
