"""A lab's server: a password, a prefix and two processes, behind nginx with the sample configuration."""

import os
import re
import shutil
import socket
import subprocess
import threading
from contextlib import contextmanager, suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlencode

import psutil
import pytest
from tornado.httpclient import HTTPClientError

from browser import Server, Visitor, free_port
from phasescope_app.server import Options
from phasescope_app.server.login import signing_key
from wire import Client, open_socket, request, token_of, wait_until

SAMPLE = Path(__file__).parents[2] / "docs/deploy/nginx.conf"
PASSWORD = "größe & 8 phases"
SECRET = "a secret that is long enough to be taken"
LESSON = 'title = "Ours"\nquestion = "Why?"\n[[step]]\ntitle = "One"\ntext = "Look."\nset = { gamma = 1.5 }'


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    (folder / "ours.toml").write_text(LESSON)
    options = "--processes", "2", "--hosts", "lab.example.org", "--lessons", str(folder)
    env = {"PHASESCOPE_PASSWORD": PASSWORD, "PHASESCOPE_COOKIE_SECRET": SECRET}
    with Server(folder, *options, prefix="/phasescope", env=env) as server:
        wait_until(lambda: server.log.read_text().count("Ready") == 2, 240)
        yield server
        family = psutil.Process(server.process.pid).children(recursive=True)
    assert server.process.returncode == 0
    wait_until(lambda: not any(map(alive, family)), 10)
    log = server.log.read_text()
    assert not [secret for secret in (PASSWORD, SECRET, "guess", "Traceback") if secret in log]


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE


@pytest.fixture(scope="module")
def proxy(lab, tmp_path_factory, require):
    """The link through nginx. Only the sample's two ports are changed."""
    port = free_port()
    sample = SAMPLE.read_text().replace("listen 80;", f"listen 127.0.0.1:{port};")
    with nginx_with(sample, port, lab, tmp_path_factory.mktemp("nginx"), require):
        yield f"http://127.0.0.1:{port}/phasescope/"


@pytest.fixture
def secure_proxy(lab, tmp_path, require):
    """The same with the sample's lines for HTTPS, and a self-signed certificate."""
    require(shutil.which("openssl"), "openssl is not installed")
    key, certificate, port = tmp_path / "lab.example.org.key", tmp_path / "lab.example.org.pem", free_port()
    create = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=127.0.0.1"]
    subprocess.run([*create, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    sample = SAMPLE.read_text().replace("listen 80;", "").replace("# ssl_", "ssl_")
    sample = re.sub(
        r"/etc/ssl/\w+", str(tmp_path), sample.replace("# listen 443", f"listen 127.0.0.1:{port}")
    )
    with nginx_with(sample, port, lab, tmp_path, require):
        yield f"https://127.0.0.1:{port}/phasescope/"


@contextmanager
def nginx_with(sample, port, lab, folder, require):
    nginx = shutil.which("nginx", path=os.environ["PATH"] + ":/usr/sbin")
    require(nginx, "nginx is not installed")
    kinds = "client_body", "proxy", "fastcgi", "uwsgi", "scgi"
    paths = "".join(f"{kind}_temp_path {folder};" for kind in kinds)
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {folder}/pid; events {{}}"
        f"http {{ access_log off; {paths}\n{sample.replace(':5006', f':{lab.port}')} }}"
    )
    with subprocess.Popen([nginx, "-e", "stderr", "-c", folder / "nginx.conf"]) as process:
        try:
            wait_until(lambda: listening(port), 10)
            yield
        finally:
            process.terminate()


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def sign_in(url, password=PASSWORD, query="", **headers):
    form = "application/x-www-form-urlencoded"
    return request(
        f"{url}login{query}", "POST", urlencode({"password": password}), Content_Type=form, **headers
    )


def cookies(response):
    return response.headers.get_all("Set-Cookie", [])


@pytest.fixture(scope="module")
def member(lab):
    return {"Cookie": "; ".join(cookie.split(";")[0] for cookie in cookies(sign_in(lab.url)))}


def test_a_student_signs_in_and_works_through_nginx(proxy, chromium, tmp_path):
    visitor = Visitor(chromium, proxy)
    visitor.page.goto(proxy.rstrip("/") + "?lesson=ours&n_eff=30")
    visitor.page.fill("#password", "a guess")
    visitor.page.click("button")
    assert visitor.text("[role=alert]") == "That is not the password."
    visitor.page.fill("#password", PASSWORD)
    visitor.page.click("button")
    assert (visitor.settle().values["gamma"], visitor.values["n_eff"]) == ("1.5", "30")
    assert b"n_eff" in visitor.download("risk_samples", "csv")
    spectrum = tmp_path / "spectrum.csv"
    spectrum.write_text("\n".join(f"{rank**-1.2:.17e}" for rank in range(1, 100_001)))
    assert spectrum.stat().st_size > 2e6  # nginx allows a request 1 MB
    assert visitor.upload("spectrum", spectrum).values["own_spectrum"] == "true"
    visitor.close()
    assert visitor.faults == []


def test_a_student_signs_in_over_https(secure_proxy, chromium):
    visitor = Visitor(chromium, secure_proxy, ignore_https_errors=True)
    visitor.page.goto(secure_proxy + "?n_eff=30")
    assert not visitor.page.locator("[role=status]:visible").count()
    visitor.page.fill("#password", PASSWORD)
    visitor.page.click("button")
    assert float(visitor.settle().set("gamma", 2).values["n_eff"]) == 30
    assert visitor.page.url.startswith(secure_proxy)
    assert {cookie["secure"] for cookie in visitor.context.cookies()} == {True}
    visitor.close()
    assert visitor.faults == []


@pytest.fixture
def course_page(lab, tmp_path):
    """The port of a web site that shows the lab's server in a frame."""
    (tmp_path / "index.html").write_text(f'<iframe width=900 height=600 src="{lab.url}?n_eff=30"></iframe>')
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as site:
        threading.Thread(target=site.serve_forever).start()
        yield site.server_port
        site.shutdown()


def test_a_frame_on_another_site_says_why_and_offers_a_new_tab(lab, course_page, chromium):
    with chromium.new_context() as context:
        page = context.new_page()
        page.goto(f"http://localhost:{course_page}/")  # to a browser, another site than 127.0.0.1
        frame = page.frame_locator("iframe")
        assert "in a frame on another site" in frame.locator("[role=status]:visible").text_content()
        frame.locator("#password").fill(PASSWORD)
        for control in "button", "text=Open it in a new tab":
            with context.expect_page() as opened:
                frame.locator(control).click()
            opened.value.wait_for_url(f"{lab.url}?n_eff=30*", wait_until="commit")
            opened.value.close()


def test_a_frame_on_the_same_site_signs_in_as_usual(lab, course_page, chromium):
    with chromium.new_context() as context:
        page = context.new_page()
        page.goto(f"http://127.0.0.1:{course_page}/")
        frame = page.frames[1]
        frame.fill("#password", PASSWORD)
        assert not frame.locator("[role=status]:visible").count()
        frame.click("button")
        frame.wait_for_url(f"{lab.url}?n_eff=30*", wait_until="commit")


async def test_the_password_guards_the_page_and_the_websocket(lab, member):
    assert request(lab.url + "health").status == 200
    assert request(lab.url).getheader("Location").startswith("./login?next=")
    assert not cookies(sign_in(lab.url, "a guess")) + cookies(sign_in(lab.url, ""))
    token = await token_of(lab.url, member)
    for headers in {}, {"Cookie": "user=visitor"}:
        with pytest.raises(HTTPClientError, match="403"):
            await open_socket(lab.url, token, headers)


def test_the_cookie_stays_with_this_service(lab):
    response = sign_in(lab.url, X_Forwarded_Proto="https")
    (cookie,) = [cookie for cookie in cookies(response) if cookie.startswith("user=")]
    assert {"HttpOnly", "Path=/phasescope/", "SameSite=Lax", "Secure"} <= set(cookie.split("; "))


def test_a_new_password_signs_everybody_out():
    old, same, new = (Options(password=password, secret=SECRET) for password in ("old", "old", "new"))
    assert signing_key(old, "cookies") == signing_key(same, "cookies") != signing_key(new, "cookies")
    assert SECRET not in repr(old)


@pytest.mark.parametrize("target", ["//other.example", "http://other.example/", "/phasescope/../other"])
def test_signing_in_leads_nowhere_else(lab, target):
    assert sign_in(lab.url, query="?" + urlencode({"next": target})).getheader("Location") == "/phasescope/"


async def test_nginx_passes_on_the_lab_name_and_the_origin(proxy, member):
    named = member | {"Host": "lab.example.org"}
    (await Client.open(proxy, headers=named | {"Origin": "http://lab.example.org"})).close()
    with pytest.raises(HTTPClientError, match="403"):
        await Client.open(proxy, headers=named | {"Origin": "http://other.example"})


def holder(lab, client):
    """The server process at the other end of a client's websocket."""
    address = client.socket.protocol.stream.socket.getsockname()
    children = psutil.Process(lab.process.pid).children()
    return next(child for child in children if any(each.raddr == address for each in child.net_connections()))


async def test_the_processes_share_the_store_and_a_lost_one_is_replaced(lab, member):
    link = "network=diagonal&d=41&n_eff=20&seeds=2"
    first = await Client.open(lab.url, link, member)
    await first.simulate()
    assert await first.wait_for_job() == "Finished 2 of 2 runs."
    token = await token_of(lab.url, member)
    holder(lab, first).kill()
    second = await Client.open(lab.url, link, member)
    assert "from 2 seeds" in second.text("for-stored_here")
    assert "ACK" in await (await open_socket(lab.url, token, member)).read_message()
    wait_until(lambda: lab.log.read_text().count("Ready") == 3, 120)
