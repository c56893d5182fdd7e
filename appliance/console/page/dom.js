// Names come from people and from cameras, so they only ever become text nodes.

export const byId = (id) => document.getElementById(id);

export function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

export const row = (...cells) => element("tr", "", ...cells.map((cell) => element("td", "", cell)));

// Each tone has a sign, so that nothing rests on colour alone.
const SIGNS = { good: "✓", bad: "✕", wait: "!", idle: "○" };

export function signal(target, tone, text) {
  target.dataset.tone = tone;
  say(target, `${SIGNS[tone]}\u00a0${text}`);
  return target;
}

// Unchanged text is left alone: a screen reader would repeat it, and a selection would be lost.
export function say(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

export function rebuild(target, data, build) {
  const key = JSON.stringify(data);
  if (target.builtFrom !== key) target.replaceChildren(...build());
  target.builtFrom = key;
}

export function meter(label, value, share, marks = [], within = true) {
  const fill = element("i", "");
  fill.style.width = `${100 * Math.min(Math.max(share, 0), 1)}%`;
  const ticks = marks.map((mark) => {
    const tick = element("b", "");
    tick.style.left = `${100 * mark}%`;
    return tick;
  });
  const reading = element("span", "", within ? value : `${SIGNS.wait} ${value}`);
  return element(
    "div",
    within ? "meter" : "meter beyond",
    element("span", "", label),
    reading,
    element("div", "", fill, ...ticks),
  );
}

export const countOf = (count, one, many = `${one}s`) => `${count} ${count === 1 ? one : many}`;

export const listOf = (names) => new Intl.ListFormat("en-GB").format(names);

export function describe({ id, date, description }) {
  const when =
    date && `Installed ${new Date(1000 * date).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" })}`;
  return `${[description, when, `Model ${id}`].filter(Boolean).join(". ")}.`;
}
