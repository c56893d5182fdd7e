// Asks for the state again as soon as it has shown the last. What is late says so, and what is lost is covered.

import { decodePictures, showCameras, veilAll } from "./cameras.js";
import { hold, link } from "./controls.js";
import { showAlarms, showHealth, showLinkLost } from "./health.js";
import { showSimulator } from "./simulator.js";
import { showTask } from "./task.js";

const EVERY_MS = 80;
const LATE_MS = 1000;
const LOST_MS = 5000;
const STEADY_MS = 3000; // for which a link that was slow still counts as slow

let shown = { askedAt: -Infinity, alarms: [] };
let lateAt = -Infinity;

async function refresh() {
  const askedAt = performance.now();
  let state;
  try {
    state = await (await fetch("state", { signal: AbortSignal.timeout(3 * LOST_MS) })).json();
    await decodePictures(state);
  } catch {
    return showLink(true);
  }
  if (askedAt < shown.askedAt || document.hidden) return;
  shown = { ...state, askedAt };
  document.querySelector("main").hidden = false;
  showCameras(state);
  showHealth(state);
  showSimulator(state.simulator);
  showTask(state);
  showLink();
}

function showLink(failed = false) {
  const now = performance.now();
  shown.failed ||= failed;
  if (!shown.failed && shown.askedAt < 0) return;
  const age = now - shown.askedAt;
  const lost = shown.failed || age > LOST_MS;
  if (age > LATE_MS && !lost) lateAt = now;
  const slow = !lost && now - lateAt < STEADY_MS;
  document.body.dataset.link = lost ? "lost" : slow ? "slow" : "good";
  hold("lost", shown.failed);
  if (lost) {
    veilAll("No connection", "The picture would be out of date.");
    showLinkLost();
  }
  const work = shown.commissioning?.recordings.length
    ? "Unless it was ended, your recordings wait for up to two hours."
    : "A new console has a new address.";
  showAlarms([
    shown.failed && { tone: "bad", text: `The console does not answer. Open the SSH tunnel again. ${work}` },
    lost && !shown.failed && { tone: "bad", text: "The link is too slow for the picture, or has dropped." },
    slow && { tone: "wait", text: "The link is slow. The picture and the buttons lag behind." },
    link.undelivered && !lost && { tone: "wait", text: "The last press may not have reached the console." },
    ...(lost ? [] : shown.alarms),
  ]);
}

link.refresh = refresh;
setInterval(() => document.hidden || showLink(), 200);
// A hidden tab's timers sleep, so it is covered before they do.
document.addEventListener("visibilitychange", () => {
  veilAll("Paused", "This tab was hidden.");
  if (shown.askedAt > 0) shown.askedAt = performance.now(); // the link was not slow meanwhile
});

for (;;) {
  const pause = new Promise((resolve) => setTimeout(resolve, EVERY_MS));
  if (!document.hidden) await refresh();
  await pause;
}
