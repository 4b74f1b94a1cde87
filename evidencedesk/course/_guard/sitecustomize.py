"""Refuses and logs network use. Python loads it at start-up when this folder is on PYTHONPATH.

The log matters: a `try` in a notebook would hide the refusal alone. The kernel's own ZeroMQ
sockets are opened in C, and never come here.
"""

import os
import sys
from pathlib import Path
from typing import Any

_ADDRESS_POSITION = {
    "socket.connect": 1,
    "socket.sendto": 1,
    "socket.getaddrinfo": 0,
    "socket.gethostbyname": 0,
}


def _refuse(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in _ADDRESS_POSITION:
        return
    address = arguments[_ADDRESS_POSITION[event]]
    local_file = _ADDRESS_POSITION[event] == 1 and not isinstance(address, tuple)
    # On Windows, asyncio wakes itself through a pair of loopback sockets.
    if local_file or "socketpair" in sys._getframe(1).f_code.co_name:
        return
    with Path(os.environ["MLGEO_NETWORK_LOG"]).open("a", encoding="utf-8") as log:
        log.write(f"{event} {address}\n")
    raise ConnectionRefusedError(f"The course runs offline: {event} {address} was refused.")


if "MLGEO_NETWORK_LOG" in os.environ:
    sys.addaudithook(_refuse)
