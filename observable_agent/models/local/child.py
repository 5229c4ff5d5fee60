"""The child process: fetches the model if need be, then serves it on a Unix socket that only this user can open.

It is given a Plan as its argument, and writes how far it has come as JSON Lines.
"""

import json
import os
import shutil
import sys
import threading
from pathlib import Path

from observable_agent.models.local.engine import Plan
from observable_agent.models.protocol import ModelError

TOKENS_PER_THREAD = 4
"""In one batch, for each run. Larger batches are faster, but llama.cpp notices a stop only between two."""
LEAST_TOKENS_PER_THREAD = 16
"""About a second's work."""
SPARE_CACHE_MIB = 512


def main(plan: Plan, socket: Path) -> None:
    orphaned = threading.Thread(target=_end_with_parent, args=(socket.parent,), daemon=True)
    orphaned.start()
    try:
        if plan.source.repository and not plan.source.file.exists():
            _fetch(plan.source.repository, plan.source.file)
        _say(progress=f"Loading {plan.source.name}")
        _server = _serve(plan, socket)
    except ModelError as error:
        _say(kind=error.kind, message=str(error), retry=error.retry)
        return
    _say(ready=True)
    orphaned.join()


def _say(**news: object) -> None:
    print(json.dumps(news), flush=True)


def _end_with_parent(folder: Path) -> None:
    """However the parent ends, the system closes its end of our standard input."""
    os.read(sys.stdin.fileno(), 1)
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(0)


def _fetch(repository: str, file: Path) -> None:
    from observable_agent.models.local.fetch import fetch

    said = None

    def report(message: str) -> None:
        nonlocal said
        if message != said:
            _say(progress=(said := message))

    try:
        fetch(repository, file, report)
    except OSError as error:
        message = (
            f"Can't write the model to the cache folder ({error.strerror or error}): "
            "make room, or set OBSERVABLE_AGENT_CACHE_DIR to another folder."
        )
        raise ModelError("unavailable", message, retry=False) from None


def _serve(plan: Plan, socket: Path) -> object:
    import xllamacpp

    params = xllamacpp.CommonParams()
    params.model.path = str(plan.source.file)
    params.hostnames = [str(socket)]
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = plan.threads
    params.n_batch = params.n_ubatch = plan.threads * max(LEAST_TOKENS_PER_THREAD, TOKENS_PER_THREAD * plan.slots)
    params.n_parallel = plan.slots
    params.n_ctx = plan.context * plan.slots
    # On a CPU, flash attention is slow for batches this small, and one shared cache makes each run scan all the others.
    params.flash_attn_type = xllamacpp.llama_flash_attn_type.LLAMA_FLASH_ATTN_TYPE_DISABLED
    params.kv_unified = False
    params.cache_ram_mib = SPARE_CACHE_MIB
    params.cache_idle_slots = params.warmup = params.fit_params = params.ui = False
    params.slot_save_path = f"{plan.prompts}{os.sep}"
    params.verbosity = 1
    try:
        return xllamacpp.Server(params)
    except RuntimeError:
        remedy = "delete it from the cache (see `doctor`)" if plan.source.repository else "name another file"
        message = (
            f"llama.cpp can't load {plan.source.file.name}, which is damaged, too large or no chat model: {remedy}."
        )
        raise ModelError("model_not_found", message) from None


if __name__ == "__main__":
    main(Plan.model_validate_json(sys.argv[1]), Path(sys.argv[2]))
