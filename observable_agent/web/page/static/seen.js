// The dialog that shows the request of a step: first laid out for reading, then as JSON.

import { get, runPath } from "./api.js";
import { $, ask, make } from "./dom.js";

export async function seen({ id, share }, step) {
  const { model, body, exact } = await get(runPath(id, `/steps/${step}/request`), { query: { share } });
  const form = ask("seen");
  $("h2", form).textContent = `What the model saw at step ${step}`;
  $(".note", form).textContent = exact
    ? `The request to ${model}, exactly as sent: it matches the logged hash.`
    : "The request as this release would send it. It doesn't match the logged hash.";
  const fields = Object.entries(body).sort(([, a], [, b]) => isPlain(a) - isPlain(b));
  $(".request", form).replaceChildren(
    ...fields.filter(([, value]) => !isPlain(value)).map(([name, value]) => panel(name, name !== "tools", laidOut(value))),
    panel("All of it, as JSON", false, make("pre", { className: "prose" }, JSON.stringify(body, null, 2))),
  );
}

const isScalar = (value) => value === null || typeof value !== "object" || JSON.isRawJSON?.(value);
const isPlain = (value) => isScalar(value) && !/\s/.test(JSON.stringify(value));
const text = (value) => make("span", { className: "prose" }, typeof value === "string" ? value : JSON.stringify(value));
const panel = (name, open, content) => make("details", { open }, make("summary", {}, name), content);

/** Providers shape their requests differently, so this knows none of them. */
function laidOut(value) {
  if (Array.isArray(value)) return make("ol", {}, value.map((item) => make("li", {}, laidOut(item))));
  if (isScalar(value)) return text(value);
  return make("dl", {}, leaves(value).flatMap(([path, leaf]) => [make("dt", {}, path), make("dd", {}, text(leaf))]));
}

/** Each value with its path, as in ["tool_calls.0.function.name", "calculator"]. */
function leaves(value, ...path) {
  if (isScalar(value) || !Object.keys(value).length) return [[path.join("."), value]];
  return Object.entries(value).flatMap(([name, item]) => leaves(item, ...path, name));
}
