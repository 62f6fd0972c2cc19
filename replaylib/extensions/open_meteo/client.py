"""HTTP client for the archive, with retries on transient errors."""

import hashlib
import logging
import re
from collections.abc import Callable, Mapping
from http import HTTPStatus
from operator import itemgetter
from typing import Any
from urllib.parse import parse_qsl, quote_plus, urlencode, urlsplit

import requests
import tenacity

import replaylib
from replaylib.errors import InputError, format_argument

PUBLIC_URL = "https://archive-api.open-meteo.com/v1/archive"
MAX_ATTEMPTS = 4
_MINUTE_LIMIT_DELAY_S = 61.0  # The per-minute rate limit has reset by then.
_MAX_RETRY_DELAY_S = 120
_MAX_REASON_LENGTH = 300
_MIN_SECRET_LENGTH = 4  # Shorter values, such as 1, occur in any text.
_LONG_RATE_LIMIT_PATTERN = re.compile(r"(?i)\b(hourly|daily|monthly)\b")

_logger = logging.getLogger(__name__)


class RequestError(Exception):
    """A failed request that an immediate retry would not fix."""


class TransientRequestError(RequestError):
    """A retryable failure. ``retry_delay_s`` is the delay that the service specifies, if any."""

    def __init__(self, cause: str, retry_delay_s: float | None = None) -> None:
        super().__init__(cause)
        self.retry_delay_s = retry_delay_s


def _compute_retry_delay(state: Any) -> float:
    """Return the delay that the service specifies, or else 1 s, doubled after each attempt."""
    return state.outcome.exception().retry_delay_s or 2 ** (state.attempt_number - 1)


def _log_retry(state: Any) -> None:
    _logger.warning("%s. Waiting %.0f s.", state.outcome.exception(), state.upcoming_sleep)


class OpenMeteoClient:
    """An HTTP session for one archive URL.

    Attributes:
        redacted_url: the URL without credentials or query, which may contain an API key.
    """

    def __init__(self, url: str, timeout_s: float) -> None:
        try:
            parts = urlsplit(url.strip())
            is_valid_url = parts.scheme in {"http", "https"} and parts.hostname and parts.port != 0
        except ValueError:
            is_valid_url = False
        if not is_valid_url:
            raise InputError(f"url must be an HTTP(S) URL such as {PUBLIC_URL}")
        if parts.path in {"", "/"}:
            parts = parts._replace(path=urlsplit(PUBLIC_URL).path)
        self.redacted_url = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
        self._url, self._timeout_s = parts.geturl(), timeout_s
        self._url_parameters = sorted(
            parse_qsl(parts.query, keep_blank_values=True), key=itemgetter(0)
        )
        self._session = requests.Session()
        self._session.headers["User-Agent"] = f"replaylib/{replaylib.__version__}"

    def close(self) -> None:
        self._session.close()

    def build_cache_key(self, query: Mapping[str, str]) -> str:
        """Return a key for ``query``. The URL's own query may be secret, so it is hashed."""
        key = f"{self.redacted_url}?{urlencode(query)}"
        if not self._url_parameters:
            return key
        return f"{key}#{hashlib.sha256(urlencode(self._url_parameters).encode()).hexdigest()}"

    def get[Parsed](self, query: Mapping[str, str], parse: Callable[[bytes], Parsed]) -> Parsed:
        """Send ``query`` and return ``parse(body)``, retrying if either fails transiently."""
        if duplicates := [name for name, _ in self._url_parameters if name in query]:
            raise InputError(f"url must not set {', '.join(duplicates)}, which replaylib sets")
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(TransientRequestError),
            stop=tenacity.stop_after_attempt(MAX_ATTEMPTS),
            wait=_compute_retry_delay,
            before_sleep=_log_retry,
            reraise=True,
        )
        return retrying(lambda: parse(self._fetch_body(query)))

    def _fetch_body(self, query: Mapping[str, str]) -> bytes:
        """Fetch the response body. Errors omit the ``requests`` message, which has the full URL."""
        try:
            response = self._session.get(
                self._url, params=query, timeout=self._timeout_s, allow_redirects=False
            )
        except requests.exceptions.SSLError:
            raise RequestError("the TLS connection failed") from None
        except requests.Timeout:
            timeout_text = format_argument("timeout_s", self._timeout_s)
            raise TransientRequestError(f"the request timed out with {timeout_text}") from None
        except requests.exceptions.ChunkedEncodingError:
            raise TransientRequestError("the response was truncated") from None
        except (requests.RequestException, ValueError) as error:
            raise TransientRequestError(
                f"the connection failed ({type(error).__name__}); check the network"
            ) from None
        if response.status_code != HTTPStatus.OK:
            raise _build_http_error(response, [value for _, value in self._url_parameters])
        return response.content


def _build_http_error(response: requests.Response, secrets: list[str]) -> RequestError:
    reason = _extract_reason(response, secrets)
    cause = f"HTTP {response.status_code}" + (f": {reason}" if reason else "")
    is_rate_limited = response.status_code == HTTPStatus.TOO_MANY_REQUESTS
    is_short_limit = is_rate_limited and not _LONG_RATE_LIMIT_PATTERN.search(reason)
    if not is_short_limit and response.status_code < HTTPStatus.INTERNAL_SERVER_ERROR:
        return RequestError(cause)
    retry_after = response.headers.get("Retry-After", "")
    if not retry_after.isdecimal():
        is_minute_limit = is_rate_limited and "minute" in reason.lower()
        return TransientRequestError(cause, _MINUTE_LIMIT_DELAY_S if is_minute_limit else None)
    if float(retry_after) > _MAX_RETRY_DELAY_S:
        return RequestError(f"{cause}; Retry-After is {float(retry_after):,.0f} s")
    return TransientRequestError(cause, float(retry_after))


def _extract_reason(response: requests.Response, secrets: list[str]) -> str:
    """Return the service's error reason, or else the HTTP reason phrase, without ``secrets``."""
    try:
        reason: Any = response.json()["reason"]
    except ValueError, KeyError, TypeError:
        reason = response.reason or ""
    printable = "".join(character if character.isprintable() else " " for character in str(reason))
    for secret in secrets:
        if len(secret) >= _MIN_SECRET_LENGTH:
            printable = printable.replace(secret, "***").replace(quote_plus(secret), "***")
    return printable[:_MAX_REASON_LENGTH].rstrip(". ")
