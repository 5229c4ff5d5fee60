// Keeps the newest step in view, until the reader scrolls away or selects something.

import { $ } from "./dom.js";

const NEAR_PIXELS = 80;

export function followScroll(signal) {
  const page = document.scrollingElement;
  const [stage, latest] = [$("#stage"), $("#latest")];
  const below = () => page.scrollHeight - page.scrollTop - innerHeight;
  let following = true;
  let active = true;
  let top = page.scrollTop;

  const keepUp = () => {
    // The page also moves up by itself when its content shrinks, but then it is still at the bottom.
    if (page.scrollTop < top && below() > 1) following = false;
    else if (page.scrollTop > top && below() < NEAR_PIXELS) following = true;
    top = page.scrollTop;
    latest.hidden = !active || following || below() < NEAR_PIXELS;
  };
  const scroll = () => {
    keepUp();
    if (active && following && getSelection().isCollapsed) page.scrollTop = page.scrollHeight;
    top = page.scrollTop;
  };
  const growth = new ResizeObserver(scroll);
  growth.observe(stage);
  addEventListener("scroll", keepUp, { signal });
  stage.addEventListener("click", ({ target }) => target.closest("summary, button") && (following = false), { signal });
  latest.onclick = () => {
    getSelection().removeAllRanges();
    following = true;
    scroll();
  };

  const stop = () => {
    growth.disconnect();
    active = false;
    latest.hidden = true;
  };
  signal.addEventListener("abort", stop);
  return function finish() {
    scroll();
    stop();
    // An answer taller than the window is read from its top.
    const answer = $(".end .answer", stage);
    if (following && getSelection().isCollapsed && answer?.getBoundingClientRect().top < NEAR_PIXELS) answer.scrollIntoView();
  };
}
