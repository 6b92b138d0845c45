// The 40 bytes, field by field.

import { h } from "../ui/dom.js";
import { card } from "../ui/layout.js";
import { count, label, SYNTHESIS } from "../ui/words.js";

export function descriptorCard({ descriptor, fields, method, version }) {
  // The fields band[0], band[1] and so on are one quantity.
  const quantities = [...Map.groupBy(fields, ({ name }) => name.replace(/\[\d+\]$/, ""))];
  const bytes = descriptor.match(/../g).map((digits) => h("span", digits));

  function light(first, end) {
    bytes.forEach((byte, i) => byte.classList.toggle("lit", 8 * i < end && 8 * i + 8 > first));
  }

  const pointing = (first, end) => ({ onpointerenter: () => light(first, end), onfocusin: () => light(first, end) });
  const explained = (field) =>
    h("li", pointing(field.first_bit, field.first_bit + field.bits), h("code", field.value), h("span", field.meaning));
  const spans = quantities.map(([name, parts]) => ({
    name,
    parts,
    first: parts[0].first_bit,
    end: parts.at(-1).first_bit + parts.at(-1).bits,
  }));
  const tint = (i) => `rank-${(i % 5) + 1}`;
  const quantity = ({ name, parts, first, end }, i) =>
    h(
      "section",
      { tabindex: 0, "aria-label": label(name), ...pointing(first, end) },
      h(
        "div.bar",
        h("strong", h("i.swatch", { class: tint(i) }), label(name)),
        h("small", `${count(end - first, "bit")} from bit ${first}`),
      ),
      h("ul", parts.map(explained)),
    );
  return card(
    "The 40 bytes",
    h(
      "p.muted",
      `${SYNTHESIS[method]}, version ${version}. Each field is listed with the number that is stored and what it stands for.`,
    ),
    h(
      "div.descriptor",
      h("code.bytes", bytes),
      h(
        "div.bits",
        spans.map(({ name, first, end }, i) =>
          h("i", { class: tint(i), title: label(name), style: { flexGrow: end - first }, ...pointing(first, end) }),
        ),
      ),
    ),
    h("div.quantities", { onpointerleave: () => light(0, 0), onfocusout: () => light(0, 0) }, spans.map(quantity)),
  );
}
