"""An application form whose photo field is squareon's element. See docs/portal.md."""

import json
import logging
import os
import secrets
from pathlib import Path
from typing import Annotated, Any

import httpx
from fastapi import FastAPI, Form, Request, Response, UploadFile
from fastapi.staticfiles import StaticFiles
from fastapi.templating import Jinja2Templates
from starlette.middleware.sessions import SessionMiddleware

SQUAREON_URL = os.environ.get("SQUAREON_URL", "http://127.0.0.1:8080/photo")
PROFILE = os.environ.get("PORTAL_PROFILE", "uk-passport")
OUTPUT_DIRECTORY = Path(os.environ["PORTAL_OUTPUT_DIRECTORY"])
MAX_BODY_BYTES = 25_000_000
ACCEPTED_VERDICTS = "pass", "review"  # a clerk looks at the latter
JPEG_SIGNATURE = b"\xff\xd8\xff"

# The secret stays in this process. The browser gets only short-lived tokens.
squareon = httpx.Client(
    base_url=SQUAREON_URL,
    headers={"Authorization": f"Bearer {os.environ['SQUAREON_TOKEN']}"},
    timeout=30,
    trust_env=False,
)
templates = Jinja2Templates(Path(__file__).with_name("templates"))

app = FastAPI(openapi_url=None, max_body_size=MAX_BODY_BYTES)
app.add_middleware(SessionMiddleware, secret_key=secrets.token_urlsafe())
app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))


@app.get("/")
def show_form(request: Request) -> Response:
    return render_page(request)


@app.post("/token")
def create_token(request: Request) -> Response:
    """Tokens with the same `client` share their limits, so reloading the page gains nothing."""
    if not (applicant_id := request.session.get("applicant_id")):
        return Response(status_code=403)
    response = squareon.post("/v1/tokens", params={"client": applicant_id}).raise_for_status()
    return Response(response.content, media_type="application/json")


@app.post("/")
def receive_application(
    request: Request, name: Annotated[str, Form()], photo: UploadFile
) -> Response:
    """The form also sends `photo_record`, but a browser can forge that, so it is never read."""
    if "applicant_id" not in request.session:
        return render_page(request, 403, name=name, problems=["The session ended. Try again."])
    content = photo.file.read()
    if not content.startswith(JPEG_SIGNATURE):
        return render_page(request, 422, name=name, problems=["The photo must be a JPEG file."])
    record = assess_photo(content)
    if record["verdict"] not in ACCEPTED_VERDICTS:
        problems = [advice["text"] for advice in record["advice"]] or [record["error"]]
        return render_page(request, 422, name=name, problems=problems)
    reference = secrets.token_hex(8)
    directory = OUTPUT_DIRECTORY / reference
    directory.mkdir(mode=0o700, parents=True)
    (directory / "photo.jpg").write_bytes(content)
    (directory / "application.json").write_text(json.dumps({"name": name, "record": record}))
    return render_page(request, name=name, reference=reference, verdict=record["verdict"])


@app.exception_handler(httpx.HTTPError)
def report_outage(request: Request, error: httpx.HTTPError) -> Response:
    logging.error("squareon failed: %s", error)
    return render_page(request, 503, problems=["The photo could not be checked. Try again later."])


def assess_photo(content: bytes) -> dict[str, Any]:
    """The record of the received bytes, under this portal's profile. Raises `httpx.HTTPError`."""
    response = squareon.post("/v1/assess", params={"profile": PROFILE}, content=content)
    is_unreadable = response.status_code in (413, 422) and '"verdict"' in response.text
    return (response if is_unreadable else response.raise_for_status()).json()


def render_page(request: Request, status: int = 200, **values: object) -> Response:
    # A real portal has the ID of the account that signed in.
    request.session.setdefault("applicant_id", secrets.token_hex())
    values |= {"squareon_url": SQUAREON_URL, "profile": PROFILE}
    return templates.TemplateResponse(request, "page.html", values, status)
