// Starts the page, and shows the view that the address names.

import { enhance } from "../timeline/reading.js";
import { get } from "./api.js";
import { showBatches } from "./batches.js";
import { $, attempt } from "./dom.js";
import { showHistory } from "./history.js";
import { prepareComposer, showHome } from "./home.js";
import { showPlayback } from "./playback.js";
import { entitle, here } from "./route.js";
import { showRun } from "./run.js";
import { refreshSession, signIn } from "./session.js";

const VIEWS = {
  home: showHome,
  run: showRun,
  playback: showPlayback,
  compare: showComparison,
  history: showHistory,
  batches: showBatches,
};
let leaving;

export function start() {
  const root = $("#oa");
  enhance(root);
  prepareComposer();
  $("#sign-in")?.addEventListener("click", () => signIn(show));
  addEventListener("hashchange", () => {
    show();
    $("#view").focus({ preventScroll: true }); // the link that had the focus may be gone
  });
  root.inert = false;
  show();
  if (root.dataset.view !== "home") refreshSession().catch(() => {}); // the view reports a server that is down
}

function viewOf(place) {
  if (place.recording || (place.run && place.play)) return "playback";
  if (place.run) return place.compare ? "compare" : "run";
  if ("batches" in place || place.batch) return "batches";
  return "history" in place ? "history" : "home";
}

function show() {
  const [root, place] = [$("#oa"), here()];
  const view = (root.dataset.view = viewOf(place));
  leaving?.abort();
  leaving = new AbortController();
  for (const dialog of root.querySelectorAll("dialog[open]")) dialog.close();
  for (const part of root.querySelectorAll("[data-views]")) part.hidden = !part.dataset.views.split(" ").includes(view);
  for (const part of root.querySelectorAll("#stage, #batches, #announcer, .problem")) part.replaceChildren();
  for (const tab of root.querySelectorAll("nav a")) tab.ariaCurrent = tab.hash === `#${view}` ? "page" : null;
  $("#warning").hidden = true;
  entitle();
  scrollTo(0, 0);
  attempt(() => VIEWS[view](place, leaving.signal));
}

async function showComparison({ run, compare }, signal) {
  entitle("Two runs compared");
  const { html } = await get(`ui/runs/${encodeURIComponent(run)}/compare/${encodeURIComponent(compare)}`, { signal });
  $("#stage").innerHTML = html;
}
