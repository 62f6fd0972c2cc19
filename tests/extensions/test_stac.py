"""STAC search results and hrefs, tested against a mock API on loopback."""

import json
from http.server import BaseHTTPRequestHandler
from types import SimpleNamespace

import pytest
from support import serve_http

from replaylib import InputError
from replaylib.extensions.scenes import stac_pages
from replaylib.extensions.scenes.discovery import find_scenes
from replaylib.extensions.scenes.measures import MEASURES


def make_item(day, href="vv.tif", self_href=None):
    return {
        "id": f"item-{day}",
        "properties": {"datetime": f"2024-07-{day:02}T00:15:00Z"},
        "assets": {"vv": {"href": href}},
        "links": [{"rel": "self", "href": self_href}] if self_href else [],
    }


def make_page(*days, **next_link):
    links = [{"rel": "next", **next_link}] if next_link else []
    return {"features": [make_item(day) for day in days], "links": links}


def find_days(source):
    return [scene.acquired.day for scene in find_scenes(source, MEASURES["lake_sentinel1"])]


def write_json(file, content):
    file.write_text(json.dumps(content))
    return file


@pytest.fixture
def api():
    """Serve ``responses[path]`` in order, repeating the last. An integer is an HTTP status."""
    mock = SimpleNamespace(responses={}, requests=[])

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            mock.requests.append((self.command, self.headers["X-Page"], json.loads(body or "null")))
            queue = mock.responses.get(self.path, [404])
            content = queue.pop(0) if len(queue) > 1 else queue[0]
            self.send_response(content if isinstance(content, int) else 200)
            self.send_header("Location", "/redirected")
            self.end_headers()
            self.wfile.write(json.dumps(content).encode())

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with serve_http(Handler) as mock.url:
        yield mock


@pytest.mark.parametrize("path", ["/search?datetime=2024-07-01/", "/collections/s1/items"])
def test_get_links_are_followed(api, path):
    api.responses = {
        path: [make_page(1, 2, href=f"{api.url}/search?page=2")],
        "/search?page=2": [503, make_page(href="?page=3")],
        "/search?page=3": [make_page(3)],
    }
    assert find_days(api.url + path) == [1, 2, 3]


def test_post_links_send_body_and_headers(api):
    link = {"href": f"{api.url}/search", "method": "POST"}
    api.responses["/search"] = [
        make_page(2, **link, body={"token": 3}, merge=True),
        make_page(3, **link, body={"token": 4}),
        make_page(4),
    ]
    first_page = make_page(1, **link, body={"limit": 1, "token": 2}, headers={"X-Page": "a"})
    assert find_days(first_page) == [1, 2, 3, 4]
    assert api.requests == [
        ("POST", "a", {"limit": 1, "token": 2}),
        ("POST", "a", {"limit": 1, "token": 3}),
        ("POST", None, {"token": 4}),
    ]


def test_saved_pages_give_each_item_once(api, tmp_path):
    pages = [make_page(day, href=f"{api.url}/search?page={day + 1}") for day in (1, 2)]
    api.responses = {"/search?page=2": [pages[1]], "/search?page=3": [make_page(3)]}
    for index, page in enumerate(pages):
        write_json(tmp_path / f"{index}.json", page)
    assert (find_days(tmp_path), len(api.requests)) == ([1, 2, 3], 2)
    assert find_days(write_json(tmp_path / "a.json", make_page(4, href="1.json"))) == [2, 3, 4]


def test_complete_result_and_single_item_need_no_request(api):
    page = make_page(1, href=f"{api.url}/search")
    assert find_days([page | {"numberMatched": 1}, make_item(2) | {"links": page["links"]}]) == [
        1,
        2,
    ]
    assert not api.requests


@pytest.mark.parametrize(
    ("link", "message"),
    [
        ({"href": "/search?key=secret"}, "leads back to an earlier page"),
        ({"href": "/expired?key=secret"}, "expired: cannot be read as JSON: HTTP 404"),
        ({"href": "/moved"}, "HTTP 302"),
        ({"href": "/search", "method": "DELETE"}, "must be GET, or POST to /search"),
        ({"href": "/collections/s1/items", "method": "POST"}, "must be GET, or POST to /search"),
        ({"href": "/search", "method": "POST", "merge": True}, "give the search as a GET URL"),
        ({"href": None}, "not a valid STAC link"),
    ],
)
def test_invalid_next_link_raises_input_error(api, link, message):
    api.responses = {"/search?key=secret": [make_page(1, **link)], "/moved": [302]}
    with pytest.raises(InputError, match=message) as error:
        find_days(f"{api.url}/search?key=secret")
    assert "secret" not in str(error.value)
    assert {method for method, *_ in api.requests} == {"GET"}


def test_next_link_stays_on_its_server(api, tmp_path):
    other_requests = []

    class OtherServer(BaseHTTPRequestHandler):
        def handle(self):
            other_requests.append(self.client_address)

    local_page = write_json(tmp_path / "page.json", make_page(2))
    with serve_http(OtherServer) as other_url:
        for href, message in [
            (f"{other_url}/search", "not on the server"),
            (local_page.as_uri(), "HTTP 404"),
        ]:
            api.responses["/search"] = [make_page(1, href=href)]
            with pytest.raises(InputError, match=message):
                find_days(f"{api.url}/search")
    assert not other_requests
    with pytest.raises(InputError, match="neither a file nor an HTTP"):
        find_days(make_page(1, href="memory://page.json"))


def test_page_count_is_limited(api, monkeypatch):
    monkeypatch.setattr(stac_pages, "MAX_PAGES", 3)
    api.responses = {f"/search?{day}": [make_page(day, href=f"?{day + 1}")] for day in (1, 2, 3)}
    api.responses["/search?4"] = [make_page(4)]
    assert find_days(f"{api.url}/search?2") == [2, 3, 4]
    with pytest.raises(InputError, match="over 3 pages"):
        find_days(f"{api.url}/search?1")


def test_relative_asset_href_is_resolved(api, tmp_path):
    def find_file(source):
        [scene] = find_scenes(source, MEASURES["lake_sentinel1"])
        return scene.files["vv"]

    self_href = f"{api.url}/scenes/a/item.json"
    item = make_item(1, "./vv%201.tif", self_href)
    saved_item = write_json(tmp_path / "item.json", item)
    api.responses = {"/search": [{"features": [item]}], "/collections/s1/items/a": [item]}
    for source in (item, saved_item, f"{api.url}/search"):
        assert find_file(source) == f"{api.url}/scenes/a/vv%201.tif"
    assert find_file(make_item(1, "/data/vv.tif", self_href)) == f"{api.url}/data/vv.tif"
    assert find_file(f"{api.url}/collections/s1/items/a").endswith("/s1/items/vv%201.tif")
    (tmp_path / "vv 1.tif").touch()
    assert find_file(saved_item) == str(tmp_path / "vv 1.tif")
