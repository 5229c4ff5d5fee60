"""The log as a prompt."""

from dataclasses import replace

from observable_agent import config
from observable_agent.log.state import CallState, State, Step
from observable_agent.wire.encoding import Digester
from observable_agent.wire.request import Exchange, ModelTurn, Request, UserTurn


class Requests:
    """One run's requests, in order. They share their turns, and so whatever has been rendered from them."""

    def __init__(self, state: State) -> None:
        self.state = state
        self.digester = Digester()
        self._turns: dict[int, ModelTurn] = {}
        self._rewrites = state.rewrites

    def next(self, *, last: bool = False) -> Request:
        """With `last`, it allows no call even though the cap on steps would."""
        state = self.state
        if self._rewrites != state.rewrites:
            self._turns, self._rewrites = {}, state.rewrites
        turns: list[UserTurn | ModelTurn] = [UserTurn(state.started.task)]
        for step in state.steps:
            if step.said:
                turns += [UserTurn(fork.say) for fork in step.said if fork.say]
            if step.reply:
                if step.number not in self._turns:
                    self._turns[step.number] = _turn(step, state.model)
                turns.append(self._turns[step.number])
        final = last or state.is_last(state.next_step)
        if final:
            turns[-1] = _with_last_step(turns[-1])
        temperature, fields = state.options.temperature, state.options.request_fields
        return Request(state.instructions, tuple(turns), tuple(state.tools), final, temperature, fields)


def next_request(state: State, *, last: bool = False) -> Request:
    return Requests(state).next(last=last)


def _turn(step: Step, model: str) -> ModelTurn:
    reply = step.reply
    assert reply
    # A signature is good only for the model that made it, and only with every call that it covers.
    opaque = reply.opaque if step.model == model and len(step.calls) == len(reply.calls) else None
    return ModelTurn(reply.thought, reply.thought_kind, reply.text, tuple(map(_exchange, step.calls)), opaque)


def _exchange(call: CallState) -> Exchange:
    if call.result is None:
        return Exchange(call.call, config.INTERRUPTED, "interrupted")
    text = call.result.text
    if call.shortened_to is not None:
        text = f"{text[: call.shortened_to]}\n{config.SHORTENED}"
    if call.decided and call.decided.arguments is not None:  # or it might make up the difference with another call
        text = f"{text}\n{config.AMENDED}"
    return Exchange(call.call, text, call.result.outcome, call.edited)


def _with_last_step(turn: UserTurn | ModelTurn) -> UserTurn | ModelTurn:
    """The notice joins the last text: as a message of its own it can make Gemini's thoughts leak into its answer."""
    if isinstance(turn, UserTurn):
        return UserTurn(f"{turn.text}\n\n{config.LAST_STEP}")
    if not turn.exchanges:
        return turn
    *earlier, last = turn.exchanges
    last = replace(last, observation=f"{last.observation}\n\n{config.LAST_STEP}")
    return ModelTurn(turn.thought, turn.thought_kind, turn.text, (*earlier, last), turn.opaque)
