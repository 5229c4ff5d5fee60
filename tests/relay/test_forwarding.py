"""The program gets what it would have got without us."""

import asyncio
import gzip
import json
import os
import socket
import ssl
import subprocess
import threading
import zlib
from dataclasses import replace
from urllib.parse import urlsplit

import aiohttp
import brotli
import httpx2
import pytest
import zstandard
from aiohttp import web

from observable_agent.errors import StoreError
from observable_agent.relay import traffic
from observable_agent.relay.entrance import Entrance
from observable_agent.relay.traffic import Canned
from observable_agent.runtime.watching import Watching
from observable_agent.store.writer import Writer
from observable_agent.web.watching import watch
from tests.relay.talking import ask, converse, send, user
from tests.support import provider as scripted
from tests.support.product import until
from tests.support.provider import ANSWER, KEY, RESULT, TASK, Turn

QUESTION = {"model": "m", "messages": [user(TASK)], "stream": True}
WHOLE = json.dumps({"choices": [{"message": {"content": ANSWER}, "finish_reason": "stop"}]}).encode()
BINARY = bytes(range(256)) * 2000


def chunk(text):
    return f"data: {json.dumps({'choices': [{'delta': {'content': text}}]})}\n\n".encode()


def raw(response):
    data = b"".join(response.iter_raw())
    headers = [(name.lower(), value) for name, value in response.headers.raw if name.lower() != b"date"]
    return response.status_code, response.reason_phrase, headers, data


@pytest.mark.parametrize(
    ("method", "path", "sent", "status", "headers", "body"),
    [
        ("POST", "/embeddings", b'{"input": "x"}', 200, {"Content-Type": "application/json"}, b'{"data": []}'),
        ("POST", "/images/edits", BINARY, 200, {"Content-Type": "image/png"}, BINARY),
        (
            "GET",
            "/never//heard%2Fof/a%20b?x=%2F&x=2&y",
            b"",
            418,
            [("Set-Cookie", "a=1"), ("Set-Cookie", "b=2")],
            b"\xff",
        ),
        ("DELETE", "/files/1", b"", 204, {}, b""),
        ("HEAD", "/files/1", b"", 200, {"Content-Length": "5"}, b""),
        ("GET", "/moved", b"", 307, {"Location": "http://127.0.0.1:9/elsewhere"}, b""),
        ("POST", "/chat/completions", b"\xff\xfe not JSON", 400, {}, b"\x80 no"),
        ("POST", "/chat/completions", b"[" * 100_000, 400, {}, b"no"),
        ("POST", "/chat/completions", BINARY, 413, {}, b"sent on in slices"),
        ("POST", "/chat/completions", json.dumps(QUESTION).encode(), 429, {"Retry-After": "7"}, b"<html>"),
        ("POST", "/chat/completions", json.dumps(QUESTION).encode(), 200, {"Content-Encoding": "gzip"}, b"not gzip"),
        ("POST", "/chat/completions", json.dumps(QUESTION).encode(), 200, {"X-Long": "x" * 20_000}, BINARY),
    ],
    ids=lambda value: str(value)[:20],
)
def test_both_sides_get_the_same_bytes_as_without_us(provider, method, path, sent, status, headers, body):
    async def handler(_):
        return web.Response(status=status, reason="As Given", headers=headers, body=body)

    def exchange():
        return raw(send(method, path, content=sent, headers={"X-Mine": "1", "Cookie": "c=3"}, stream=True))

    provider.handler = handler
    direct = exchange()
    with watch():
        assert exchange() == direct
    theirs, ours = provider.heard
    theirs.headers.pop("connection")
    assert ours.headers.pop("content-length", "0") == theirs.headers.pop("content-length", "0")
    assert ours == theirs


@pytest.mark.parametrize(
    ("name", "pack"),
    [("gzip", gzip.compress), ("deflate", zlib.compress), ("br", brotli.compress), ("zstd", zstandard.compress)],
)
def test_compressed_bodies_pass_as_they_are_and_are_read(provider, name, pack):
    packed, question = pack(WHOLE), pack(json.dumps(QUESTION).encode())

    async def handler(_):
        return web.Response(body=packed, headers={"Content-Encoding": name})

    provider.handler = handler
    with watch() as watched:
        response = send("POST", "/chat/completions", content=question, headers={"Content-Encoding": name}, stream=True)
        assert (raw(response)[3], provider.heard[0].data) == (packed, question)
    assert [(run.task, run.answer) for run in watched.runs] == [(TASK, ANSWER)]


def test_a_chunk_arrives_before_the_next_is_written_and_a_hang_up_goes_on_to_the_provider(provider):
    hung_up = threading.Event()

    async def handler(request):
        response = web.StreamResponse()
        await response.prepare(request)
        await response.write(chunk("So far "))
        try:
            await asyncio.Future()
        finally:
            hung_up.set()

    provider.handler = handler
    with watch() as watched:
        response = send("POST", "/chat/completions", json=QUESTION, stream=True)
        chunks = response.iter_raw()
        assert next(chunks) == chunk("So far ")
        until(lambda: [step.text for step in watched.runs[0].steps] == ["So far "])
        assert not hung_up.is_set()
        chunks.close()
        response.close()
        assert hung_up.wait(30)
    assert (watched.runs[0].outcome, watched.runs[0].events[-2].kind) == ("cancelled", "hung_up")


def test_a_reply_that_breaks_off_breaks_off_for_the_program(provider):
    async def handler(request):
        response = web.StreamResponse()
        await response.prepare(request)
        await response.write(chunk("So far "))
        request.transport.close()
        return response

    provider.handler = handler
    got = []
    with watch() as watched, pytest.raises(httpx2.RemoteProtocolError):
        got.extend(send("POST", "/chat/completions", json=QUESTION, stream=True).iter_raw())
    assert got == [chunk("So far ")]
    assert (watched.runs[0].outcome, "broke off" in watched.runs[0].error.message) == ("failed", True)


def test_an_upstream_that_is_down_is_a_502_that_names_it(provider, monkeypatch):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{unused.getsockname()[1]}/v1")
        with watch() as watched:
            response = ask([user(TASK)])
    assert (response.status_code, "Check OPENAI_BASE_URL" in response.text) == (502, True)
    assert watched.runs[0].error.kind == "unavailable"


def test_a_redirect_within_the_upstream_comes_back_through_us(provider):
    async def handler(request):
        return (
            web.Response(text="Here.")
            if request.path == "/v2/new"
            else web.Response(status=307, headers={"Location": "/v2/new"})
        )

    provider.handler = handler
    with watch():
        location = send("GET", "/old").headers["location"]
        assert urlsplit(location).netloc == urlsplit(os.environ["OPENAI_BASE_URL"]).netloc
        assert httpx2.get(location).text == "Here."


def test_only_the_whole_address_is_served_and_only_its_upstream_is_reached(provider):
    def status(target, host="127.0.0.1"):
        with socket.create_connection(("127.0.0.1", ours.port)) as connection:
            connection.sendall(f"GET {target} HTTP/1.1\r\nHost: {host}\r\n\r\n".encode())
            return int(connection.recv(100).split()[1])

    async def handler(_):
        return web.Response()

    provider.handler = handler
    with scripted.provider() as other, watch():
        ours, theirs = urlsplit(os.environ["ANTHROPIC_BASE_URL"]), urlsplit(other.url).netloc
        token = ours.path.split("/")[1]
        for target in (
            "/",
            "/v1/models",
            ours.path.replace(token, token[:-1]),
            f"/{token}/OTHER/x",
            f"{other.url}/x",
            f"{ours.path}@{theirs}/",
        ):
            assert status(target) == 404
        assert provider.heard == []
        assert [status(f"{ours.path}//{theirs}/x"), status(f"{ours.path}/x", host=theirs)] == [200, 200]
        assert (len(provider.heard), other.heard) == (2, [])


async def test_a_websocket_passes_through(provider, caplog):
    async def echo(request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        await socket.send_str(f"{await socket.receive_str()} for {request.headers['authorization']}")
        await socket.close(code=4001)
        return socket

    provider.handler = echo
    with watch():
        url = f"{os.environ['OPENAI_BASE_URL']}/realtime"
        async with aiohttp.ClientSession() as session, session.ws_connect(url, headers={"Authorization": "me"}) as ws:
            await ws.send_str("Hello")
            assert (await ws.receive_str(), (await ws.receive()).data) == ("Hello for me", 4001)
    assert "Not recorded: 1 request (GET /realtime)" in caplog.text


def test_https_is_checked_against_what_the_program_trusts(provider, monkeypatch, tmp_path):
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert -subj /CN=test"
    )
    subprocess.run([*command.split(), "-addext", "subjectAltName=IP:127.0.0.1"], check=True, capture_output=True)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain("cert", "key")
    with scripted.provider(context) as secure:
        monkeypatch.setenv("OPENAI_BASE_URL", secure.url)
        with watch():
            assert (ask([user(TASK)]).status_code, secure.heard) == (502, [])
        monkeypatch.setenv("NODE_EXTRA_CA_CERTS", str(tmp_path / "cert"))
        with watch():
            assert ask([user(TASK)]).status_code == 200


def test_what_is_too_large_or_unreadable_passes_and_is_named(provider, monkeypatch, caplog):
    monkeypatch.setattr(traffic, "MAX_BODY_BYTES", 1_000_000)
    provider.script = lambda _: Turn(ANSWER)
    with watch() as watched:
        assert ANSWER in ask([user("x" * 3_000_000)]).text
        assert ANSWER in ask(7).text
    assert watched.runs == []
    assert "1 request (POST /chat/completions, over 1 MB)" in caplog.text
    assert "1 request (POST /chat/completions, whose request can't be read)" in caplog.text


def test_a_log_that_fails_is_reported_and_recording_goes_on_when_it_can(provider, monkeypatch, caplog):
    def full(*_):
        raise StoreError("The disk is full.")

    with watch() as watched:
        with monkeypatch.context() as patch:
            patch.setattr(Writer, "_to_sqlite", full)
            assert converse(TASK, lambda _: RESULT)[-1]["content"] == ANSWER
            assert {run.outcome for run in watched.runs} == {"interrupted"}
        converse(TASK, lambda _: RESULT)
    assert watched.runs[-1].answer == ANSWER
    assert "Not recorded: 2 requests (to a model, for want of the log: The disk is full.)" in caplog.text


def test_a_database_that_cannot_be_opened_leaves_the_program_alone(provider, tmp_path, caplog):
    (tmp_path / "junk.db").write_text("This is no database, though it is long enough to be read as one." * 10)
    with watch(database_url=f"sqlite:///{tmp_path}/junk.db") as watched:
        assert converse(TASK, lambda _: RESULT)[-1]["content"] == ANSWER
    assert (watched.runs, "Nothing is being recorded" in caplog.text) == ([], True)


def test_an_intercept_can_answer_or_edit_and_either_is_recorded(provider, monkeypatch):
    async def intercept(inbound):
        if TASK.encode() in inbound.body:
            return Canned(200, "application/json", WHOLE)
        return replace(inbound, body=inbound.body.replace(b"before", b"afterwards"))

    provider.script = lambda _: Turn("Live.")
    watching = Watching(Entrance(), print)
    monkeypatch.setenv("OPENAI_BASE_URL", watching.entrance.variables["OPENAI_BASE_URL"])
    watching.forward(intercept)
    watching.record()
    ask([user(TASK)]), ask([user("before")])
    watching.stop()
    assert [(run.task, run.answer) for run in watching.runs()] == [(TASK, ANSWER), ("afterwards", "Live.")]
    assert [heard.headers["authorization"] for heard in provider.heard] == [f"Bearer {KEY}"]
