// Who the reader is, how many runs they have left, and whether the model is ready.

import { get, pause } from "./api.js";
import { $, ask } from "./dom.js";
import { setOwner } from "./identity.js";

const POLL_SECONDS = 1;

export async function refreshSession() {
  const { owner, runs_left: left, model } = await get("ui/session");
  $("#oa").classList.toggle("owner", owner);
  $("#runs-left").textContent = left === null ? "" : `${left} run${left === 1 ? "" : "s"} left today`;
  Object.assign($("#warming"), {
    hidden: model.state === "ready",
    className: model.state === "failed" ? "notice" : "activity",
    textContent: model.message,
  });
  return { owner, model };
}

export async function watchSession(signal) {
  while (!signal.aborted && (await refreshSession()).model.state === "busy") await pause(POLL_SECONDS);
}

export function signIn(then) {
  ask("owner", async ({ token }) => {
    const secret = token.value.trim();
    setOwner(secret);
    const accepted = await refreshSession().then(({ owner }) => owner, () => false);
    if (secret && !accepted) {
      setOwner("");
      await refreshSession();
      throw new Error("That isn't the owner's token. It is the server's OBSERVABLE_AGENT_OWNER_TOKEN.");
    }
    then();
  });
}
