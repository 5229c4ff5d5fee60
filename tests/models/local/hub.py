"""A stand-in for the Hugging Face hub on loopback, and a tiny Llama with random weights to publish on it."""

import hashlib
import json
import struct
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
from gguf.vocab import bytes_to_unicode

TEMPLATE = "{% for m in messages %}<s>{{ m.role }}\n{{ m.content }}</s>{% endfor %}<s>assistant\n"


def tiny_llama(**changes):
    width = 64
    vocabulary = [*bytes_to_unicode().values(), "ab", "<s>", "</s>"]
    config = {
        "model_type": "llama",
        "vocab_size": len(vocabulary),
        "hidden_size": width,
        "intermediate_size": width,
        "num_hidden_layers": 1,
        "num_attention_heads": 1,
        "num_key_value_heads": 1,
        "max_position_embeddings": 2048,
        "rms_norm_eps": 1e-5,
        "rope_theta": 10000,
    }
    tokenizer = {
        "added_tokens": [{"id": vocabulary.index(t), "content": t, "special": True} for t in ("<s>", "</s>")],
        "pre_tokenizer": {"type": "Digits"},
        "model": {"vocab": {text: number for number, text in enumerate(vocabulary)}, "merges": ["a b"]},
    }
    matrices = [f"self_attn.{x}_proj" for x in "qkvo"] + [f"mlp.{x}_proj" for x in ("gate", "up", "down")]
    shapes = {"embed_tokens": (len(vocabulary), width), "norm": (width,)}
    shapes |= {f"layers.0.{name}": (width, width) for name in matrices}
    shapes |= {f"layers.0.{name}_layernorm": (width,) for name in ("input", "post_attention")}
    header, data, random = {}, b"", np.random.default_rng(0)
    for name, shape in shapes.items():
        more = random.standard_normal(shape, dtype=np.float32).tobytes()
        span = [len(data), len(data) + len(more)]
        header[f"model.{name}.weight"] = {"dtype": "F32", "shape": shape, "data_offsets": span}
        data += more
    head = json.dumps(header).encode()
    return {
        "config.json": json.dumps(config | changes).encode(),
        "tokenizer.json": json.dumps(tokenizer).encode(),
        "tokenizer_config.json": json.dumps(
            {"bos_token": "<s>", "eos_token": "</s>", "chat_template": TEMPLATE}
        ).encode(),
        "model.safetensors": struct.pack("<Q", len(head)) + head + data,
    }


class Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repositories = {}
        self.requests = []
        self.weights_from = []
        """The first byte asked for, in each download of the weights."""
        self.mishaps = []
        """For the next downloads of the weights: "stall", "drop", "damage" or "ignore_range"."""
        self.refusals = []
        """For the next requests of any kind: a status, "silence", or None to answer."""
        self.stalled = threading.Event()
        self.client_left = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, path = self.server, self.path.partition("?")[0]
        hub.requests.append(path)
        if refusal := hub.refusals.pop(0) if hub.refusals else None:
            self.connection.recv(1) if refusal == "silence" else self.send_error(refusal)
            return
        repository, _, name = path.removeprefix("/api/models").removeprefix("/").partition("/resolve/main/")
        if (files := hub.repositories.get(repository)) is None:
            self.send_error(404)
            return
        listing = {"id": repository, "siblings": [{"rfilename": each} for each in files]}
        body = files[name] if name else json.dumps(listing).encode()
        start, mishap = int(self.headers.get("Range", "bytes=0-")[6:-1]), None
        if self.command == "GET" and name.endswith((".safetensors", ".gguf")):
            hub.weights_from.append(start)
            mishap = hub.mishaps.pop(0) if hub.mishaps else None
        start = 0 if mishap == "ignore_range" else start
        self.send_response(206 if start else 200)
        self.send_header("ETag", f'"{hashlib.sha256(body).hexdigest()}"')
        self.send_header("X-Repo-Commit", "0" * 40)
        self.send_header("Content-Length", str(len(body) - start))
        self.end_headers()
        if self.command == "GET":
            self._send(body[start:], mishap)

    do_HEAD = do_GET

    def _send(self, body, mishap):
        self.wfile.write(
            {"stall": body[: len(body) // 2], "drop": body[: len(body) // 2], "damage": body[::-1]}.get(mishap, body)
        )
        if mishap == "stall":
            self.server.stalled.set()
            try:
                self.connection.recv(1)
            finally:
                self.server.client_left.set()

    def log_message(self, *_):
        pass
