"""Reading HEDGEROW_* variables, and the data folder that holds whatever they leave unset."""

import ipaddress
import os
import re
import secrets
import sys
import tempfile
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, parse_qsl, urlsplit

import dj_database_url
from django.core.exceptions import ImproperlyConfigured

SHORTEST_KEY = 32


def text(name: str, default: str = "") -> str:
    return os.environ.get(f"HEDGEROW_{name}", "").strip() or default


def flag(name: str, *, default: bool = False) -> bool:
    value = text(name, str(default)).lower()
    if value not in {"1", "true", "yes", "on", "0", "false", "no", "off"}:
        raise ImproperlyConfigured(f"HEDGEROW_{name} must be true or false, not {value!r}.")
    return value in {"1", "true", "yes", "on"}


def number(name: str, default: int) -> int:
    value = text(name, str(default))
    if not (value.isascii() and value.isdigit() and int(value) > 0):
        raise ImproperlyConfigured(f"HEDGEROW_{name} must be a whole number above 0, not {value!r}.")
    return int(value)


def seconds(name: str, default: float) -> float:
    value = text(name, str(default))
    if not (re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", value) and float(value) > 0):
        raise ImproperlyConfigured(f"HEDGEROW_{name} must be a number of seconds above 0, not {value!r}.")
    return float(value)


def choice(name: str, *allowed: str) -> str:
    """The first is the default."""
    value = text(name, allowed[0]).lower()
    if value not in allowed:
        raise ImproperlyConfigured(f"HEDGEROW_{name} must be one of {', '.join(allowed)}, not {value!r}.")
    return value


def days(name: str, default: int) -> int | None:
    """None for `forever`."""
    value = text(name, str(default)).lower()
    if not re.fullmatch(r"forever|[1-9][0-9]{0,4}", value):
        raise ImproperlyConfigured(f"HEDGEROW_{name} must be from 1 to 99999 days, or forever, not {value!r}.")
    return None if value == "forever" else int(value)


def items(name: str) -> list[str]:
    return [item.strip() for item in text(name).split(",") if item.strip()]


def people(name: str) -> list[str] | None:
    """Account names. None for `anyone`, which is the default, and no name for `nobody`."""
    names = items(name) if text(name) else ["anyone"]
    return None if names == ["anyone"] else [] if names == ["nobody"] else names


def networks(name: str) -> list[ipaddress.IPv4Network | ipaddress.IPv6Network]:
    try:
        return [ipaddress.ip_network(item) for item in items(name)]
    except ValueError as error:
        raise ImproperlyConfigured(f"HEDGEROW_{name} must list addresses or networks: {error}.") from None


def public_url() -> SplitResult:
    """Where browsers reach Hedgerow. Every part is empty if that is not set."""
    url = text("PUBLIC_URL").lower().removesuffix("/")
    if url and not re.fullmatch(r"https?://[a-z0-9.-]+(:[0-9]{1,5})?", url):
        raise ImproperlyConfigured(
            "HEDGEROW_PUBLIC_URL must look like https://HOST or https://HOST:PORT, with no path."
        )
    if url.startswith("https:") and not items("TRUSTED_PROXIES"):
        # Every request would look like plain HTTP, and be redirected for ever.
        raise ImproperlyConfigured(
            "An https HEDGEROW_PUBLIC_URL needs the proxy's address in HEDGEROW_TRUSTED_PROXIES."
        )
    return urlsplit(url)


def is_loopback(url: str) -> bool:
    return re.match(r"https?://(localhost|127(\.[0-9]{1,3}){3}|\[::1\])(:[0-9]+)?(/|$)", url) is not None


def is_private_channel(url: str) -> bool:
    """Whether what is sent to this address is safe from others on the network."""
    return is_loopback(url) or re.match(r"https://[\w.-]+(:[0-9]+)?(/|$)", url, re.ASCII) is not None


def oidc_issuer() -> str:
    """Empty without single sign-on."""
    issuer = text("OIDC_ISSUER")
    if issuer and not is_private_channel(issuer):
        raise ImproperlyConfigured("HEDGEROW_OIDC_ISSUER must be an https URL, or an http one on loopback.")
    if bool(issuer) != bool(text("OIDC_CLIENT_ID")):
        raise ImproperlyConfigured("Single sign-on needs both HEDGEROW_OIDC_ISSUER and HEDGEROW_OIDC_CLIENT_ID.")
    if not issuer and not flag("PASSWORDS", default=True):
        raise ImproperlyConfigured("With HEDGEROW_PASSWORDS off, people need HEDGEROW_OIDC_ISSUER to sign in.")
    return issuer


def port(name: str, default: int) -> int:
    if (value := number(name, default)) > 65535:
        raise ImproperlyConfigured(f"HEDGEROW_{name} must be a port from 1 to 65535, not {value}.")
    return value


def smtp_security() -> str:
    """How mail is encrypted on its way to the mail server. Unless the operator says so, it never leaves in clear."""
    host, user, password = text("SMTP_HOST"), text("SMTP_USER"), text("SMTP_PASSWORD")
    if not re.fullmatch(r"[\w.-]*|[0-9a-fA-F]*:[0-9a-fA-F]*:[0-9a-fA-F:]*", host):
        raise ImproperlyConfigured("HEDGEROW_SMTP_HOST must be a name or an address alone, with no scheme or port.")
    local = host in ("localhost", "127.0.0.1", "::1")
    security = choice("SMTP_SECURITY", *(("none", "starttls", "tls") if local else ("starttls", "tls", "none")))
    if bool(user) != bool(password) or not (user + password).isascii():
        raise ImproperlyConfigured("Set HEDGEROW_SMTP_USER and HEDGEROW_SMTP_PASSWORD together, and in ASCII.")
    if password and security == "none" and not local:
        raise ImproperlyConfigured("HEDGEROW_SMTP_SECURITY=none would send HEDGEROW_SMTP_PASSWORD in clear.")
    return security


def sender(name: str, default: str) -> str:
    value, address = text(name, default), r"[A-Za-z0-9_.+-]+@[A-Za-z0-9.-]+"
    if not re.fullmatch(rf"{address}|\w[\w '-]*<{address}>", value):
        raise ImproperlyConfigured(f"HEDGEROW_{name} must look like NAME@HOST or Some Words <NAME@HOST>.")
    return value


def data_dir() -> Path:
    """Return the data folder, made if it is missing."""
    if sys.platform == "darwin":
        per_user = Path.home() / "Library/Application Support"
    else:
        per_user = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share")
    folder = Path(text("DATA_DIR") or per_user / "hedgerow").expanduser().resolve()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ImproperlyConfigured(f"Cannot use {folder} as the data folder: {error.strerror}.") from error
    return folder


def encryption_keys(folder: Path) -> list[str]:
    keys = items("ENCRYPTION_KEYS") or [secret_key(folder, "encryption-key")]
    if min(map(len, keys)) < SHORTEST_KEY:
        raise ImproperlyConfigured(f"Each of HEDGEROW_ENCRYPTION_KEYS needs {SHORTEST_KEY} or more random characters.")
    return keys


def secret_key(folder: Path, name: str = "secret-key") -> str:
    """Return the key kept in the folder, generating it on first use."""
    path = folder / name
    try:
        if not path.exists():
            # Linking a finished file fails if another process got there first, so all of them read the same key.
            with tempfile.NamedTemporaryFile("w", dir=folder) as draft:
                draft.write(secrets.token_urlsafe(50))
                draft.flush()
                os.fsync(draft.fileno())
                os.link(draft.name, path)
    except FileExistsError:
        pass
    except OSError as error:
        raise ImproperlyConfigured(f"Cannot write {path}: {error.strerror}.") from error
    return path.read_text().strip()


def broker_tls(url: str) -> dict[str, Any]:
    """Without options, kombu accepts any certificate.

    `ssl_` options in the URL replace these, and for those that it leaves out, the Redis client's defaults verify too.
    """
    for option, value in parse_qsl(url.partition("?")[2]):
        if option in ("ssl_ca_certs", "ssl_certfile", "ssl_keyfile") and not os.access(value, os.R_OK):
            raise ImproperlyConfigured(f"Cannot read {value}, the {option} of HEDGEROW_BROKER_URL.")
    return {"ssl_cert_reqs": "required", "ssl_check_hostname": True}


def database(folder: Path) -> dict[str, Any]:
    url = text("DATABASE_URL")
    if not url:
        return {
            "ENGINE": "console.runtime.sqlite",
            "NAME": folder / "hedgerow.sqlite3",
            "CONN_MAX_AGE": None,
            "OPTIONS": {
                # A deferred transaction that starts to write fails at once when busy; an immediate one waits its turn.
                "transaction_mode": "IMMEDIATE",
                "timeout": 60,
                "init_command": "PRAGMA journal_mode=WAL",
            },
        }
    if not url.startswith(("postgres://", "postgresql://")):
        raise ImproperlyConfigured("HEDGEROW_DATABASE_URL must look like postgresql://USER:PASSWORD@HOST:PORT/NAME.")
    try:
        return dict(
            dj_database_url.parse(url, engine="console.runtime.postgresql", conn_max_age=60, conn_health_checks=True)
        )
    except ValueError:
        raise ImproperlyConfigured("HEDGEROW_DATABASE_URL is not a valid URL; percent-encode its password.") from None
