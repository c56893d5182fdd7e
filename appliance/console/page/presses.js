// What each of the steps' buttons does. Those that destroy something first say what.

import { chosenCameras } from "./cameras.js";
import { act, ask } from "./controls.js";
import { byId, countOf, describe } from "./dom.js";
import { leftOut } from "./instructions.js";
import { stepUp } from "./simulator.js";

const FAKES = {
  print: "A print",
  textured_lens: "A textured lens",
  artificial_eye: "An artificial eye",
  other: "Something else",
};

const PRESSES = {
  record: (task) => record(task, null),
  stop: () => act("stop"),
  drop: (task) => act("remove", { id: task.recordings.at(-1).id }),
  review: () => act("open", { step: "report" }),
  more: () => act("open", { step: "record" }),
  add: () => act("extend", { extend: true }),
  again: () => act("extend", { extend: false }),
  fit: () => act("fit"),
  try: () => act("try"),
  keep: (task) => act("keep", { keep: !task.keep }),
  extend: (task) => act("extend", { extend: !task.extending }),

  async attack(task) {
    const species = await ask("What will you hold before the camera?", ["It is recorded as an attack."], FAKES, "");
    if (species) await record(task, species);
  },

  async activate(task) {
    const { id, fit_to_use, summary, outdated, left_out } = task.draft;
    const cautions = [!fit_to_use && summary, outdated && "It was fitted before your last changes."].filter(Boolean);
    const text = [...cautions, leftOut(left_out), `The door follows it at once. ${fateOfRecordings(task)}`];
    const answer = cautions.length
      ? ask("Activate this model all the same?", text, { yes: "Activate anyway" })
      : ask("Put this model into service?", text, { yes: "Activate" }, "");
    if (await answer) await act("activate", { model: id, keep: task.keep });
  },

  async previous({ previous }) {
    const text = [describe(previous), "The door follows it at once."];
    if (await ask("Go back to the model before?", text, { yes: "Go back" }))
      await act("previous", { model: previous.id });
  },

  async discard(task) {
    const text = [
      fateOfRecordings(task),
      task.draft && "The model that you fitted will be deleted.",
      "The model in service stays.",
    ];
    if (await ask("Start over?", text, { yes: task.keep ? "Start over" : "Delete and start over" }))
      await act("discard", { keep: task.keep });
  },
};

export function listen(shownTask) {
  for (const [id, press] of Object.entries(PRESSES)) {
    byId(id).addEventListener("click", (event) => {
      event.preventDefault(); // a tick shows what the appliance holds
      press(shownTask());
    });
  }
}

async function record({ simulated }, species) {
  if (simulated) await stepUp(species);
  await act("record", { name: byId("name").value, species, cameras: chosenCameras() });
}

export function fateOfRecordings({ recorded, keep, archive }) {
  return `The ${countOf(recorded.length, "recording")} will be ${keep ? `kept in ${archive}` : "deleted"}.`;
}
