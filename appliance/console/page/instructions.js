// Where the installer stands, and what to do next. Each step gives a heading, a hint and perhaps a tone.

import { countOf, listOf } from "./dom.js";

export const INSTRUCTIONS = {
  record({ extending, people, lacking, min_people, commissioned }) {
    if (extending) {
      const hint =
        lacking > 0 ? "Record each, without textured lenses. Nobody else need come back." : "Record the next, or fit.";
      return ["Add people to the model in service", hint];
    }
    if (lacking <= 0)
      return [
        `${people} people recorded`,
        "That is enough to fit on. Ten people are better, and real fakes are welcome.",
      ];
    if (people)
      return [
        `${people} of ${min_people} people recorded`,
        `Record ${countOf(lacking, "more person", "more people")}.`,
      ];
    const how = `Then record ${lacking} people or more, one at a time, without textured lenses.`;
    if (commissioned) return ["This door has a model", `To replace it, aim the camera. ${how}`];
    return ["Aim the camera", `Turn the lens until Focus peaks. ${how}`];
  },

  recording({ recorded, wanted }) {
    const { name, species, usable, is_enough, lacks_life } = recorded.at(-1);
    const how = species
      ? "Hold it where an eye would be, and move it a little."
      : "Have them look into the camera, blink, and move a little nearer and farther.";
    if (lacks_life && usable >= wanted)
      return [`Recording ${name}`, "They have shown no life yet. Have them look near, then far."];
    return [`Recording ${name}`, `${how} ${usable} of ${wanted} frames${is_enough ? "" : ", too few so far"}.`];
  },

  fitting: ({ progress }) => ["Fitting a model", `${progress[0]}…`],

  report({ draft: { outdated, fit_to_use, summary, taken_in, left_out }, baseChanged, simulated }) {
    if (baseChanged) return ["This adds to a model that is no longer in service.", "Fit again, on the one that is.", "wait"];
    if (outdated) return ["The recordings have changed since this fit.", summary, "wait"];
    if (!taken_in.length)
      return [`Nobody was added. ${leftOut(left_out)}`, "The reason is below. Their recording is still here.", "bad"];
    if (fit_to_use) return [summary, "Try it on someone who was not recorded.", "good"];
    if (simulated)
      return [summary, "The demo's camera is simulated too, so you can still try it and activate it.", "wait"];
    return [summary, "Put that right, and fit again.", "bad"];
  },

  trying: () => ["Trying the new model", "Have someone who was not recorded step up. Then hold up a print."],

  switching: ({ progress }) => ["Changing the model", `${progress[0]}…`],

  done({ activated: { base, fit_to_use, taken_in, left_out }, simulated }) {
    const who = [base && `Added ${listOf(taken_in)}.`, leftOut(left_out)].filter(Boolean).join(" ");
    if (!fit_to_use && !simulated)
      return ["The new model is active, but it is not fit to use.", `${who} Do not rely on this door yet.`, "bad"];
    if (left_out.length) return ["The new model is active, but not for everyone.", who, "wait"];
    const next = simulated
      ? "Now put people and fakes before the camera."
      : "You can close this page, and end the console.";
    return ["The job is done: the new model is active.", `${who} ${next}`, "good"];
  },
};

export const leftOut = (names) =>
  names.length ? `${listOf(names)} ${names.length > 1 ? "were" : "was"} left out, and may still be refused.` : "";
