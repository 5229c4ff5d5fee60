"""The quick look at the sources misses nothing that reading them all would find."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from hypothesis import given
from hypothesis import strategies as st

from observable_agent.checks.claims.concordance import Concordance
from observable_agent.checks.claims.pieces import pieces_of
from observable_agent.checks.lazy import lazy
from observable_agent.checks.receipts.evidence import Evidence
from observable_agent.checks.standalone import as_run

WORDS = "It Al Wi Fi d ying possi bility pa id chil dren Bob's ca\u034ffé U.S. non-stop 1,200 IT Say not ½ 東京"
TEXTS = st.lists(st.tuples(st.sampled_from(WORDS.split()), st.sampled_from([" ", " ", "-", ". ", "\n", ""]))).map(
    lambda words: "".join(map("".join, words))
)


@given(TEXTS | TEXTS.map(lambda text: {"shipTo": text, "paid": True}))
def test_every_word_of_a_piece_leads_to_it(source):
    evidence = Evidence(as_run("Yes.", [source]))
    pieces = [piece for passage in evidence.observed for piece in pieces_of(passage, passage.text)]
    concordance = Concordance(pieces)
    for place, piece in enumerate(pieces):
        assert all(place in concordance.places(stem) for stem in piece.stems)
        assert all(place in concordance.openers(term.joined) for term in piece.terms if term.joined)


def test_two_checks_can_work_on_the_same_part_at_once():
    both = Barrier(2, timeout=10)

    class Check:
        @lazy
        def part(self):
            return both.wait()

    with ThreadPoolExecutor(2) as threads:
        assert sorted(threads.map(lambda check: check.part, [Check(), Check()])) == [0, 1]
