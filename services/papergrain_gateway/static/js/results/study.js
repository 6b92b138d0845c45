// A split scan beside what can be made of it: the green channel colorized, and paper from the 40 bytes alone.

import { get } from "../api/http.js";
import { derive } from "../api/jobs.js";
import { may } from "../api/session.js";
import { go } from "../navigation.js";
import { chart } from "../ui/chart.js";
import { field, select } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { facts } from "../ui/layout.js";
import { later, note, readOnly } from "../ui/states.js";
import { figure, when } from "../ui/words.js";
import { linkedZoom } from "../ui/zoom.js";
import { descriptorCard } from "./descriptor.js";
import { resultFile } from "./plain.js";

const CHANNELS = ["red", "green", "blue"];

/** A function that does its work once, unless that fails. */
function once(work) {
  let answer;
  return () =>
    (answer ??= work().catch((error) => {
      answer = null;
      throw error;
    }));
}

export function studyResult(job, query) {
  const { descriptor, files } = job.result;
  return {
    actions: [resultFile(job, "green", files.green, "Green channel"), resultFile(job, "descriptor", files.descriptor)],
    content: [may("submit") ? comparison(job, descriptor, query.model) : readOnly("colorize and synthesize this paper"), descriptorCard(job.result)],
  };
}

function comparison(job, descriptor, model) {
  const { image, page } = job.parameters;
  const step = (parameters) => derive({ ...parameters, name: job.name }, job.id);
  const colorized = once(() => step({ kind: "colorize", image: job.result.files.green.id, descriptor, model }));
  const synthesized = once(() => step({ kind: "synthesize", descriptor }));
  const assessed = (made) => once(async () => step({ kind: "assess", originals: [await original()], results: [(await made()).files.image.id] }));
  // `assess` reads every page of a file, so one page is first made a file of its own.
  const original = once(async () => (page ? (await step({ kind: "preview", image, page, longest: 4096, format: "png" })).files.image.id : image));
  const reports = [assessed(colorized), assessed(synthesized)];

  const zoom = linkedZoom({ format: "png" });
  const column = (title, about, pane, ...below) =>
    h("figure.surface", h("figcaption", h("strong", title), h("small", about)), pane, below);
  const made = (title, about, role, result, report, errors) =>
    column(
      title,
      about,
      zoom.pane(title, async () => ({ image: (await result()).files.image.id, name: job.name }), `Making the ${role} paper…`),
      later(async () => {
        const [own, measured] = [await result(), await report()];
        return [
          histogram(title, measured.result_histograms, measured.original_histograms),
          facts(errors(measured)),
          own.fallback && note("info", "The model saw no paper of this hue, and used its network for all hues."),
          h("div.actions", resultFile(job, role, own.files.image, title)),
        ];
      }, "Measuring…"),
    );
  const surfaces = h(
    "div.surfaces.three",
    column(
      "Original",
      `${job.result.width} × ${job.result.height} pixels`,
      zoom.pane("Original", () => ({ image, page, name: job.name })),
      later(async () => [
        histogram("Original", (await reports[0]()).original_histograms),
        h("small", "The original’s histogram is shaded in all three. A colour error below about 2.3 is not noticed. Synthesized paper is bare, so any ink in the original counts in its errors."),
      ], "Measuring…"),
    ),
    made("Colorized", "From the green channel and 40 bytes", "colorized", colorized, reports[0], (report) => [
      ["Colour error", report.colour_error === null ? null : `${figure(report.colour_error)} ΔE`],
      ["PSNR of red, blue", report.psnr.red === null ? null : `${figure(report.psnr.red)}, ${figure(report.psnr.blue)} dB`],
    ]),
    made("Synthesized", "From the 40 bytes alone", "synthesized", synthesized, reports[1], (report) => [
      ["Palette error", report.palette_error === null ? null : `${figure(report.palette_error)} ΔE`],
      ["Spectrum error", report.spectrum_error === null ? null : `${figure(report.spectrum_error)} dB`],
    ]),
  );
  return h("section.card", h("div.bar", h("h2", "Side by side"), h("div.filters", later(() => modelChoice(job, model), ""), zoom.toolbar)), surfaces);
}

async function modelChoice(job, chosen) {
  const { items } = await get(["models"], { limit: 1000 });
  const suited = items.filter(({ method, version }) => method === job.result.method && version === job.result.version);
  const options = [["", "The shipped model"], ...suited.map(({ id, name, created_at }) => [id, `${name}, ${when(created_at)}`])];
  const onchange = ({ target }) => go(["jobs", job.id], { model: target.value });
  return suited.length > 0 && field("Model", select("model", options, chosen, { onchange }));
}

function histogram(title, own, original = own) {
  const series = (shares, style) =>
    CHANNELS.map((channel) => ({ style: `${channel} ${style}`, points: [[0, 0], ...shares[channel].map((share, level) => [level, 100 * share]), [255, 0]] }));
  const x = { title: "Level", ticks: [0, 64, 128, 192, 255] };
  return chart(`${title}: histogram of red, green and blue`, [...series(own, "thin"), ...series(original, "shaded")], x, { title: "% of pixels", from: 0 }, [380, 190]);
}
