// The header's chips and alarms, the model in service, the worker's figures and the recent presentations.

import { act, button, focusHeading } from "./controls.js";
import { byId, countOf, describe, element, meter, rebuild, row, say, signal } from "./dom.js";

const FRAME_MS = 1000 / 30;

export function showHealth({ worker, cameras, stages, presentations }) {
  showChips(worker, cameras);
  say(byId("model"), worker ? describe(worker.model) : "Unknown, since the worker does not answer.");

  const rate = cameras.reduce((sum, camera) => sum + (camera.pictures ? camera.status.fps : 0), 0);
  const facts = worker && {
    "Frame rate": `${rate.toFixed(0)} fps`,
    Decided: worker.decided.toLocaleString("en"),
    Runtime: worker.runtime,
    Dropped: worker.dropped.join(", ") || "none",
    Drift: worker.drift.join(" ") || "No presentation has ended yet.",
  };
  rebuild(byId("health"), facts, () =>
    Object.entries(facts ?? { Worker: "no answer" }).map(([name, value]) =>
      element("div", "", element("dt", "", name), element("dd", "", value)),
    ),
  );
  byId("stages").replaceChildren(
    ...Object.entries(stages).map(([stage, ms]) => meter(stage, `${ms.toFixed(1)} ms`, ms / FRAME_MS)),
  );

  rebuild(byId("presentations"), presentations, () =>
    presentations.length ? presentations.map(presentationRow) : [row(element("span", "quiet", "None yet"), "", "", "")],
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

export function showUnknown() {
  for (const name of ["Worker", "Cameras", "Model"]) signal(byId(`chip-${name.toLowerCase()}`), "idle", `${name}?`);
}

export function showAlarms(candidates) {
  const alarms = candidates.filter(Boolean);
  rebuild(byId("alarms"), alarms, () => alarms.map(alarmLine));
}

function alarmLine({ tone, text, unlock }) {
  const line = signal(element("p", ""), tone, text);
  if (unlock) line.append(button("Unlock", "plain", () => act("unlock", { group: unlock }).then(focusHeading)));
  return line;
}

function presentationRow({ outcome, wait, dropped, camera, seconds, ago }) {
  const when = ago < 120 ? `${ago} s` : ago < 7200 ? `${Math.round(ago / 60)} min` : `${Math.round(ago / 3600)} h`;
  const [tone, words] = outcome;
  const details = (wait === null ? "" : ` after ${wait.toFixed(1)} s`) + (dropped ? ` (${dropped} dropped)` : "");
  return row(signal(element("span", ""), tone, words + details), camera, `${seconds.toFixed(1)} s`, `${when} ago`);
}
