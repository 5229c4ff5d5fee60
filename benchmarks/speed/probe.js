// Runs in each product's page. Notes the time of the first painted frame that holds each newest stamp of script.py.

window.shown = [];
let newest = 0;
let waiting = false;

function look(node) {
  if (!window.asked) return; // the first page lists earlier answers, which hold stamps too
  // Only the end of a text is searched, so that the probe costs a long page no more than a short one.
  for (const [, number] of (node.textContent ?? "").slice(-400).matchAll(/zz(\d+)/g)) {
    if (Number(number) <= newest) continue;
    newest = Number(number);
    if (!waiting) requestAnimationFrame(beforePaint);
    waiting = true;
  }
}

function beforePaint() {
  const number = newest;
  const { port1, port2 } = new MessageChannel(); // a message sent from here is delivered after layout and paint
  port1.onmessage = () => window.shown.push([number, Date.now() / 1000]);
  port2.postMessage(null);
  waiting = false;
}

new MutationObserver((changes) => {
  for (const change of changes) (change.type === "characterData" ? [change.target] : change.addedNodes).forEach(look);
}).observe(document, { subtree: true, childList: true, characterData: true });
