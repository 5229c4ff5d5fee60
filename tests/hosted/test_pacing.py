"""A slow reply's socket is read once for several tokens."""

import shutil
import ssl
import subprocess

import pytest

from observable_agent.models.hosted import connections, pacing
from tests.hosted.server import Response, Server, sse
from tests.hosted.wire import chunk
from tests.support import needs

TOKENS = 100


@pytest.fixture(params=["http", "https"])
def tls(request, tmp_path, monkeypatch):
    if request.param == "http":
        return None
    openssl, pem = shutil.which("openssl") or needs.missing("openssl isn't installed"), tmp_path / "server.pem"
    options = "req -x509 -newkey rsa:2048 -nodes -subj /CN=model -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([openssl, *options.split(), "-keyout", pem, "-out", pem], check=True, capture_output=True)
    monkeypatch.setattr(connections, "_tls", lambda: ssl.create_default_context(cafile=pem))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)
    return context


async def test_a_read_takes_all_that_has_come_and_the_connection_is_used_again(tls, monkeypatch):
    reads, receive = [], pacing.Paced.receive

    async def counted(self, *arguments, **options):
        reads.append(self)
        return await receive(self, *arguments, **options)

    monkeypatch.setattr(pacing.Paced, "receive", counted)
    monkeypatch.setattr(pacing, "READ_SECONDS", 0.2)
    tokens = [sse(chunk(content="a")), 0.001] * TOKENS
    answer = Response([0.3, *tokens, sse(chunk("stop"), b"data: [DONE]\n\n")])
    async with Server(tls) as server:
        result = await server.ask(answer)
        assert result.shown("text") == result.reply.text == "a" * TOKENS
        assert 0 < len(reads) < TOKENS / 2
        await server.ask(sse(chunk("stop", content="b")))
        assert server.connections == 1
