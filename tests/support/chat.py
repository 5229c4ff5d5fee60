"""A scripted chat-completions server on loopback, for driving the real `compatible:` client."""

import json
import re
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

MODEL = "compatible:scripted"


@dataclass
class Say:
    """One reply. `calls` holds (tool, arguments). With `hold`, the stream pauses after the thought until it is set."""

    text: str = ""
    thought: str = ""
    calls: list = field(default_factory=list)
    hold: threading.Event | None = None
    pace: float = 0
    finish: str | None = None


@dataclass
class Fail:
    status: int
    body: object = None


DAILY_QUOTA = Fail(
    429,
    {
        "error": {
            "message": "Quota exceeded",
            "details": [{"@type": "google.rpc.QuotaFailure", "violations": [{"quotaId": "RequestsPerDay"}]}],
        }
    },
)


def calc(expression, thought="I should work that out.", **more):
    return Say(thought=thought, calls=[("calculator", {"expression": expression})], **more)


def steps_in(body):
    return sum(message["role"] == "assistant" for message in body["messages"])


class ChatServer(ThreadingHTTPServer):
    """`script` is a list, indexed by the steps already in the request, or a function of the request's body."""

    daemon_threads = True
    request_queue_size = 512

    def __init__(self, script=()):
        super().__init__(("127.0.0.1", 0), Handler)
        self.script = script
        self.requests = []
        self.models = []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.env = {"OBSERVABLE_AGENT_MODEL": MODEL, "OBSERVABLE_AGENT_BASE_URL": self.url}
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        self.send_response(200 if self.server.models else 501)
        self.end_headers()
        self.wfile.write(json.dumps({"data": self.server.models}).encode())

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(body)
        script = self.server.script
        reply = script(body) if callable(script) else script[min(steps_in(body), len(script) - 1)]
        with suppress(ConnectionError):
            self.send_response(reply.status if isinstance(reply, Fail) else 200)
            self.send_header("Content-Type", "application/json" if isinstance(reply, Fail) else "text/event-stream")
            self.end_headers()
            if isinstance(reply, Fail):
                self.wfile.write(json.dumps(reply.body or {"error": {"message": "scripted failure"}}).encode())
            else:
                self.stream(reply, body)

    def stream(self, reply, body):
        self.words("reasoning_content", reply.thought, reply.pace)
        if reply.hold:
            reply.hold.wait(60)
        self.words("content", reply.text, reply.pace)
        for index, (tool, arguments) in enumerate(reply.calls):
            function = {"name": tool, "arguments": json.dumps(arguments)}
            self.chunk({"tool_calls": [{"index": index, "id": f"c{steps_in(body)}_{index}", "function": function}]})
        usage = {"prompt_tokens": len(json.dumps(body)) // 4, "completion_tokens": len(reply.text.split()) + 10}
        self.chunk({}, reply.finish or ("tool_calls" if reply.calls else "stop"), usage=usage)
        self.wfile.write(b"data: [DONE]\n\n")

    def words(self, key, text, pace):
        for word in re.findall(r"\s*\S+", text):
            self.chunk({key: word})
            time.sleep(pace)

    def chunk(self, delta, finish=None, **more):
        data = {"model": "scripted", "choices": [{"index": 0, "delta": delta, "finish_reason": finish}], **more}
        self.wfile.write(f"data: {json.dumps(data)}\n\n".encode())
