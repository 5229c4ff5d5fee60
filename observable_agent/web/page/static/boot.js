// What Gradio's front end needs before it starts. Its root is taken from the address bar, so any proxy or path works.

window.__gradio_mode__ = "app";
window.gradio_config = {
  ...JSON.parse(document.getElementById("gradio-config").textContent),
  root: new URL(".", location.href).href.replace(/\/$/, ""),
};

// A Space's frame must scroll by itself, or the page couldn't follow a run.
if (parent !== window) parent.postMessage({ type: "SET_SCROLLING", enabled: true }, "*");
