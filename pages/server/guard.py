"""Lets a request through only from this machine, to this host, with the project's secret."""

import ipaddress
import secrets
from functools import cache

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from annotations.formats.batch import digest
from annotations.replacing import replacing
from pages.server.settings import current_project

LOCAL_HOSTS = ("127.0.0.1", "localhost", "::1")
COOKIE_SECONDS = 30 * 24 * 3600
SECURITY_HEADERS = {
    # The browser itself refuses any request to another site, whatever ends up in a page.
    "content-security-policy": (
        "default-src 'self'; script-src 'self' blob: 'unsafe-inline' 'wasm-unsafe-eval'; "
        "style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; font-src 'self' data:; "
        "connect-src 'self'; form-action 'self'; base-uri 'self'; frame-ancestors 'none'"
    ),
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "cross-origin-resource-policy": "same-origin",
}

_single_use_tokens: set[str] = set()


@cache
def project_secret() -> str:
    """Kept in the project, so that an open tab can still save after the server restarts."""
    path = current_project().folder / "secret"
    if not path.exists() or not path.read_text().strip():
        with replacing(path) as stream:
            stream.write(secrets.token_urlsafe(32).encode())
    return path.read_text().strip()


def single_use_token() -> str:
    """For opening the browser, whose command line other users of the machine can read."""
    token = secrets.token_urlsafe(32)
    _single_use_tokens.add(token)
    return token


class Guard:
    """ASGI middleware in front of every page, route, download and socket."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(SECURITY_HEADERS)
                if not scope["path"].startswith("/static/"):
                    headers["cache-control"] = "no-store"
            await send(message)

        answer: ASGIApp | None = _intercept(HTTPConnection(scope))
        if answer and scope["type"] == "websocket":
            answer = WebSocketClose(code=1008)
        return await (answer or self.app)(scope, receive, send_with_headers)


def _intercept(request: HTTPConnection) -> Response | None:
    """A refusal, or the redirect that trades a secret link for a cookie. None lets the request through."""
    if not request.client or not _is_loopback(request.client.host):
        return PlainTextResponse("KBERT Studio answers only on the machine that it runs on.", 403)
    host = request.headers.get("host", "")
    if host.rsplit(":", 1)[0].strip("[]") not in LOCAL_HOSTS:
        return PlainTextResponse("Unknown host.", 400)
    # Browsers send our cookie from pages on other local ports too, so the port has to match.
    if request.headers.get("origin") not in (None, f"{request.url.scheme.replace('ws', 'http')}://{host}"):
        return PlainTextResponse("Requests from other sites are refused.", 403)
    cookie = f"kbert-{digest(project_secret())[:8]}"
    token = request.query_params.get("token", "")
    if token in _single_use_tokens or _is_secret(token):
        _single_use_tokens.discard(token)
        response = RedirectResponse(str(request.url.remove_query_params("token")), 303)
        response.set_cookie(cookie, project_secret(), max_age=COOKIE_SECONDS, httponly=True, samesite="lax")
        return response
    if not _is_secret(request.cookies.get(cookie, "")):
        return PlainTextResponse("Open the secret link that was printed when KBERT Studio started.", 403)
    return None


def _is_secret(given: str) -> bool:
    return secrets.compare_digest(given.encode(), project_secret().encode())


def _is_loopback(address: str) -> bool:
    try:
        return ipaddress.ip_address(address.removeprefix("::ffff:")).is_loopback
    except ValueError:
        return False
