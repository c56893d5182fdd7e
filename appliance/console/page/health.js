// The header's chips and alarms, the model in service, the worker's figures and the recent presentations.

import { act, button, focusHeading, settle } from "./controls.js";
import { byId, countOf, describe, element, meter, rebuild, row, say, signal } from "./dom.js";

const FRAME_MS = 1000 / 30;

byId("try-light").addEventListener("click", () => act("light"));

export function showHealth({ worker, cameras, stages, presentations }) {
  showChips(worker, cameras);
  byId("try-light").disabled = !worker;
  say(byId("model"), worker ? describe(worker.model) : "Unknown, since the worker does not answer.");

  const rate = cameras.reduce((sum, camera) => sum + (camera.pictures ? camera.status.fps : 0), 0);
  const facts = worker && {
    "Frame rate": `${rate.toFixed(0)} fps`,
    Decided: worker.decided.toLocaleString("en"),
    Runtime: worker.runtime,
    Dropped: worker.dropped.join(", ") || "none",
    Drift: worker.drift.join(" ") || "No presentation has ended yet.",
  };
  showFigures(facts ?? { Worker: "no answer" }, stages);

  rebuild(byId("presentations"), presentations, () =>
    presentations.length ? presentations.map(presentationRow) : [row(element("span", "quiet", "None yet"), "", "", "")],
  );
}

function showFigures(facts, stages) {
  rebuild(byId("health"), facts, () =>
    Object.entries(facts).map(([name, value]) => element("div", "", element("dt", "", name), element("dd", "", value))),
  );
  byId("stages").replaceChildren(
    ...Object.entries(stages).map(([stage, ms]) => meter(stage, `${ms.toFixed(1)} ms`, ms / FRAME_MS)),
  );
}

// Only the worker knows of the cameras and the model.
function showChips(worker, cameras) {
  if (!worker) {
    showUnknown();
    return signal(byId("chip-worker"), "bad", "Worker lost");
  }
  const lost = cameras.filter((camera) => camera.status.fault).length;
  signal(byId("chip-worker"), "good", "Worker");
  signal(
    byId("chip-cameras"),
    lost || !cameras.length ? "bad" : "good",
    lost ? `${countOf(lost, "camera")} lost` : countOf(cameras.length, "camera"),
  );
  signal(
    byId("chip-model"),
    worker.commissioned ? "good" : "wait",
    worker.commissioned ? "Commissioned" : "No model yet",
  );
}

export function showLinkLost() {
  showUnknown();
  showFigures({ Worker: "unknown" }, {});
}

function showUnknown() {
  for (const name of ["Worker", "Cameras", "Model"]) signal(byId(`chip-${name.toLowerCase()}`), "idle", `${name}?`);
}

// A row stays where it is, with its focus, for as long as its alarm lasts. New ones come last.
export function showAlarms(candidates) {
  const list = byId("alarms");
  const missing = new Map(candidates.filter(Boolean).map((alarm) => [alarm.text, alarm]));
  for (const line of [...list.children]) {
    if (missing.delete(line.alarm)) continue;
    if (line.matches(":has(~ * button)")) settle(); // another door's button moves into its place
    line.remove();
  }
  list.append(...[...missing.values()].map(alarmLine));
}

function alarmLine({ tone, text, unlock }) {
  const line = signal(element("p", ""), tone, text);
  line.alarm = text;
  if (unlock) {
    const lift = button("Unlock", "plain", () => act("unlock", { group: unlock }).then(focusHeading));
    line.append(Object.assign(lift, { ariaLabel: `Unlock ${unlock}` }));
  }
  return line;
}

function presentationRow({ outcome, wait, dropped, camera, seconds, ago }) {
  const when = ago < 120 ? `${ago} s` : ago < 7200 ? `${Math.round(ago / 60)} min` : `${Math.round(ago / 3600)} h`;
  const [tone, words] = outcome;
  const details = (wait === null ? "" : ` after ${wait.toFixed(1)}\u00a0s`) + (dropped ? ` (${dropped}\u00a0dropped)` : "");
  return row(signal(element("span", ""), tone, words + details), camera, `${seconds.toFixed(1)} s`, `${when} ago`);
}
