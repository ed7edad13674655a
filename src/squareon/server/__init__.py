"""The web app and the HTTP API, which `squareon serve` starts."""
