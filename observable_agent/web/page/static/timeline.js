// Applies the frames of web/page/frames.py to the stage.

import { $, make } from "./dom.js";
import { keepingSelection, morph } from "./morph.js";

// A browser lays out a whole block again when a word is added, so a long passage grows as a row of short ones.
const PIECE_CHARS = 1500;
const LONGEST_PIECE_CHARS = 6000;
const FLOWING_MS = 500;

export class Timeline {
  #stage = $("#stage");
  #written = "";
  #writing;
  #lull;

  apply(frame) {
    if (typeof frame === "string") this.#append(frame);
    else if (frame.put) this.#put(frame.put, frame.in);
    else if (frame.write) this.#writing = frame.write;
    else if (frame.written) this.#written = frame.written.map((name) => this.#part(name).textContent).join("");
    else if (frame.say) $("#announcer").append(make("span", {}, `${frame.say} `));
  }

  #part(name) {
    return $(`[data-part="${name}"]`, this.#stage);
  }

  #put(html, within) {
    const fresh = make("template", { innerHTML: html }).content.firstElementChild;
    let characters;
    for (const reference of fresh.querySelectorAll("[data-written]")) {
      characters ??= Array.from(this.#written);
      reference.replaceWith(characters.slice(...reference.dataset.written.split(" ")).join(""));
    }
    const old = this.#part(fresh.dataset.part);
    if (old) keepingSelection(this.#stage, () => morph(old, fresh));
    else (within ? this.#part(within) : this.#stage).append(fresh);
  }

  #append(text) {
    this.#stage.toggleAttribute("data-flowing", true);
    clearTimeout(this.#lull);
    this.#lull = setTimeout(() => this.#stage.removeAttribute("data-flowing"), FLOWING_MS);
    this.#written += text;
    const passage = this.#part(this.#writing);
    if (!passage.lastElementChild) passage.append(make("span", { className: "piece" }, passage.firstChild ?? new Text()));
    const last = passage.lastElementChild.lastChild;
    const cut = cutIn(text, last.length);
    last.appendData(cut ? text.slice(0, cut) : text);
    if (cut) passage.append(make("span", { className: "piece" }, new Text(text.slice(cut))));
  }
}

/** Where a new piece begins, or 0: after a line if one ends in time, else after a word, else anywhere. */
function cutIn(text, length) {
  if (length < PIECE_CHARS) return 0;
  const line = text.lastIndexOf("\n") + 1;
  if (line || length < LONGEST_PIECE_CHARS) return line;
  return text.lastIndexOf(" ") + 1 || (length > 2 * LONGEST_PIECE_CHARS ? text.length : 0);
}
