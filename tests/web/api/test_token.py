"""A private server's token: what wants it, where it is kept, and where it must never appear."""

import json
import re
import signal
import stat
import sys
import threading
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

from observable_agent.config import load_settings
from observable_agent.errors import UsageError
from observable_agent.web import entry, space
from observable_agent.web.app import api_app
from observable_agent.web.beside import page_beside
from observable_agent.web.page import routes
from tests.support.chat import MODEL, Say
from tests.support.product import TOKEN, serving, until
from tests.web.api.conftest import Client

NO_VARIABLE = {entry.VARIABLE: ""}


def guarded_routes():
    documented = [(method, path) for path, methods in api_app().openapi()["paths"].items() for method in methods]
    pages = [(method, route.path) for route in routes.router.routes for method in route.methods]
    gradio = [(method, path) for path, method in space.ROUTES.items()]
    return [(method, path) for method, path in documented + pages + gradio if not path.endswith(("/health", "/ready"))]


@pytest.mark.parametrize("token", [None, "a-long-guess-that-a-visitor-could-send", TOKEN[:-1]])
def test_every_route_but_the_probes_wants_the_token(private, token):
    private.chat.script = [Say("Done.")]
    run_id = private.owner.finished(private.owner.start())["id"]
    with Client(private, token) as stranger:
        for method, path in guarded_routes():
            url = private.url + re.sub(r"{\w+}", run_id, path.replace("{step}", "1"))
            assert stranger.request(method, url).status_code == 401, (method, path)
        assert [stranger.get(path).status_code for path in ("/health", "/ready")] == [200, 200]
        assert MODEL not in stranger.get(private.url).raise_for_status().text


def test_a_share_link_reads_one_run_without_the_token(private):
    private.chat.script = [Say("Done.")]
    shared, other = (private.owner.finished(private.owner.start())["id"] for _ in range(2))
    made = private.owner.post(f"/runs/{shared}/share")
    assert TOKEN not in made.text
    with Client(private) as reader:
        reader.params = {"share": made.json()["share"]}
        assert reader.get(f"/runs/{shared}").json()["answer"] == "Done."
        assert reader.get(f"/runs/{other}").status_code == 404
        assert reader.delete(f"/runs/{shared}").status_code == 401


def test_the_token_lasts_in_a_file_of_the_owners_alone(tmp_path):
    token = entry.owner_token(load_settings())
    assert len(token) >= 32 and entry.owner_token(load_settings()) == token
    assert entry.token_file().is_relative_to(tmp_path)
    assert stat.S_IMODE(entry.token_file().stat().st_mode) == 0o600
    assert entry.owner_token(load_settings(owner_token="mine")) == "mine"
    assert entry.owner_token(load_settings(public=True)) is None
    entry.token_file().write_text("\n")
    assert entry.owner_token(load_settings()) not in ("", token)


def test_a_page_beside_a_program_has_a_token_that_ends_with_it():
    """Its tab stays open, and goes on asking a port that anyone may take."""
    tokens = []
    for _ in range(2):
        with page_beside(load_settings(), "group", print) as link:
            tokens.append(link.rpartition("token=")[2])
    assert len({*tokens, entry.owner_token(load_settings())}) == 3
    with page_beside(load_settings(owner_token="mine"), "group", print) as link:
        assert link.endswith("token=mine")


def test_a_token_that_cannot_be_kept_names_the_variable():
    entry.token_file().mkdir(parents=True)
    with pytest.raises(UsageError, match=entry.VARIABLE):
        entry.owner_token(load_settings())


@pytest.mark.slow
def test_serve_prints_and_opens_the_address_and_stops_cleanly_with_a_stream_open(chat, tmp_path):
    browser, arguments = tmp_path / "browser", tmp_path / "arguments"
    browser.write_text(f'#!/bin/sh\necho "$@" > {arguments}.part && mv {arguments}.part {arguments}\n')
    browser.chmod(0o700)
    chat.script = [Say("Never", "Thinking", hold=threading.Event())]
    watching_imports = [sys.executable, "-X", "importtime", "-m", "observable_agent"]
    with serving("--open", env=NO_VARIABLE | {"BROWSER": str(browser)}, command=watching_imports) as server:
        token = entry.token_file().read_text()
        assert f"is at {server.url}/#token={token} " in server.output
        until(arguments.exists)
        assert token not in arguments.read_text()
        redirect = Path(unquote(urlsplit(arguments.read_text().strip()).path))
        assert stat.S_IMODE(redirect.stat().st_mode) == 0o600
        assert f"url={server.url}/#token={token}" in redirect.read_text()

        with Client(server, token) as owner:
            events = owner.events(owner.start(f"What is {server.url}/#token={token} ?"))
            assert token not in json.dumps(next(events))
            server.process.send_signal(signal.SIGINT)
            list(events)  # a stream that was cut would raise
        assert server.process.wait(30) == 0
        assert "Traceback" not in server.output and not redirect.exists()
        imported = re.findall(r"\| +(\w+)$", server.output, re.MULTILINE)
        assert "fastapi" in imported and "gradio" not in imported


def test_a_json_log_says_where_the_token_is_and_never_what(chat):
    with serving(env=NO_VARIABLE | {"OBSERVABLE_AGENT_LOG_JSON": "1"}) as server:
        assert str(entry.token_file()) in json.loads(server.output.splitlines()[0])["message"]
        assert entry.token_file().read_text() not in server.output
