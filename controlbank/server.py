"""Serve the app: to one person on this computer, or to a team that signs in."""

import json
import os
import secrets
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from ipaddress import IPv6Address, ip_address, ip_network
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import streamlit as st
from starlette.middleware import Middleware
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose
from streamlit.web.cli import main as run_streamlit

import controlbank
from controlbank.errors import InputError
from controlbank.workflows.jobs import ensure_worker
from registry.bank import Bank

LOOPBACK = ("127.0.0.0/8", "::1")
_ANYWHERE = ("0.0.0.0/0", "::/0")
_NEEDS_SIGN_IN = "Without sign-in, ControlBank listens on this computer only. See “controlbank serve --help”."


@dataclass(frozen=True, kw_only=True)
class OpenId:
    """People sign in at an OpenID Connect provider, and are known by one `claim` of their token."""

    url: str
    issuer: str
    client_id: str
    client_secret: str = field(repr=False)
    claim: str = "email"
    peers = _ANYWHERE

    def __post_init__(self) -> None:
        for url in (self.url, self.issuer):
            if _split(url).scheme != "https" and not _is_loopback(_split(url).hostname):
                raise InputError(f"{url} must start with https://, or others on the network could take over a sign-in.")

    def identify(self, user: Mapping[str, Any]) -> str | None:
        if not user.get("is_logged_in"):
            return None
        if not isinstance(name := user.get(self.claim), str) or not name:
            raise InputError(f"Your sign-in has no “{self.claim}”. Tell whoever runs this server (--claim).")
        if self.claim == "email" and str(user.get("email_verified")).lower() == "false":
            raise InputError(f"Your sign-in provider has not verified {name}. Confirm that address with it first.")
        return name

    @property
    def secrets(self) -> dict[str, Any]:
        discovery = "/.well-known/openid-configuration"
        return {
            "redirect_uri": self.url.rstrip("/") + "/oauth2callback",
            "cookie_secret": secrets.token_hex(32),  # Never stored, so starting the server again signs everyone out.
            "client_id": self.client_id,
            "client_secret": self.client_secret,
            "server_metadata_url": self.issuer.removesuffix(discovery).rstrip("/") + discovery,
        }


@dataclass(frozen=True, kw_only=True)
class Proxy:
    """A proxy signs people in and names them in a `header`. Anyone could send that, so only `peers` may connect."""

    url: str
    header: str
    peers: Sequence[str] = LOOPBACK

    def __post_init__(self) -> None:
        _split(self.url)
        for peer in self.peers:
            try:
                is_everyone = not ip_network(peer).prefixlen
            except ValueError:
                raise InputError(f"The proxy's address, {peer}, must be an IP address or a network.") from None
            if is_everyone:
                raise InputError(f"{peer} is every computer, so anyone could claim any name. Give the proxy's address.")

    def identify(self, user: Mapping[str, Any]) -> str | None:
        return user.get("member") or None


sign_in: OpenId | Proxy | None = None  # This process's, set once before its server starts.


def serve(
    bank: Bank,
    *,
    team: OpenId | Proxy | None = None,
    host: str = "127.0.0.1",
    port: int | None = None,
    certificate: tuple[str, str] | None = None,
) -> None:
    """Run the app until it is stopped. `certificate` is the files of one and of its key."""
    global sign_in
    sign_in = team
    require_sign_in_for(host)
    options: dict[str, Any] = {"server.address": host, "server.port": port}
    if certificate:
        options["server.sslCertFile"], options["server.sslKeyFile"] = certificate
    if team:
        address = _split(team.url)
        options |= {"server.headless": True, "server.baseUrlPath": address.path.strip("/")}
        options |= {"server.allowedHosts": address.hostname, "browser.serverAddress": address.hostname}
    if isinstance(team, Proxy):
        options["server.trustedUserHeaders"] = json.dumps({team.header: "member"})
    os.environ["CONTROLBANK_PATH"] = str(bank.path)
    os.environ["FORWARDED_ALLOW_IPS"] = ""  # Or Uvicorn would put the proxy's client in the place of the proxy.
    ensure_worker(bank)
    if team:  # So that nobody waits for what the server then remembers.
        controlbank.list_drugs(bank)
        controlbank.response_map(bank)
    script = Path(__file__).parents[1] / "streamlit_app.py"
    run_streamlit(["run", str(script), *(f"--{name}={value}" for name, value in options.items() if value)])


def require_sign_in_for(host: str | None) -> None:
    if not (sign_in or _is_loopback(host)):
        raise InputError(f"Cannot listen on {host or 'every address'}. {_NEEDS_SIGN_IN}")


def app_options() -> dict[str, Any]:
    """For `st.App`. They hold however the app is started."""

    @asynccontextmanager
    async def lifespan(_: st.App) -> AsyncIterator[None]:
        require_sign_in_for(st.get_option("server.address"))
        yield

    return {
        "secrets": {"auth": sign_in.secrets} if isinstance(sign_in, OpenId) else None,
        "middleware": [Middleware(_OnlyFrom, sign_in.peers if sign_in else LOOPBACK)],
        "lifespan": lifespan,
    }


class _OnlyFrom:
    def __init__(self, app: ASGIApp, peers: Sequence[str]) -> None:
        self._app, self._networks = app, list(map(ip_network, peers))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or self._admits(scope.get("client")):
            await self._app(scope, receive, send)
        elif scope["type"] == "websocket":
            await WebSocketClose()(scope, receive, send)
        else:
            refusal = "This server answers only through its sign-in proxy." if sign_in else _NEEDS_SIGN_IN
            await PlainTextResponse(refusal, 403)(scope, receive, send)

    def _admits(self, client: tuple[str, int] | None) -> bool:
        if not client:
            return False
        peer = ip_address(client[0])
        peer = (isinstance(peer, IPv6Address) and peer.ipv4_mapped) or peer
        return any(peer in network for network in self._networks)


def _is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ip_address(host or "").is_loopback
    except ValueError:
        return False


def _split(url: str) -> Any:
    try:
        if (parts := urlsplit(url)).scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return parts
    except ValueError:
        pass
    raise InputError(f"“{url}” is not a web address, such as https://bank.example.org.")
