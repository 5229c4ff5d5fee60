// Makes an element match a new rendering while touching as little as it can, so open panels, focus and selections stay.

import { rangeAt } from "../timeline/reading.js";

export function morph(old, fresh) {
  for (const { name } of [...old.attributes]) if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) {
    if (name !== "open" && old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  if (fresh.hasAttribute("data-held")) return;
  if (old.matches(".prose") && sameWords(old, fresh)) return;

  const unused = Map.groupBy(old.childNodes, keyOf);
  const pairs = [...fresh.childNodes].map((child) => [unused.get(keyOf(child))?.shift(), child]);
  for (const nodes of unused.values()) for (const node of nodes) node.remove();
  let next = old.firstChild;
  for (const [kept, child] of pairs) {
    if (kept && kept === next) next = next.nextSibling;
    else old.insertBefore(kept ?? child, next);
    if (kept instanceof Element) morph(kept, child);
    else if (kept && kept.data !== child.data) kept.data = child.data;
  }
}

/** Selects the same words again if the change took them away, as when a reply becomes the answer. */
export function keepingSelection(stage, change) {
  const selection = getSelection();
  const selected = () => (selection.rangeCount ? selection.getRangeAt(0).toString() : "");
  const words = stage.contains(selection.anchorNode) && selected();
  change();
  if (!words || selected()) return;
  const answer = stage.querySelector(".end .markdown");
  const within = answer?.textContent.includes(words) ? answer : stage;
  const at = within.textContent.lastIndexOf(words);
  if (at < 0) return;
  selection.removeAllRanges();
  selection.addRange(rangeAt(within, at, at + words.length));
}

const keyOf = (node) => `${node.nodeName} ${node.classList?.[0]}`;

/** A finished passage is its draft, less the space at its end. */
function sameWords(old, fresh) {
  const last = old.querySelector(".piece:last-child")?.lastChild;
  if (last && old.textContent.trimEnd() === fresh.textContent) last.deleteData(last.data.trimEnd().length, last.length);
  return old.textContent === fresh.textContent;
}
