// What lies behind the report's verdict: who was left out, which fake passed, and the errors to expect.

import { act, ask, button } from "./controls.js";
import { byId, element, rebuild, row, signal } from "./dom.js";

export function showReport(draft) {
  // Those who need the installer's attention come first.
  const isFine = ({ omitted, passed, vouched, door }) => !(omitted || passed || vouched) && door?.gets_in !== false;
  const subjects = draft.subjects.filter((each) => each.door || !isFine(each)).sort((a, b) => isFine(a) - isFine(b));
  rebuild(byId("subjects"), subjects, () => subjects.map(subjectItem));
  rebuild(byId("errors"), draft, () => [
    ...(draft.filmed ? [row("People kept out", "", `${draft.filmed - draft.let_in} of ${draft.filmed}`)] : []),
    errorRow("Live frames stopped", draft.live_stopped),
    ...(draft.live_left_out ? [detailRow("of people left out", draft.live_left_out)] : []),
    row("Blinks and poor frames", `${draft.live_unusable} of ${draft.live.frames}`, ""),
    errorRow("Simulated attacks passed", draft.simulated_attacks),
    errorRow("Real attacks passed", draft.real_attacks),
  ]);
  rebuild(byId("notes"), draft, () => [
    ...draft.warnings.map((warning) => signal(element("li", ""), "wait", warning)),
    ...draft.record_next.map((advice) => element("li", "quiet", `Record next: ${advice}.`)),
  ]);
}

const errorRow = (name, { wrong, frames, subjects_with_errors, subjects }) =>
  frames ? row(name, `${wrong} of ${frames}`, `${subjects_with_errors} of ${subjects}`) : row(name, "not tried", "");

const detailRow = (why, frames) => row(element("small", "", why), element("small", "", frames), "");

function fateOf({ omitted, vouched, passed, door }) {
  if (passed) return ["bad", "This fake passed as a live eye."];
  if (omitted) return ["wait", `Left out: ${omitted}.`];
  const text = [vouched && "You vouched for them.", door && `${door.text}.`].filter(Boolean).join(" ");
  return [door?.gets_in === false ? "wait" : vouched ? "idle" : "good", text];
}

function subjectItem(subject) {
  const { id, name, may_vouch, vouched } = subject;
  const [tone, fate] = fateOf(subject);
  const item = element("li", "", element("p", "", signal(element("b", ""), tone, name), element("small", "", fate)));
  if (id && vouched) item.append(button("Undo", "plain", () => act("vouch", { id, vouched: false })));
  else if (id && may_vouch) item.append(button("Vouch…", "plain", () => vouch(id, name)));
  return item;
}

async function vouch(id, name) {
  const text = [
    "Look at their eyes first. If they do wear a textured lens, the model learns to pass it.",
    "The model is fitted again, with them.",
  ];
  if (await ask(`Have you seen that ${name} wears no textured lens?`, text, { yes: "I vouch for them" }))
    await act("vouch", { id });
}
