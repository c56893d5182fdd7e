// The guided steps. The appliance holds their state, so every browser shows the same.

import { chosenCameras } from "./cameras.js";
import { act, button, focusHeading, settle } from "./controls.js";
import { byId, element, rebuild, say, signal } from "./dom.js";
import { INSTRUCTIONS } from "./instructions.js";
import { fateOfRecordings, listen } from "./presses.js";
import { showReport } from "./report.js";

const PLACES = { record: 0, recording: 0, fitting: 1, report: 1, trying: 2, switching: 3, done: 4 }; // in the list
const STOPS = { recording: "Finish now", fitting: "Stop fitting", trying: "Back to the report" };

let task = {}; // as last shown
let newest = 0; // the last recording that was completed
listen(() => task);

export function showTask({ commissioning, cameras, worker, simulator }) {
  const moved = commissioning.step !== task.step;
  const recorded = commissioning.recordings.filter((each) => !each.removed);
  const people = recorded.filter((each) => !each.species).length;
  const promised = task.step && fateOfRecordings(task);
  const base = commissioning.draft?.base;
  task = {
    ...commissioning,
    baseChanged: Boolean(base && worker && worker.model.id !== base),
    recorded,
    people,
    lacking: commissioning.extending ? Number(!recorded.length) : commissioning.min_people - people,
    simulated: Boolean(simulator),
    commissioned: worker?.commissioned,
    extendable: worker?.model.extendable,
    canRecord: worker && cameras.some(({ name, status }) => chosenCameras().includes(name) && !status.fault),
  };
  // An open question may say what becomes of the recordings, and another page has just changed that.
  if (promised !== fateOfRecordings(task)) byId("question").close();
  showInstructions(task);
  showControls(task);
  rebuild(byId("recordings"), task.step === "record" && task.recordings, () => task.recordings.map(recordingItem));
  if (task.draft) showReport(task.draft);

  // A recording that failed leaves its name in the field, for the next try.
  if (task.step !== "recording" && recorded.at(-1)?.id > newest) {
    newest = recorded.at(-1).id;
    byId("name").value = "";
  }
  if (moved) moveOn(task.step);
}

function showInstructions({ step, notice, progress, recorded, wanted }) {
  const [heading, hint, tone = ""] = INSTRUCTIONS[step](task);
  byId("heading").dataset.tone = tone;
  say(byId("heading"), heading);
  say(byId("hint"), hint);
  if (notice) signal(byId("notice"), ...notice);
  if (step === "recording") byId("progress").value = recorded.at(-1).usable / wanted;
  else if (progress) byId("progress").value = progress[1] / progress[2];
  [...byId("steps").children].forEach((item, index) => {
    item.className = index < PLACES[step] ? "done" : "";
    item.ariaCurrent = index === PLACES[step] ? "step" : null;
  });
}

function showControls({ step, draft, baseChanged, recorded, people, lacking, extending, extendable, simulated }) {
  const at = (...steps) => steps.includes(step);
  const upToDate = draft && !draft.outdated && !baseChanged;
  const changesModel = draft?.taken_in.length && !baseChanged;
  const usable = changesModel && (draft.fit_to_use || simulated);

  const visible = {
    "record-form": at("record"),
    attack: at("record"),
    review: at("record") && draft,
    fit: at("record", "report") && !upToDate && (extending ? recorded.length : people),
    stop: step in STOPS,
    drop: at("recording"),
    try: at("report") && upToDate && changesModel,
    more: at("report"),
    activate: at("report", "trying") && changesModel,
    add: at("done") && extendable,
    again: at("done"),
    progress: at("recording", "fitting", "switching"),
    notice: task.notice,
    recordings: at("record"),
    report: at("report"),
    "extend-choice": at("record") && (extendable || extending),
    "keep-choice": at("record", "report", "trying") && recorded.length,
    discard: at("record", "report") && (recorded.length || draft),
    previous: at("record", "done") && task.previous,
  };
  for (const [id, shown] of Object.entries(visible)) byId(id).hidden = !shown;

  const advised = {
    record: lacking > 0 || upToDate,
    stop: at("recording") || (at("trying") && !usable),
    fit: lacking <= 0 || at("report"),
    try: usable,
    more: upToDate && !usable,
    activate: at("trying") && usable,
  };
  for (const [id, standsOut] of Object.entries(advised)) byId(id).classList.toggle("plain", !standsOut);

  byId("record").disabled = byId("attack").disabled = !task.canRecord;
  byId("keep").checked = task.keep;
  byId("extend").checked = extending;
  say(byId("keep-text"), `Keep the recordings afterwards, in ${task.archive}. They are personal data.`);
  say(byId("stop"), STOPS[step] ?? "");
  say(byId("fit"), draft ? "Fit again" : lacking > 0 ? `Fit on only ${people}` : "Fit a model");
  say(byId("activate"), usable ? "Activate…" : "Activate anyway…");
}

function recordingItem({ id, name, species, usable, removed }) {
  const toggle = button(removed ? "Undo" : "Remove", "plain", async () => {
    await act(removed ? "restore" : "remove", { id });
    if (removed) focusHeading();
    else byId(`undo-${id}`)?.focus({ preventScroll: true });
  });
  Object.assign(toggle, {
    id: `${removed ? "undo" : "remove"}-${id}`,
    ariaLabel: `${removed ? "Undo the removal of" : "Remove"} ${name}`,
  });
  toggle.toggleAttribute("data-destructive", !removed);
  const about = removed
    ? "Removed. The next recording deletes it."
    : `${species ? "Attack, " : ""}${usable} usable frames`;
  return element(
    "li",
    removed ? "removed" : "",
    element("p", "", element("b", "", name), element("small", "", about)),
    toggle,
  );
}

// The buttons have changed under the installer's finger, and the one with the focus may be gone.
function moveOn(step) {
  settle();
  byId("question").close();
  const typing = matchMedia("(pointer: fine)").matches; // a phone's keyboard would cover the picture
  const next = { record: typing && "name", recording: "stop", trying: "stop" }[step];
  if (next) byId(next).focus({ preventScroll: true });
  else focusHeading();
  scrollTo(0, 0);
}
