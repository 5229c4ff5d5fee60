// A run, live or finished: follows its feed, and catches up after a lost connection.

import { ACTIONS } from "./actions.js";
import { Refusal, pause, post, runPath, stream } from "./api.js";
import { $, attempt, badge, onSubmit } from "./dom.js";
import { followScroll } from "./follow.js";
import { entitle, go } from "./route.js";
import { Timeline } from "./timeline.js";

const LONGEST_RETRY_SECONDS = 4;

export function showRun({ run: id, share }, signal) {
  const run = { id, share, watch: () => watch(run, signal) };
  const act = ({ target }) => {
    const { action, step } = target.closest("[data-action]")?.dataset ?? {};
    if (action) attempt(() => ACTIONS[action](run, Number(step)));
  };
  $("#oa").addEventListener("click", act, { signal });
  onSubmit($("#follow-up"), async ({ task }) => {
    const next = await post(runPath(id, "/follow-up"), { task: task.value });
    task.value = "";
    go({ run: next.id });
  });
  $("#toolbar").hidden = $("#follow-up").hidden = true;
  return run.watch();
}

async function watch(run, signal) {
  let finish;
  try {
    for (let wait = 0.25; !signal.aborted; wait = Math.min(2 * wait, LONGEST_RETRY_SECONDS)) {
      const timeline = new Timeline();
      try {
        const path = `ui/runs/${encodeURIComponent(run.id)}/feed`;
        for await (const frame of stream(path, { query: { share: run.share }, signal })) {
          if (signal.aborted) return;
          timeline.apply(frame);
          if (frame.about) {
            Object.assign(run, frame.about);
            describe(run);
            if (run.outcome === "running") finish ??= followScroll(signal);
          }
          if (frame.ended) return describe(Object.assign(run, { outcome: frame.ended }));
        }
      } catch (error) {
        if (signal.aborted) return;
        if (error instanceof Refusal && error.status < 429) return refuse(error);
      }
      $("#toolbar").hidden = false;
      $("#connection").textContent = "Connection lost. Reconnecting…";
      await pause(wait);
    }
  } finally {
    if (!signal.aborted) finish?.();
  }
}

function describe({ task, own, outcome }) {
  entitle(task);
  const toolbar = $("#toolbar");
  Object.assign(toolbar.dataset, { own, outcome });
  toolbar.hidden = false;
  $("#subject").dataset.task = task;
  $("#outcome").replaceWith(Object.assign(badge(outcome), { id: "outcome" }));
  $("#connection").textContent = "";
  $("#follow-up").hidden = !(own && ["answered", "limit"].includes(outcome));
}

function refuse(error) {
  $("#stage").replaceChildren();
  $("#toolbar").hidden = true;
  throw error;
}
