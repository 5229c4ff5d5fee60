"""A reader process. In: a line of JSON and then a body. Out: a line of JSON. It ends when its input does."""

import contextlib
import dataclasses
import faulthandler
import json
import sys

from observable_agent.tools.reading.formats import page_of
from observable_agent.tools.tool import ToolError

MAX_MEMORY_BYTES = 1_500_000_000


def main() -> None:
    _limit_memory()
    answers, sys.stdout = sys.stdout, sys.stderr
    for line in sys.stdin.buffer:
        job = json.loads(line)
        body = sys.stdin.buffer.read(job["length"])
        # A watchdog that ends the process even inside C code, and even if the parent is gone.
        faulthandler.dump_traceback_later(job["seconds"], exit=True)
        try:
            answer = dataclasses.asdict(page_of(body, job["content_type"], job["whole"]))
        except ToolError as error:
            answer = {"error": str(error)}
        except MemoryError:
            return
        except Exception as error:
            answer = {"error": f"the page can't be parsed ({type(error).__name__})."}
        faulthandler.cancel_dump_traceback_later()
        print(json.dumps(answer), file=answers, flush=True)


def _limit_memory() -> None:
    if sys.platform == "linux":
        import resource

        with contextlib.suppress(ValueError):  # the limit is lower already
            resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))


if __name__ == "__main__":
    main()
