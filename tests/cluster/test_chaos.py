import random
import time
from collections import Counter

from tests.cluster.machines import Viewer
from tests.support.chat import Say, calc, steps_in

RUNS, WAVES, SEED = 200, 8, 8


def script(body):
    task = next(message["content"] for message in body["messages"] if message["role"] == "user")
    pay = Say(thought="I will pay it now.", calls=[("pay", {"invoice": task, "seconds": 1})], pace=0.1)
    return [calc("6*7", pace=0.1), pay, Say(f"Settled {task}.", pace=0.1)][steps_in(body)]


def test_200_runs_under_random_kills_all_finish_whole_and_pay_at_most_once(cluster):
    chance, viewers = random.Random(SEED), {}
    cluster.chat.script = script
    victims = [*cluster.workers * 2, cluster.workers[0], cluster.webs[1], cluster.temporal, cluster.postgres]
    chance.shuffle(victims)
    for wave, victim in enumerate(victims):
        for number in range(wave, RUNS, WAVES):
            task = f"invoice-{number}"
            viewers[task] = latest = Viewer(cluster.webs[0].begin(task), *chance.sample(cluster.webs, 2))
        latest.sees("model_started")
        time.sleep(chance.uniform(0, 1))
        if victim is cluster.postgres:
            victim.stop()  # in immediate mode, which is a crash
        else:
            victim.kill()
        victim.start()
        cluster.mend()

    paid = Counter()
    for task, viewer in viewers.items():
        assert viewer.ending()["answer"] == f"Settled {task}."
        assert viewer.events == cluster.webs[0].log_of(viewer.run_id)
        assert [event["step"] for event in viewer.of_type("model_finished")] == [1, 2, 3]
        assert [event["tool"] for event in viewer.of_type("tool_started")].count("pay") == 1
        first, second = viewer.of_type("tool_finished")
        assert (first["outcome"], second["step"]) == ("ok", 2)
        paid[task] = second["outcome"] == "ok"
    ledger = Counter(line for line in (cluster.folder / "ledger").read_text().split() if line in viewers)
    assert len(viewers) == RUNS
    assert max(ledger.values()) == 1
    assert paid <= ledger
    taken_over = sum(bool(viewer.of_type("run_resumed")) for viewer in viewers.values())
    print(f"{taken_over} runs were taken over, and {RUNS - paid.total()} payments were interrupted")
    assert taken_over, "no kill hit a run, so nothing was shown"
