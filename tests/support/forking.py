"""Starts the command without importing its libraries each time, which is most of what a short command costs.

A server that has them loaded forks a real process for each command, with that command's own descriptors, folder and
environment, and it ends as Python always does. Our own package is imported afresh, as for a user.
"""

import atexit
import functools
import gc
import importlib
import json
import os
import runpy
import socket
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

LIBRARIES = (
    "asteval docstring_parser filelock genai_prices httpx2 jinja2 langgraph.graph markdown_it psutil aiohttp "
    "rich.progress rich.status sqlalchemy.dialects.sqlite typer"
)
_asking = threading.Lock()


def run(arguments, env, typed="", seconds=120):
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        given.write(typed.encode())
        given.seek(0)
        ours, theirs = socket.socketpair()
        with ours:
            with _asking, theirs:
                request = json.dumps([arguments, env, str(Path.cwd())]).encode()
                socket.send_fds(_server(), [request], [file.fileno() for file in (given, out, err, theirs)])
            ours.settimeout(seconds)
            status = int(ours.recv(16))
        out.seek(0)
        err.seek(0)
        return subprocess.CompletedProcess(arguments, status, out.read(), err.read())


@functools.cache
def _server():
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with theirs, tempfile.TemporaryFile("w+") as like_theirs:
        streams = {"stdin": like_theirs, "stdout": like_theirs, "stderr": like_theirs}
        command = [sys.executable, "-m", __name__, str(theirs.fileno())]
        process = subprocess.Popen(command, pass_fds=[theirs.fileno()], **streams)
    atexit.register(lambda: (ours.close(), process.wait()))
    return ours


def _serve(requests):
    for name in LIBRARIES.split():
        importlib.import_module(name)
    gc.freeze()
    while (request := socket.recv_fds(requests, 2**17, 4))[0]:
        (arguments, env, folder), (*streams, reply) = json.loads(request[0]), request[1]
        if not os.fork():
            requests.close()
            if command := os.fork():
                os.write(reply, b"%d" % os.waitstatus_to_exitcode(os.waitpid(command, 0)[1]))
                os._exit(0)
            for number, stream in enumerate(streams):
                os.dup2(stream, number)
            os.chdir(folder)
            os.environ.clear()
            os.environ.update(env)
            sys.argv[1:] = arguments
            runpy.run_module("observable_agent", run_name="__main__")
            return
        for descriptor in request[1]:
            os.close(descriptor)


if __name__ == "__main__":
    _serve(socket.socket(fileno=int(sys.argv[1])))
