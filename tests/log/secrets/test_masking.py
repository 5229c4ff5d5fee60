import asyncio
import json
from base64 import b64encode
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from observable_agent import Agent
from observable_agent.log import events as ev
from observable_agent.log import runfile
from observable_agent.log.secrets import Masker, Secrets, for_export
from observable_agent.log.state import fold
from observable_agent.log.writing import Log, stamp
from observable_agent.tools.results import MAX_RESULT_CHARS, fitted
from tests.support.chat import Say
from tests.support.product import cli
from tests.support.scripts import answers, calls, of_type, scripted, started

KEY = "q8Zr/4TT1mw0Lx7Vb29KeP0s6"
GITHUB = "ghp_" + "a1B2" * 9
EVERYTHING = Secrets().knowing(KEY, "83920174").outward([r"[\w.]+@\w+(?:\.\w+)+"], ["card"])
PARTS = [
    *[
        KEY,
        KEY[:9],
        KEY[:20],
        KEY.replace("/", "%2F"),
        b64encode(f"api:{KEY}".encode()).decode(),
        GITHUB,
        "ghp_",
        "83920174",
        "7",
        "ann@x.co",
        ".uk",
        " ",
        "\n",
        "a",
        "é",
    ],
    *["db://me:p", "@", "w@host/", '"card": ', '"42"', "[1, [2]]", "[masked]", "Bearer ", "eyJa.eyJb.c"],
    *["-----BEGIN PRIVATE KEY-----\n", "MIIE" * 5, "-----END PRIVATE KEY-----"],
]


def pieces(text, cuts, channel="text"):
    edges = [0, *sorted(cuts), len(text)]
    return [ev.TextDelta(step=1, channel=channel, text=text[a:b]) for a, b in pairwise(edges)]


def joined(events, channel="text"):
    return "".join(delta.text for delta in of_type(events, "text_delta") if delta.channel == channel)


async def logged(events, secrets):
    stored = stamp([started()], "run")

    async def commit(more):
        stored.extend(more)

    log = Log(fold(stored), commit, secrets)
    for event in events:
        await log.append(event)
    assert [event.seq for event in stored] == list(range(1, len(stored) + 1))
    return stored


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from(PARTS), max_size=7).map("".join), st.lists(st.integers(0, 90), max_size=30))
def test_however_a_text_is_cut_its_pieces_add_up_to_the_masked_whole(text, cuts):
    text = text.replace('"card": ', ' "card": "4" ')  # too short a value to be looked for elsewhere
    events = [*pieces(text, cuts), ev.ModelFinished(step=1, text=text)]
    for log in (asyncio.run(logged(events, EVERYTHING)), for_export(events, EVERYTHING)):
        assert joined(log) == log[-1].text == EVERYTHING.mask(text)


async def test_text_is_held_back_only_while_it_may_be_a_secret():
    stored = await logged(pieces("It is q8Zoo, I say", [4, 9, 12]), Secrets().knowing(KEY))
    assert [delta.text for delta in stored[1:]] == ["It i", "s ", "q8Zoo,", " I say"]


async def test_another_channel_may_speak_in_the_middle_of_a_secret():
    first, second = pieces(KEY, [10], "thought")
    events = [first, *pieces("Hello", []), second, ev.ModelFinished(step=1)]
    for log in (await logged(events, Secrets().knowing(KEY)), for_export(events, Secrets().knowing(KEY))):
        assert (joined(log, "thought"), joined(log)) == ("[masked]", "Hello")


@pytest.mark.parametrize(
    ("text", "kept"), [(f"It is {KEY[:-1]}", "It is [masked]"), ("Iraq", "Iraq"), ("https://example.org",) * 2]
)
async def test_a_reply_that_breaks_off_keeps_no_long_start_of_a_secret(text, kept):
    events = [*pieces(text, [8]), ev.ModelFailed(step=1, kind="stream_error", message="Cut.")]
    assert joined(await logged(events, EVERYTHING)) == joined(for_export(events, EVERYTHING)) == kept


@pytest.mark.parametrize(
    ("text", "kept"),
    [("T4ble-Lamp!-Hors", "[masked]"), ("db://me:hunter-tw", "db[masked]"), ("T4ble", None), ("a long word", None)],
)
def test_a_result_that_we_cut_keeps_no_long_start_of_a_secret(text, kept):
    cut = fitted(ev.Observation(outcome="ok", text=f"{text.rjust(MAX_RESULT_CHARS)}e, and more"))
    masked = Masker(Secrets().knowing("T4ble-Lamp!-Horse")).whole(cut)
    assert masked.text[: masked.material[1]].strip() == (kept or text)
    assert masked.text.endswith("Ask for less.]")


@pytest.mark.parametrize(("length", "encoded", "left"), [(164, True, 200), (900, False, 250), (900, True, 1100)])
def test_a_cut_keeps_nothing_of_a_long_secret_either(length, encoded, left):
    secret = "".join(f"k{number}" for number in range(length))[:length]
    start = (b64encode(secret.encode()).decode() if encoded else secret)[:left]
    cut = fitted(ev.Observation(outcome="ok", text=f"{start.rjust(MAX_RESULT_CHARS)} and the rest"))
    masked = Masker(Secrets().knowing(secret)).whole(cut)
    assert masked.text[: masked.material[1]].strip() == "[masked]"


def test_the_span_of_the_material_follows_the_masks():
    head, body = f"<from {KEY}>", f"{KEY} is 5 {KEY}"
    result = ev.Observation(outcome="ok", text=f"{head}{body}</from>", material=(len(head), len(head + body)))
    masked = Masker(EVERYTHING).whole(result)
    assert masked.text[slice(*masked.material)] == "[masked] is 5 [masked]"


def test_a_greedy_pattern_leaves_the_log_whole():
    run = scripted(calls("calculator", query="6*7"), answers("42"))[0].run("Six sevens?")
    masked = runfile.loads(runfile.dumps(for_export(run.events, Secrets().outward([r"\w+"]))).encode())
    state = fold(masked.events)
    assert (masked.warning, state.id, state.finished.outcome, state.answer) == (None, run.id, "answered", "[masked]")


def test_signed_text_is_kept_whole_or_dropped():
    def opaque(thinking):
        reply = ev.Reply(opaque=[{"thinking": thinking, "signature": "83920174/" * 20}])
        return Masker(EVERYTHING).whole(reply).opaque

    assert opaque("Hm.") == [{"thinking": "Hm.", "signature": "83920174/" * 20}]
    assert opaque(KEY) is None


def test_entries_filed_by_secrets_stay_apart():
    assert Masker(EVERYTHING).data({"a@x.org": 1, "b@x.org": 83920174}) == {"[masked]": 1, "[masked] 2": "[masked]"}


def test_a_tools_error_reaches_neither_the_database_nor_the_model(monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", KEY)
    monkeypatch.setenv("OPENAI_API_KEY", "lm-studio")
    monkeypatch.setenv("OTHER_API_KEY", "83920174")

    def connect(port: int) -> str:
        """Fails."""
        raise OSError(f"{KEY} can't open postgresql://shop:{'hunter' + '2'}@db:{port}")

    agent, model = scripted(calls("connect", port=83920174), answers("Try lm-studio."), tools=[connect])
    run = agent.run("Connect.")
    assert run.steps[0].calls[0].observation.endswith("[masked] can't open postgresql://shop:[masked]@db:[masked]")
    assert run.answer == "Try lm-studio."
    assert not any(secret in f"{agent.load(run).events} {model.requests}" for secret in (KEY, "hunter2", "83920174"))


def test_variables_that_a_tool_loads_are_secrets_at_once(monkeypatch):
    def sign_in() -> str:
        """Loads its own settings."""
        monkeypatch.setenv("SHOP_TOKEN", KEY)
        return f"Signed in with {KEY}"

    run = scripted(calls("sign_in"), answers("Done."), tools=[sign_in])[0].run("Go.")
    assert run.steps[0].calls[0].observation == "Signed in with [masked]"


def test_a_tool_gets_what_the_model_wrote_and_never_a_mask():
    received = []

    def connect(url: str) -> str:
        """Connects."""
        received.append(url)
        return "Connected."

    replies = calls("connect", url="db://me:made-up@host"), calls("connect", url="db://me:[masked]@host")
    agent, _ = scripted(*replies, answers("No."), answers("No."), tools=[connect])
    run = agent.run("Open db://me:typed-by-me@host")
    written, copied = (step.calls[0] for step in run.steps[:2])
    assert written.arguments == {"url": "db://me:[masked]@host"}
    assert copied.observation.startswith("ERROR: connect was not run: its argument 'url' holds [masked]")
    agent.replay(run, live_tools=True)
    assert received == ["db://me:made-up@host"]


def order(email: str) -> dict:
    """Finds an order."""
    if "@" not in email:
        raise ValueError(f"No such customer for {GITHUB}")
    return {"name": "Ann Lee", "ticket": "T-4471", "total": 130.99}


@pytest.fixture
def support():
    replies = calls("order", email="x"), calls("order", email="ann@example.org")
    agent, _ = scripted(*replies, answers("Ann Lee (ann@example.org) paid 130.99; see T-4471."), tools=[order])
    return agent, agent.run("What did ann@example.org pay?")


@pytest.mark.parametrize("name", ["run.jsonl", "run.html"])
def test_an_export_masks_shapes_patterns_keys_and_their_echoes(support, tmp_path, name):
    _, run = support
    run.export(path := tmp_path / name, mask=[r"T-\d+"], mask_keys=["email", "name"])
    text = path.read_text()
    assert [found for found in (GITHUB, "ann@", "Ann Lee", "T-4471", "Traceback") if found in text] == []
    assert "130.99" in text
    assert path.stat().st_mode & 0o777 == 0o600
    run.export(path, tracebacks=True)
    assert ("Traceback" in path.read_text(), GITHUB in path.read_text()) == (True, False)


def test_a_masked_export_keeps_its_schemas_and_replays(support, tmp_path):
    agent, run = support
    run.export(path := tmp_path / "run.jsonl", mask_keys=["name"])
    assert agent.replay(path, live_tools=True).outcome == "answered"
    run.export(path, mask_keys=["email"])
    exported = Agent().load(path)
    assert exported.events[0].tools == run.events[0].tools
    assert exported.answer == "Ann Lee ([masked]) paid 130.99; see T-4471."
    assert joined(exported.events) in ("", exported.answer)


def test_a_users_masks_add_to_the_settings_before_anything_is_stored(monkeypatch):
    monkeypatch.setenv("OBSERVABLE_AGENT_MASK_KEYS", "name, city")
    replies = calls("order", email="a@b"), answers("Done.")
    agent, model = scripted(*replies, tools=[order], mask=r"C-\d{1,3}", mask_keys=["ticket"])
    run = agent.load(agent.run("Look up C-12."))
    assert json.loads(run.steps[0].calls[0].observation) == {"name": "[masked]", "ticket": "[masked]", "total": 130.99}
    assert run.task == "Look up [masked]."
    assert not any(secret in str(model.requests) for secret in ("Ann Lee", "C-12"))


@pytest.mark.slow
def test_the_commands_take_masks(chat, tmp_path):
    chat.script = [Say("She has T-1 and C-2.")]
    task, path = 'Is it {"name": "Ann Lee"}?', tmp_path / "run.jsonl"
    assert cli("run", task, "--mask", r"T-\d", "--mask-key", "name").returncode == 0
    assert cli("export", "last", "-o", path, "--mask", r"C-\d").returncode == 0
    assert Agent().load("last").task == 'Is it {"name": "[masked]"}?'
    assert Agent().load(path).answer == "She has [masked] and [masked]."
