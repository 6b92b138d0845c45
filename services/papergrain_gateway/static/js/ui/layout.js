// The pieces that views are laid out with.

import { h } from "./dom.js";
import { label, whole } from "./words.js";

/** A view's heading, which also names the tab. `back` is a link's text and address. */
export function heading(title, { back, lead, actions = [] } = {}) {
  return h(
    "header.heading",
    h("div", back && h("a.back", { href: back[1] }, back[0]), h("h1", title), lead && h("p.lead", lead)),
    h("div.actions", actions),
  );
}

export const card = (title, ...content) => h("section.card", title && h("h2", title), content);

export const chip = (state, text = label(state)) => h(`span.chip.${state}`, text);

/** Pairs of a term and its value. Those without a value are left out. */
export function facts(pairs) {
  const given = pairs.filter(([, value]) => (value ?? "") !== "");
  return (
    given.length > 0 &&
    h(
      "dl.facts",
      given.map(([term, value]) => [h("dt", term), h("dd", value)]),
    )
  );
}

export const catalogue = (metadata) =>
  facts(Object.entries(metadata).map(([name, value]) => [name, value?.toString()]));

/** Large figures, each as its name, its value and perhaps what it means. */
export const figures = (...all) =>
  h(
    "dl.figures",
    all.map(([name, value, hint]) => h("div", h("dt", name), h("dd", value, hint && h("small", hint)))),
  );

/** A heading that starts with # marks a column of numbers. */
export function table(headings, rows) {
  const align = headings.map((text) => ({ class: text.startsWith("#") && "number" }));
  return h(
    "table",
    h(
      "thead",
      h(
        "tr",
        headings.map((text, i) => h(text ? "th" : "td", align[i], text.replace("#", ""))),
      ),
    ),
    h(
      "tbody",
      rows.map((cells) =>
        h(
          "tr",
          cells.map((cell, i) => h("td", align[i], cell)),
        ),
      ),
    ),
  );
}

/** Links to the neighbours of a page that starts at `cursor`. */
export function pager({ items, next, total }, cursor, size, linkTo) {
  if (!cursor && !next) return null;
  return h(
    "nav.pager",
    { "aria-label": "Pages" },
    h("a.button", { href: cursor > 0 && linkTo(Math.max(0, cursor - size)) }, "Previous"),
    h("span", `${whole(cursor + 1)} to ${whole(cursor + items.length)} of ${whole(total)}`),
    h("a.button", { href: next && linkTo(next) }, "Next"),
  );
}
