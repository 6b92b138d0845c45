import { chart } from "../ui/chart.js";

/** Each of `curves` is `{areas, style, name}`. */
export function areaCurves(scales, curves) {
  const series = curves.map(({ areas, ...rest }) => ({
    ...rest,
    points: areas.map((area, i) => [scales[i], area]).sort((a, b) => a[0] - b[0]),
  }));
  const x = { title: "Scale, in pixels", ticks: scales.toSorted((a, b) => a - b), log: true };
  return chart("Relative area against scale", series, x, { title: "Relative area", from: 1 });
}
