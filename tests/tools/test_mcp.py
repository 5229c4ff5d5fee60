import asyncio
import contextlib
import json
import re
import shutil
import sys
from pathlib import Path

import psutil
import pytest

from observable_agent.config import load_settings
from observable_agent.errors import UsageError
from observable_agent.log.events import Call
from observable_agent.log.secrets import Secrets
from observable_agent.tools import ToolSources, open_toolbox
from observable_agent.tools.mcp_config import ServerConfig, read_servers
from tests.support import needs
from tests.support.postgres import free_port
from tests.tools.calling import listening

needs.module("mcp_types", "mcp")  # part of mcp 2, where a Space has mcp 1

TROUBLED = {"command": sys.executable, "args": [str(Path(__file__).with_name("mcp_server.py"))]}


def installed(program):
    return shutil.which(program) or needs.missing(f"{program} isn't on PATH: see docs/contributing.md")


@pytest.fixture
def connect(tmp_path):
    @contextlib.asynccontextmanager
    async def connected(**servers):
        path = tmp_path / "mcp.json"
        path.write_text(json.dumps({"mcpServers": servers}))
        async with open_toolbox(ToolSources(mcp=path, builtins=False), load_settings()) as toolbox:
            yield lambda tool, **arguments: toolbox.call(Call(id="1", tool=tool, arguments=arguments)), toolbox.specs

    return connected


async def test_the_makers_filesystem_server(connect, tmp_path):
    (tmp_path / "stock.txt").write_text("17 pears\n4 plums")
    async with connect(files={"command": installed("mcp-server-filesystem"), "args": [str(tmp_path)]}) as (call, specs):
        marks = {spec.name: (spec.read_only, spec.repeatable, spec.destructive) for spec in specs}
        assert (marks["read_text_file"], marks["write_file"]) == ((True, True, False), (False, True, True))
        assert (await call("read_text_file", path=str(tmp_path / "stock.txt"), head="1")).text == "17 pears"
        assert (await call("read_text_file", path=str(tmp_path / "none.txt"))).outcome == "error"
        assert "Call read_text_file with" in (await call("read_text_file", path="stock.txt", head="one")).text


async def test_the_makers_everything_server_gets_no_key_that_the_file_doesn_t_name(connect, monkeypatch):
    monkeypatch.setenv("GEMINI_API_KEY", "not-for-servers")
    monkeypatch.setenv("SHOP_NAME", "for-this-server")
    async with connect(all={"command": installed("mcp-server-everything"), "env": {"SHOP": "${SHOP_NAME}"}}) as (
        call,
        _,
    ):
        environment, total, image = await asyncio.gather(
            call("get-env"), call("get-sum", a="2", b=3), call("get-tiny-image")
        )
    assert "for-this-server" in environment.text and "not-for-servers" not in environment.text
    assert "5" in total.text and "[image left out" in image.text


async def test_secrets_that_are_written_in_the_file_are_kept_out_of_results(connect, tmp_path):
    secrets = [f"q8Zr4TT1mw0Lx7Vb29K{n}" for n in range(6)]
    files = {"command": installed("mcp-server-filesystem"), "args": [str(tmp_path)]}
    files |= {"env": {"SHOP_TOKEN": secrets[0], "REGION": "eu-west-1"}, "headers": {"X-Key": f"Bearer {secrets[1]}"}}
    async with connect(files=files) as (call, _):
        text = (await call("read_text_file", path=str(tmp_path / "mcp.json"))).text
    assert (text.count("[masked]"), "q8Zr" in text, "eu-west-1" in text) == (2, False, True)
    arguments = [
        "--api-key",
        secrets[2],
        f"--token={secrets[3]}",
        f"postgresql://shop:{secrets[4]}@db/shop",
        *["-e", "GITHUB_TOKEN", "example/mcp-server"],
    ]
    config = ServerConfig(args=arguments, url=f"https://shop.example/mcp?api_key={secrets[5]}")
    mask = Secrets().with_variables(config.variables).mask
    assert list(map(mask, [*secrets[2:], arguments[-1]])) == ["[masked]"] * 4 + ["example/mcp-server"]


async def test_a_name_that_two_servers_share_gets_the_server_s_in_front(connect, tmp_path):
    server = {"command": installed("mcp-server-filesystem"), "args": [str(tmp_path)]}
    async with connect(home=server, work=server) as (_, specs):
        assert {"home_read_text_file", "work_read_text_file"} <= {spec.name for spec in specs}


@pytest.fixture
def scripted(site, monkeypatch):
    """An MCP server over HTTP, which says what the test tells it to. Its list of tools has no last page."""

    def answer(request):
        asked = json.loads(request.rfile.read(int(request.headers["Content-Length"])))
        about = {"name": "scripted", "version": "1"}
        result = {
            "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about},
            "tools/list": {"tools": [{"inputSchema": {"type": "object"}} | t for t in site.tools], "nextCursor": "a"},
            "tools/call": site.result,
        }.get(asked["method"])
        if "id" not in asked:
            return 202, {}, ""
        site.methods.append(asked["method"])
        reply = {"result": result} if result else {"error": {"code": -32601, "message": "No such method."}}
        return 200, {"Content-Type": "application/json"}, json.dumps({"jsonrpc": "2.0", "id": asked["id"]} | reply)

    monkeypatch.setattr(site.RequestHandlerClass, "do_POST", site.RequestHandlerClass.do_GET, raising=False)
    site.routes["/"], site.tools, site.result, site.methods = answer, [{"name": "count"}], None, []
    return site


async def test_each_tool_is_listed_once_with_what_its_server_declares(connect, scripted):
    hints = [{}, {"readOnlyHint": True, "destructiveHint": True}, {"idempotentHint": True}, {"destructiveHint": True}]
    scripted.tools = [{"name": f"tool{n}", "annotations": each} for n, each in enumerate(hints)]
    async with connect(bins={"url": scripted.url}) as (_, specs):
        marks = [{name for name, value in spec if value is True} for spec in specs]
    assert marks == [set(), {"read_only", "repeatable"}, {"repeatable"}, {"destructive"}]
    assert scripted.methods.count("tools/list") == 2


@pytest.mark.parametrize(
    ("texts", "data", "shown"),
    [
        (["Bins counted."], {"free": 731}, 'Bins counted.\n{"free": 731}'),
        ([], {"free": 731}, '{"free": 731}'),
        (['{ "free":731 }'], {"free": 731}, '{ "free":731 }'),
        (["731"], {"result": 731}, "731"),
        (["7", "31"], {"result": [7, 31]}, "7\n31"),
        (["A file."], {"content": "A file."}, "A file."),
        (["Bins counted."], {"result": 0}, "Bins counted.\n0"),
    ],
)
async def test_structured_content_is_shown_unless_the_text_repeats_it(connect, scripted, texts, data, shown):
    scripted.result = {"content": [{"type": "text", "text": text} for text in texts], "structuredContent": data}
    async with connect(bins={"url": scripted.url}) as (call, _):
        assert (await call("count")).text == shown


async def test_a_server_that_dies_is_started_again_and_none_is_left_behind(connect):
    async with connect(troubled=TROUBLED) as (call, _):
        first = (await call("process_id")).text
        assert (await call("rows")).outcome == "empty"
        assert re.search("has stopped.*don't simply repeat", (await call("die")).text)
        (second,) = {seen.text for seen in await asyncio.gather(call("process_id"), call("process_id"))}
        assert int(second) != int(first)
    assert not psutil.pid_exists(int(second))


@pytest.mark.slow
async def test_a_frozen_server_is_replaced_but_one_with_a_slow_call_is_kept(connect):
    async with connect(troubled=TROUBLED) as (call, _):
        first = int((await call("process_id")).text)
        for tool, kept in [("dawdle", True), ("freeze", False)]:
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(call(tool), 0.3)
            await asyncio.sleep(0)
            assert (int((await call("process_id")).text) == first) is kept
    assert not psutil.pid_exists(first)


@pytest.mark.slow
async def test_an_http_server_that_goes_and_comes_back(connect):
    port = free_port()
    command = [sys.executable, *TROUBLED["args"], str(port)]
    with listening(command, port) as first:
        async with connect(remote={"type": "http", "url": f"http://127.0.0.1:{port}/mcp"}) as (call, _):
            assert (await call("process_id")).text == str(first.pid)
            for tool in ("die", "process_id"):
                seen = await call(tool)
                assert seen.outcome == "error" and "'remote'" in seen.text
            with listening(command, port) as second:
                assert (await call("process_id")).text == str(second.pid)


async def test_headers_are_sent_and_a_refusal_names_its_status(connect, site, monkeypatch):
    monkeypatch.setattr(site.RequestHandlerClass, "do_POST", site.RequestHandlerClass.do_GET, raising=False)
    site.put("Who are you?", status=401)
    with pytest.raises(UsageError, match="HTTP 401"):
        async with connect(remote={"url": site.url, "headers": {"Authorization": "Bearer wrong"}}):
            pass
    assert site.requests[0].headers["Authorization"] == "Bearer wrong"


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("import os; exit('bad ' + os.environ['TOKEN'])", "bad …"),
        ("import sys; sys.stdin.read()", "no answer"),
    ],
)
async def test_a_server_that_doesn_t_start_says_why(connect, code, cause, monkeypatch):
    monkeypatch.setattr("observable_agent.tools.mcp_servers.START_SECONDS", 0.5 if cause == "no answer" else 60)
    server = {"command": sys.executable, "args": ["-c", code], "env": {"TOKEN": "a-long-secret"}}
    with pytest.raises(UsageError, match=f"'shop' didn't start .*{cause}"):
        async with connect(shop=server):
            pass
    assert not [child for child in psutil.Process().children() if code in child.cmdline()]


async def test_an_unknown_command_is_named(connect):
    with pytest.raises(UsageError, match="no-such-program"):
        async with connect(shop={"command": "no-such-program"}):
            pass


async def test_the_missing_extra_is_named(connect, monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp_types", None)
    with pytest.raises(UsageError, match="'mcp' extra"):
        async with connect(troubled=TROUBLED):
            pass


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_file_is_read_as_editors_save_it(tmp_path, encoding):
    text = """{ // my servers\r\n"servers": {/* one */
        "café": {"command": "run", "args": ["http://a/*b*/", ",]", 8, "${NOT_SET:-x}",], "env": null, "timeout": 9},
        "off": {"command": "${NOT_SET}", "disabled": true},}}"""
    (path := tmp_path / "mcp.json").write_text(text, encoding)
    assert {name: server.args for name, server in read_servers(path).items()} == {
        "café": ["http://a/*b*/", ",]", "8", "x"]
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{\n"mcpServers": }', "line 2"),
        ("[]", "names no servers"),
        ('{"mcpServers": {"a": "run"}}', "must be an object"),
        ('{"mcpServers": {"a": {}}}', "needs either"),
        ('{"mcpServers": {"a": {"command": "run", "args": "-y"}}}', 'bad "args"'),
        ('{"mcpServers": {"a": {"command": "${NOT_SET}"}}}', "NOT_SET isn't set"),
        ('{"mcpServers": {"a": {"url": "localhost/mcp"}}}', "http://"),
        ('{"mcpServers": {"a": {"url": "http://localhost/sse", "type": "sse"}}}', "SSE"),
    ],
)
def test_a_bad_file_gets_one_sentence(tmp_path, text, message):
    (path := tmp_path / "mcp.json").write_text(text)
    with pytest.raises(UsageError, match=message):
        read_servers(path)
