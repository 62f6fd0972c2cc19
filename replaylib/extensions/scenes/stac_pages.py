"""Read STAC documents, and follow the ``next`` links of a search result."""

import json
from collections.abc import Iterator, Mapping
from http import HTTPStatus
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import requests
from requests.adapters import HTTPAdapter, Retry

from replaylib.errors import InputError
from replaylib.extensions.scenes.locations import is_url, open_file_system, redact_url, resolve_href

MAX_PAGES = 1000
HTTP_PREFIXES = ("http://", "https://")
_TIMEOUT_S = 120
_RETRY = Retry(  # Only statuses are retried: urllib3 logs the full URL of any other retry.
    connect=0,
    read=0,
    other=0,
    status=3,
    status_forcelist=(429, 500, 502, 503, 504),
    allowed_methods=None,
    backoff_factor=1,
    raise_on_status=False,
    respect_retry_after_header=False,
)


class StacPage(NamedTuple):
    """A parsed JSON document. ``location`` is its path or URL; empty if it was a mapping."""

    content: Any
    location: str


class _PageRequest(NamedTuple):
    location: str
    method: str = "GET"
    headers: Mapping[str, str] = {}
    body: Mapping[str, Any] = {}


def read_page(location: str) -> StacPage:
    """Read the JSON document at a ``location`` that the user gave."""
    return _fetch_page(_PageRequest(location), allow_redirects=True)


def find_link(document: Mapping[str, Any], relation: str) -> Mapping[str, Any]:
    """Return the first link of ``document`` whose ``rel`` is ``relation``; empty if none is."""
    return next((link for link in document.get("links") or [] if link.get("rel") == relation), {})


def fetch_next_pages(page: StacPage, visited: set[str]) -> Iterator[StacPage]:
    """Yield the pages after ``page``, until a request that an earlier call added to ``visited``.

    Raises:
        InputError: if a link is invalid, not allowed or cyclic, or there are over ``MAX_PAGES``.
    """
    name = redact_url(page.location) or "the search result"
    request, own_keys = _PageRequest(page.location), set[str]()
    try:
        while _has_next_page(page.content):
            request = _build_next_request(page, request)
            key = json.dumps(request, sort_keys=True)
            if key in own_keys:
                raise InputError("it leads back to an earlier page")
            if key in visited:
                return
            if len(own_keys) + 1 >= MAX_PAGES:
                raise InputError(f"there are over {MAX_PAGES:,} pages; raise the search's limit")
            own_keys.add(key)
            visited.add(key)
            page = _fetch_page(request, allow_redirects=False)
            yield page
    except (InputError, AttributeError, KeyError, TypeError, ValueError) as error:
        cause = error if isinstance(error, InputError) else "it is not a valid STAC link"
        raise InputError(
            f"{name}: cannot follow a next link: {cause}. To read a saved page alone, delete its "
            "next link"
        ) from None


def _has_next_page(content: Mapping[str, Any]) -> bool:
    """Return whether ``content`` is a FeatureCollection that may lack some of the matched items."""
    if "features" not in content:
        return False
    is_complete = content.get("numberMatched") == len(content["features"])
    return not is_complete and bool(find_link(content, "next"))


def _build_next_request(page: StacPage, previous: _PageRequest) -> _PageRequest:
    """Build the request that the ``next`` link describes. ``previous`` returned ``page``."""
    link = find_link(page.content, "next")
    location, method = resolve_href(link["href"], page.location), link.get("method", "GET").upper()
    is_http, target = location.startswith(HTTP_PREFIXES), redact_url(location)
    if is_url(page.location) and _get_origin(location) != _get_origin(page.location):
        raise InputError(f"{target} is not on the server of the page that links to it")
    is_stored = is_url(page.location) or Path(location).is_file()
    if not is_http and (not is_stored or "::" in location):  # fsspec chains protocols at "::".
        raise InputError(f"{target} is neither a file nor an HTTP(S) URL")
    # A POST to any other endpoint of a STAC API may create data.
    is_search = is_http and target.rstrip("/").endswith("/search")
    if method != "GET" and not (method == "POST" and is_search):
        raise InputError(f"its method must be GET, or POST to /search; got {method!r} to {target}")
    headers, body = dict(link.get("headers") or {}), dict(link.get("body") or {})
    if not link.get("merge"):
        return _PageRequest(location, method, headers, body)
    previous_body = previous.body or find_link(page.content, "self").get("body")
    if method == "POST" and not previous_body:
        raise InputError(
            "it extends the body of a POST request, which the page does not hold; give the "
            "search as a GET URL"
        )
    return _PageRequest(
        location, method, {**previous.headers, **headers}, {**(previous_body or {}), **body}
    )


def _get_origin(url: str) -> tuple[str, str | None, int | None]:
    # A backslash ends the host for urllib3, but not for urlsplit.
    parts = urlsplit(url.replace("\\", "/"))
    return parts.scheme, parts.hostname, parts.port or {"http": 80, "https": 443}.get(parts.scheme)


def _fetch_page(request: _PageRequest, *, allow_redirects: bool) -> StacPage:
    location = request.location
    if location.startswith(HTTP_PREFIXES):
        response = _send_request(request, allow_redirects=allow_redirects)
        content, location = response.content, response.url
    else:
        with open_file_system(location, "read as JSON") as (file_system, path):
            content = file_system.cat_file(path)
    try:
        return StacPage(json.loads(content), location)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{redact_url(location)}: cannot be read as JSON: {error}") from None


def _send_request(request: _PageRequest, *, allow_redirects: bool) -> requests.Response:
    """Send ``request``. Errors omit the message of ``requests``, which has the full URL."""
    error_prefix = f"{redact_url(request.location)}: cannot be read as JSON"
    try:
        with requests.Session() as session:
            session.mount("http://", HTTPAdapter(max_retries=_RETRY))
            session.mount("https://", HTTPAdapter(max_retries=_RETRY))
            response = session.request(
                request.method,
                request.location,
                headers=request.headers,
                json=request.body if request.method == "POST" else None,
                timeout=_TIMEOUT_S,
                allow_redirects=allow_redirects,
            )
    except (requests.RequestException, ValueError) as error:
        raise InputError(f"{error_prefix}: {type(error).__name__}") from None
    if response.status_code != HTTPStatus.OK:
        raise InputError(f"{error_prefix}: HTTP {response.status_code}")
    return response
