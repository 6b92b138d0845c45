"use strict";

const element = (id) => document.getElementById(id);
const book = JSON.parse(element("book").textContent);
const [stage, sheet, list] = [document.querySelector("main"), element("page"), element("pages")];
const pressed = (id) => element(id).getAttribute("aria-pressed") === "true";
// A length in the page's own pixels, at whatever size it is shown.
const scaled = (...lengths) => lengths.map((length) => `calc(${length} * var(--pixel))`).join(" ");
let current = 0;

function layers(page, panel) {
  const place = { left: scaled(panel.x), top: scaled(panel.y), width: scaled(panel.width), height: scaled(panel.height) };
  const content = Object.assign(new Image(), { src: panel.image, alt: "", draggable: false });
  Object.assign(content.style, place);
  content.onerror = () => {
    if (content.isConnected) element("problem").textContent = "This page did not load, or the browser lacks AVIF.";
  };
  if (!page.tile) return [content];
  const grain = Object.assign(document.createElement("div"), { className: "grain", hidden: true });
  const covered = (length) => Math.ceil(length / book.cell) * book.cell;
  Object.assign(grain.style, place, {
    backgroundImage: `url(${page.tile}), url(${panel.image})`,
    backgroundSize: `${scaled(book.tile, book.tile)}, 100% 100%`,
    filter: `brightness(${book.brightness})`,
    maskSize: scaled(covered(page.width), covered(page.height)),
    maskPosition: scaled(-panel.x, -panel.y),
  });
  // Until all its parts are there, the layer would wash the page out.
  const tile = Object.assign(new Image(), { src: page.tile });
  const mask = Object.assign(document.createElement("link"), { rel: "stylesheet", href: page.mask });
  const loaded = (part) => new Promise((resolve) => part.addEventListener("load", resolve));
  Promise.all([content, tile, mask].map(loaded)).then(() => (grain.hidden = false));
  return [content, mask, grain];
}

function resize() {
  const { width, height } = book.pages[current];
  const [across, down] = [stage.offsetWidth, stage.offsetHeight];
  const scale = pressed("zoom") ? 1 : Math.min(1, (across - 16) / width, (down - 16) / height);
  // Whole pixels, since half a pixel's shift would blur the page at full size.
  const margin = (room, length) => `${Math.max(0, Math.floor((room - scale * length) / 2))}px`;
  sheet.style.cssText = `--pixel: ${scale}px; width: ${scaled(width)}; height: ${scaled(height)}`;
  sheet.style.margin = `${margin(down, height)} 0 0 ${margin(across, width)}`;
}

const within = (index) => Math.max(0, Math.min(book.pages.length - 1, index));

function show() {
  current = within((parseInt(location.hash.slice(1), 10) || 1) - 1);
  const page = book.pages[current];
  sheet.replaceChildren(...page.panels.flatMap((panel) => layers(page, panel)));
  sheet.setAttribute("aria-label", page.name);
  list.selectedIndex = current;
  element("problem").textContent = "";
  element("previous").disabled = current === 0;
  element("next").disabled = current === book.pages.length - 1;
  resize();
  stage.scrollTo(0, 0);
}

function turn(index) {
  if (within(index) === current) return;
  history.pushState(null, "", `#${within(index) + 1}`);
  show();
}

function toggle(id, className) {
  element(id).setAttribute("aria-pressed", !pressed(id));
  sheet.classList.toggle(className);
}

// Zoom about a point, given as shares of the page's width and height.
function zoom(x = 0.5, y = 0.25) {
  toggle("zoom", "zoomed");
  resize();
  stage.scrollTo(x * sheet.offsetWidth - stage.clientWidth / 2, y * sheet.offsetHeight - stage.clientHeight / 2);
  stage.focus();
}

const keys = {
  ArrowLeft: () => turn(current - 1),
  ArrowRight: () => turn(current + 1),
  Home: () => turn(0),
  End: () => turn(Infinity),
  z: () => zoom(),
  g: () => toggle("grain", "plain"),
};

addEventListener("keydown", (event) => {
  const action = keys[event.key] ?? keys[event.key.toLowerCase()];
  const panning = event.key.startsWith("Arrow") && stage.scrollWidth > stage.clientWidth;
  if (!action || panning || event.target === list || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  action();
});
addEventListener("hashchange", show);
addEventListener("resize", resize);
element("previous").onclick = keys.ArrowLeft;
element("next").onclick = keys.ArrowRight;
element("zoom").onclick = keys.z;
element("grain").onclick = keys.g;
list.onchange = () => turn(list.selectedIndex);
sheet.onclick = (event) => {
  const box = sheet.getBoundingClientRect();
  zoom((event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height);
};

book.pages.forEach((page, index) => list.add(new Option(`${index + 1} of ${book.pages.length}: ${page.name}`)));
show();
