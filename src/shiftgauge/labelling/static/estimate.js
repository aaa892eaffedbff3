// The empirical estimate, under the guaranteed interval. It is fetched apart, so that no label waits for it.
"use strict";

let estimateOutdated = false;

async function refreshEstimate(bounds) {
  const box = byId("empirical");
  estimateOutdated = true;
  // One request is out at a time, and labels that come meanwhile share the next.
  if (box.getAttribute("aria-busy") === "true") return;
  box.setAttribute("aria-busy", true);
  while (estimateOutdated) {
    estimateOutdated = false;
    const reply = await fetch(`estimate${location.search}`).then((response) => response.json()).catch(() => null);
    box.hidden = !reply?.empirical;
    if (box.hidden) continue;
    byId("empirical-text").textContent = reply.empirical.text;
    showBar("empirical-bar", bounds, reply.empirical);
  }
  box.setAttribute("aria-busy", false);
}
