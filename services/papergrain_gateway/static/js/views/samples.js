// Simulated paper, for trying the app without scans of one's own.

import { ends, openBatch, resultOf, start } from "../api/jobs.js";
import { may } from "../api/session.js";
import { go } from "../navigation.js";
import { attended, button } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { empty } from "../ui/states.js";

export const SAMPLE_LIBRARY = "Simulated papers";
export const SAMPLE_UM_PER_PIXEL = 6.5;

const PAPERS = {
  "fibre-fine": "Matte, fine fibres",
  "fibre-coarse": "Matte, coarse fibres",
  "stipple-medium": "Stippled",
  "ribbed-medium": "Ribbed",
  "gloss-satin": "Glossy, satin",
  "gloss-pearl": "Glossy, pearl",
};
const CAPTURES = 4;
const CAPTURE_SIZE = { width: 1280, height: 960 }; // 8 by 6 mm, which is quick to make

/** A simulated image, as the `image` and `name` of a further job. */
export async function simulated(subject, seed, name = "simulated page.png", size = {}) {
  const { files } = await resultOf(await start({ kind: "simulate", subject, seed, name, ...size }));
  return { image: files.image.id, name };
}

/** Another spot of a paper that is in the sample library. */
export const sampleCapture = () => simulated("stipple-medium", 100, "simulated print.png", CAPTURE_SIZE);

async function addSamples() {
  const batch = await openBatch(SAMPLE_LIBRARY);
  await attended(
    "Making the sample library",
    () => go(["batches", batch.id]),
    async (show) => {
      const total = Object.keys(PAPERS).length * CAPTURES;
      for (const subject of Object.keys(PAPERS)) {
        for (let seed = 0; seed < CAPTURES; seed++) {
          await start({
            kind: "simulate",
            subject,
            seed,
            name: `${subject}/${seed + 1}.png`,
            batch: batch.id,
            ...CAPTURE_SIZE,
          });
        }
      }
      let [steps, enrolled] = [0, 0];
      for await (const { kind, name, parameters, result } of ends(batch)) {
        if (result && kind === "simulate") {
          await start({
            kind: "enroll",
            image: result.files.image.id,
            library: SAMPLE_LIBRARY,
            paper: parameters.subject,
            metadata: { surface: PAPERS[parameters.subject], origin: "Simulated" },
            um_per_pixel: SAMPLE_UM_PER_PIXEL,
            name,
            batch: batch.id,
          });
        } else if (result) enrolled++;
        show(
          ++steps / (2 * total),
          kind === "simulate" ? `Simulated ${name}` : `Enrolled ${enrolled} of ${total} captures`,
        );
      }
      go(enrolled === total ? ["libraries", SAMPLE_LIBRARY] : ["batches", batch.id]);
    },
  );
}

export function noLibraries() {
  const about = "A library holds raking-light captures of papers that you know, and a print is identified against it.";
  if (!may("submit"))
    return empty("There is no library yet", `${about} Ask someone whose key may submit to enrol one.`);
  return empty(
    "There is no library yet",
    `${about} Enrol your own, or try things out on six simulated papers.`,
    button("Add the sample data", addSamples, { class: "primary" }),
    h("a.button", { href: "#/enrol" }, "Enrol a folder"),
  );
}
