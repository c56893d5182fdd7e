// The demo's bar, which chooses what stands before the simulated camera.

import { act, button } from "./controls.js";
import { byId } from "./dom.js";

const SCENES = {
  bona_fide: "A new person",
  print: "A print",
  textured_lens: "A textured lens",
  artificial_eye: "An artificial eye",
  faithful_picture: "A faithful picture",
  video: "A video of an eye",
  nobody: "Nobody",
};

export function showSimulator(simulator) {
  byId("simulator").hidden = !simulator;
  for (const scene of simulator?.scenes ?? []) {
    const id = `show-${scene}`;
    if (!byId(id))
      byId("simulator").append(
        Object.assign(
          button(SCENES[scene], "plain", () => act("show", { scene })),
          { id },
        ),
      );
    byId(id).ariaPressed = `${scene === simulator.scene}`;
  }
}

// The next volunteer or fake steps up by itself.
export async function stepUp(species) {
  await act("show", { scene: species in SCENES ? species : species ? "print" : "bona_fide" });
  await new Promise((resolve) => setTimeout(resolve, 300)); // for the last one to step away
}
