import asyncio

import pytest

from observable_agent.config import Settings
from observable_agent.errors import UsageError
from observable_agent.models.local import LocalModel, describe, engine
from observable_agent.models.local.fetch import best_gguf
from observable_agent.models.local.source import source_of
from observable_agent.models.protocol import ModelError
from tests.models.local.asking import collect, until
from tests.models.local.hub import tiny_llama

SPEC = "local:maker/tiny"


def prepare(spec=SPEC, **settings):
    return collect(LocalModel(spec, Settings(local_threads=1, **settings)).prepare())


def cached():
    return source_of(SPEC, Settings()).file


async def interrupt(hub):
    hub.mishaps = ["stall"]
    preparing = asyncio.create_task(prepare())
    await until(lambda: hub.stalled.is_set() and any(part.stat().st_size for part in cached().parent.rglob("*.part")))
    preparing.cancel()
    await until(hub.client_left.is_set)


@pytest.fixture
def published(hub):
    hub.repositories["maker/tiny"] = tiny_llama()
    return hub


async def test_safetensors_are_converted_once_and_then_need_no_network(published):
    assert "not cached yet" in describe(SPEC, Settings())
    await prepare()
    assert sorted(file.name for file in cached().parent.iterdir() if file.name != "lock") == ["model.gguf"]
    assert str(cached()) in describe(SPEC, Settings())
    published.requests.clear()
    await prepare(local_context=512)  # another plan, so another process
    assert published.requests == []


async def test_the_publishers_gguf_is_preferred_to_converting(published, tmp_path):
    await prepare()
    published.repositories["maker/tiny-GGUF"] = {"tiny-f16.gguf": b"large", "tiny-Q4_0.gguf": cached().read_bytes()}
    published.requests.clear()
    await prepare(cache_dir=tmp_path / "other")
    assert {path.rpartition("/")[2] for path in published.requests if "/resolve/" in path} == {"tiny-Q4_0.gguf"}


async def test_a_stop_ends_the_download_and_the_next_run_asks_only_for_the_rest(published):
    await interrupt(published)
    assert not cached().exists()
    await prepare()
    assert published.weights_from[0] == 0 < published.weights_from[1]


async def test_progress_names_the_download(published):
    published.mishaps = ["stall"]
    items = LocalModel(SPEC, Settings()).prepare()
    async with asyncio.timeout(60):
        async for progress in items:
            if progress.message.startswith("Downloading maker/tiny"):
                break
        else:
            pytest.fail("no download was reported")
    await items.aclose()


@pytest.mark.parametrize("mishaps", [["drop"], ["drop", "ignore_range"]])
async def test_a_dropped_connection_is_picked_up_again(published, mishaps):
    published.mishaps = list(mishaps)
    await prepare()
    assert len(published.weights_from) == 2 and cached().exists()


@pytest.mark.parametrize(
    "refusals", [["silence"], [429], [None, None, 502, None, 503]], ids=["slow listing", "busy listing", "busy files"]
)
async def test_a_busy_hub_is_asked_again(published, monkeypatch, refusals):
    monkeypatch.setenv("HF_HUB_ETAG_TIMEOUT", "3")
    published.refusals = list(refusals)
    await prepare()
    assert cached().exists() and published.refusals == []


async def test_a_hub_that_stays_busy_is_not_blamed_on_the_network(published):
    published.refusals = [503] * 10
    with pytest.raises(ModelError, match=r"hub is busy.*try again later"):
        await prepare()
    assert len(published.requests) == 3


async def test_a_damaged_download_is_never_cached(published):
    published.mishaps = ["damage"]
    with pytest.raises(ModelError, match="damaged") as caught:
        await prepare()
    assert caught.value.retry and not cached().exists()
    await prepare()
    assert published.weights_from == [0, 0]


async def test_an_interrupted_conversion_starts_again_from_the_downloaded_weights(published):
    work = cached().with_name("unfinished")
    work.mkdir(parents=True)
    for name, content in (tiny_llama() | {"converted.gguf": b"GGUF, cut short"}).items():
        (work / name).write_bytes(content)
    await prepare()
    assert published.weights_from == [] and cached().exists()


async def test_two_processes_download_once(published):
    await asyncio.gather(prepare(), prepare(local_context=512))
    assert published.weights_from == [0]
    assert sum(each.alive and each.plan.source.file == cached() for each in engine._engines.values()) == 2


async def test_no_hub_and_no_cache_says_what_to_do():
    with pytest.raises(ModelError, match=r"hub can't be reached: .*local:FILE\.gguf") as caught:
        await prepare("local")
    assert not caught.value.retry


async def test_an_unknown_repository_is_named(hub):
    with pytest.raises(ModelError, match="doesn't serve maker/tiny") as caught:
        await prepare()
    assert caught.value.kind == "model_not_found"


async def test_a_model_that_cannot_be_converted_is_refused_before_its_weights_are_downloaded(hub):
    hub.repositories["maker/tiny"] = tiny_llama(model_type="bert")
    with pytest.raises(ModelError, match="no GGUF file"):
        await prepare()
    assert hub.weights_from == []


async def test_a_cache_that_cannot_be_written_says_so(published, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(ModelError, match="OBSERVABLE_AGENT_CACHE_DIR"):
        await prepare(cache_dir=tmp_path / "file")


async def test_a_damaged_gguf_is_named(tmp_path):
    (file := tmp_path / "cut.gguf").write_bytes(b"GGUF\x03\0\0\0")
    with pytest.raises(ModelError, match=r"can't load .*cut\.gguf") as caught:
        await prepare(f"local:{file}")
    assert not caught.value.retry


@pytest.mark.parametrize(
    ("spec", "cause"),
    [("local:smol", "names no local model"), ("local:../..", "names no"), ("local:absent.gguf", "check its path")],
)
def test_a_wrong_spec_is_refused_before_a_run(spec, cause):
    with pytest.raises(UsageError, match=cause):
        LocalModel(spec, Settings()).check()


def test_a_web_page_saved_as_a_model_is_refused(tmp_path):
    (file := tmp_path / "Model.GGUF").write_text("<html>")
    with pytest.raises(UsageError, match="isn't a GGUF"):
        LocalModel(f"local:{file}", Settings()).check()


def test_split_files_and_vision_parts_are_passed_over():
    assert best_gguf(["m-q4_0-00001-of-00002.gguf", "mmproj-q4_0.gguf", "m-f16.gguf", "m-Q8_0.gguf"]) == "m-Q8_0.gguf"


@pytest.mark.parametrize("companion", ["mtp-m", "dflash-m", "eagle3-m", "MTP/m", "m-MTP", "m-draft"])
def test_a_companion_for_drafting_is_not_taken_for_the_model(companion):
    assert best_gguf([f"{companion}-Q4_0.gguf", "m-Q8_0.gguf"]) == "m-Q8_0.gguf"


def test_a_whole_model_may_be_named_for_its_drafting():
    assert best_gguf(["mtp-m-Q4_0.gguf", "m-MTP-Q8_0.gguf"]) == "m-MTP-Q8_0.gguf"
