"""Refuses every address but loopback. On PYTHONPATH, it does the same for the Python processes that tests start."""

import ipaddress
import sys


def is_loopback(host):
    host = host.decode() if isinstance(host, bytes) else host
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def refuse_others(event, args):
    if event in ("socket.connect", "socket.sendto") and isinstance(args[1], tuple):
        host = args[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname") and args[0]:
        host = args[0]
    else:
        return
    if not is_loopback(host):
        raise PermissionError(f"tests reach loopback only, not {host!r}")


sys.addaudithook(refuse_others)
