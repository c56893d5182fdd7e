// The live view. Each camera has a card, and further down an insight into what the model sees of it.

import { byId, meter, say, signal } from "./dom.js";
import { draw } from "./picture.js";

const REGIONS = ["whole", "inner", "outer"];
const percent = (value) => `${(100 * value).toFixed(0)}%`;
const views = new Map();

export const chosenCameras = () =>
  [...views].filter(([, view]) => view.part(".use input").checked).map(([name]) => name);

// Pictures are decoded first, so that each is drawn together with its own outlines.
export async function decodePictures(state) {
  await Promise.all(
    state.cameras
      .filter((camera) => camera.pictures)
      .map((camera) => {
        camera.image = Object.assign(new Image(), { src: camera.pictures.frame });
        return camera.image.decode();
      }),
  );
}

export function showCameras({ cameras, limits, commissioning }) {
  for (const [name, view] of views) {
    if (!cameras.some((camera) => camera.name === name)) {
      view.card.remove();
      view.insight.remove();
      views.delete(name);
    }
  }
  byId("no-camera").hidden = cameras.length > 0;
  for (const camera of cameras) {
    const { status } = camera;
    // Beside a camera, a file that someone left playing is not the person to record.
    const view =
      views.get(camera.name) ?? newView(camera.name, status.live || !cameras.some((each) => each.status.live));
    const mode = [status.camera, status.width && `${status.width}×${status.height}`, !status.live && "not a camera"];
    view.mode = mode.filter(Boolean);
    view.part(".use").hidden =
      commissioning.step !== "record" || (cameras.length < 2 && view.part(".use input").checked);
    view.part(".trial").hidden = commissioning.step !== "trying";
    view.limits = limits;
    if (camera.image) showLive(view, camera);
    else veil(view, ...camera.veil);
  }
}

export function veilAll(title, detail) {
  for (const view of views.values()) veil(view, "bad", title, detail);
}

function newView(name, recorded) {
  const [card, insight] = ["camera", "insight"].map((id) => byId(id).content.firstElementChild.cloneNode(true));
  const view = { card, insight, part: (selector) => card.querySelector(selector) ?? insight.querySelector(selector) };
  for (const each of [card, insight]) each.querySelector(".name").textContent = name;
  view.part(".use input").checked = recorded;
  byId("cameras").append(card);
  byId("insights").append(insight);
  views.set(name, view);
  return view;
}

function veil(view, tone, title, detail) {
  view.part("canvas").getContext("2d").reset();
  view.card.classList.add("lost");
  signal(view.part(".veil strong"), tone, title);
  say(view.part(".veil span"), detail);
  showFindings(view, { verdict: ["idle", "No decision", ""], guidance: "", pictures: {}, trace: [] });
}

function showLive(view, camera) {
  view.card.classList.remove("lost");
  draw(view.part("canvas"), camera);
  showFindings(view, camera);
}

// Without a picture there is no finding, so none of the last one's readings stays.
function showFindings({ part, mode, limits }, findings) {
  const { verdict, guidance, prompt, pictures, status, life, quality, light, trace: points } = findings;
  const [tone, title, why] = verdict;
  say(part(".mode"), [...mode, ...(status ? [`${status.fps.toFixed(0)} fps`] : [])].join(" · "));
  part(".meters").replaceChildren(lifeMeter(life), ...meters(quality, limits));
  part(".light").hidden = !light;
  part(".verdict").dataset.tone = tone;
  signal(part(".verdict strong"), tone, title);
  say(part(".why"), why);
  say(part(".guidance"), guidance);
  say(part(".prompt"), prompt ? `Prompt: “${prompt}”` : "");
  for (const region of REGIONS) {
    if (pictures[region]) part(`.${region} img`).src = pictures[region];
    else part(`.${region} img`).removeAttribute("src");
  }
  part(".trace path").setAttribute("d", trace(points));
}

function lifeMeter(life) {
  const made = meter(
    "Signs of life",
    life ? (life.shown ? "✓ shown" : percent(life.progress)) : "–",
    life?.progress ?? 0,
  );
  made.classList.add("life");
  return made;
}

function meters(quality, limits) {
  return [
    ["Focus", "sharpness", 1, percent, limits.min_sharpness],
    ["Exposure", "brightness", 1, percent, limits.min_brightness, limits.max_brightness],
    ["In view", "usable_area", 1, percent, limits.min_usable_area],
    ["Size", "iris_radius", 160, (value) => `${value.toFixed(0)} px`, limits.min_iris_radius],
  ].map(([label, key, full, format, least, most]) => {
    const marks = [least, most].filter(Boolean).map((limit) => limit / full);
    if (!quality) return meter(label, "–", 0, marks);
    return meter(
      label,
      format(quality[key]),
      quality[key] / full,
      marks,
      quality[key] >= least && !(quality[key] > most),
    );
  });
}

// A frame without a score leaves a gap.
function trace(points) {
  return points
    .map(([age, score], index) => {
      if (score === null) return "";
      const place = `${(1000 - 100 * age).toFixed(0)} ${(96 - 92 * score).toFixed(1)}`;
      return index && points[index - 1][1] !== null ? `L${place}` : `M${place}h0`;
    })
    .join("");
}
