"""What a server offers, and refuses, when it is given no options."""

import gzip

import psutil
import pytest
from bokeh.util.token import generate_jwt_token, get_token_payload
from tornado.httpclient import HTTPClientError

from wire import Client, open_socket, request, token_of


def test_it_listens_on_loopback_and_prints_its_link(server):
    connections = psutil.Process(server.process.pid).net_connections()
    assert [each.laddr.ip for each in connections if each.status == "LISTEN"] == ["127.0.0.1"]
    assert f"phasescope is at {server.url}" in server.log.read_text()


@pytest.mark.parametrize(
    "path",
    [
        "metadata",
        "autoload.js?bokeh-autoload-element=1",
        "components/panel.pane.markup/HTML/_stylesheets/x",
        "static/extensions/panel/panel.js",
        "static/extensions/panel/css/../../__init__.py",
        "static/js/../../__init__.py",
        "rest/session_info",
        "admin",
        "login",
        "%3Cb%3Ebold",
    ],
)
def test_nothing_else_is_served(server, path):
    response = request(server.url + path)
    assert response.status == 404
    assert b"There is no such page." in response.content
    assert b"bold" not in response.content


def test_the_script_is_compressed_and_cached(server):
    plain = request(server.url + "static/js/bokeh.min.js?v=1")
    packed = request(server.url + "static/js/bokeh.min.js?v=1", Accept_Encoding="gzip")
    assert gzip.decompress(packed.content) == plain.content
    assert len(packed.content) < len(plain.content) / 3
    assert "immutable" in packed.getheader("Cache-Control")
    assert request(server.url, Accept_Encoding="gzip").getheader("Content-Encoding") == "gzip"


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:8000", 200),
        ("LOCALHOST", 200),
        ("[::1]:5006", 200),
        ("other.example", 421),
        ("localhost.other.example", 421),
        ("127.0.0.1.other.example", 421),
    ],
)
def test_a_private_server_answers_to_no_foreign_name(server, host, status):
    assert request(server.url, Host=host).status == status


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://other.example", "Host": "other.example"}, 421),
    ],
)
async def test_foreign_pages_get_no_websocket(server, headers, status):
    with pytest.raises(HTTPClientError) as refusal:
        await open_socket(server.url, await token_of(server.url), headers)
    assert refusal.value.code == status


async def test_sessions_cannot_be_chosen_and_tokens_are_not_logged(server):
    first, second = [await token_of(server.url + "?bokeh-session-id=ours", {"Cookie": "a=b"}) for _ in "12"]
    assert first != second
    assert not get_token_payload(first)["cookies"]
    forged = generate_jwt_token("q" * 44, secret_key=b"another key", signed=True)
    socket = await open_socket(server.url, forged)
    assert await socket.read_message() is None
    assert "q" * 44 not in server.log.read_text()


async def test_a_release_overtakes_the_drag_and_the_last_value_wins(server):
    client = await Client.open(server.url)
    client.send({"kind": "type", "name": "gamma", "text": "1.31"}, draft=True)
    frame = await client.ask({"kind": "type", "name": "noise", "text": "0.25"})
    assert frame.status["link"] == "gamma=1.31&noise=0.25"
    client.close()


async def test_a_request_that_makes_no_sense_shows_no_traceback(server):
    client = await Client.open(server.url)
    await client.ask({"kind": "export", "name": "../../secret", "form": "csv"})
    assert "secret" not in client.message
    assert client.message.startswith("Something went wrong on the server")
    assert (await client.set("n_eff", 7)).status["link"] == "n_eff=7"
    client.close()
