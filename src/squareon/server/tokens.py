"""Short-lived tokens. They are signed, so they need no storage and survive a restart."""

import hashlib
import math
import secrets
import time
from datetime import UTC, datetime
from typing import Annotated, NamedTuple

from fastapi import APIRouter, Query, Request
from itsdangerous import BadSignature, Signer
from pydantic import BaseModel, Field

from squareon.server.errors import HttpError, HttpErrorCode

DEFAULT_LIFETIME_SECONDS = 900
MAX_LIFETIME_SECONDS = 3600

router = APIRouter()


class TokenClaims(NamedTuple):
    client_id: str  # tokens with the same ID share their quota
    expiry_time: int  # Unix time


class TokenOptions(BaseModel, extra="forbid"):
    expires_in: int = Field(
        DEFAULT_LIFETIME_SECONDS, ge=1, le=MAX_LIFETIME_SECONDS, description="In seconds."
    )
    client: str | None = Field(
        None, min_length=1, description="Tokens with the same value share their limits."
    )


class TokenResponse(BaseModel):
    token: str
    expires_at: datetime


class TokenSigner:
    def __init__(self, secret: str) -> None:
        # A slow derivation, because a token's holder could otherwise guess the secret offline.
        key = hashlib.scrypt(secret.encode(), salt=b"squareon.tokens", n=2**14, r=8, p=1)
        self._signer = Signer(key, digest_method=hashlib.sha256)

    def create_token(self, options: TokenOptions) -> TokenResponse:
        # A keyed hash: the token does not reveal `client`.
        client_id = self._signer.get_signature(f"client:{options.client or secrets.token_hex()}")
        expiry_time = math.ceil(time.time()) + options.expires_in
        token = self._signer.sign(f"{client_id[:22].decode()}.{expiry_time}").decode()
        return TokenResponse(token=token, expires_at=datetime.fromtimestamp(expiry_time, UTC))

    def read_claims(self, token: str) -> TokenClaims | None:
        """None unless the signature is valid. The caller checks the expiry."""
        try:
            client_id, expiry_time = self._signer.unsign(token).decode().split(".")
        except BadSignature:
            return None
        return TokenClaims(client_id, int(expiry_time))


@router.post("/tokens")
async def create_token(
    request: Request, options: Annotated[TokenOptions, Query()]
) -> TokenResponse:
    """Exchange the secret for a token that a browser may hold. That token cannot create another."""
    signer: TokenSigner | None = request.app.state.token_signer
    if signer is None:
        message = "the server has no secret to sign tokens with: set SQUAREON_TOKEN"
        raise HttpError(403, HttpErrorCode.TOKENS_DISABLED, message)
    return signer.create_token(options)
