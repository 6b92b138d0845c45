// Making elements. Strings only ever become text nodes, so no file name or catalogue entry can turn into markup.

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

/** `h("a.button", {href, onclick}, "Text")`. Attributes are optional, and children that are false are left out. */
export const h = (selector, ...rest) => build("http://www.w3.org/1999/xhtml", selector, rest);

export const svg = (selector, ...rest) => build("http://www.w3.org/2000/svg", selector, rest);

function build(namespace, selector, rest) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElementNS(namespace, tag);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style")
      Object.assign(element.style, value); // the security policy forbids the attribute
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  if (classes.length) element.classList.add(...classes);
  return fill(element, rest);
}

export function fill(element, ...children) {
  element.replaceChildren(...present(children));
  return element;
}

/** Like `fill`, but what is unchanged stays in place, so a live list keeps the focus and a half-made click. */
export function update(element, ...children) {
  const [old, fresh] = [[...element.childNodes], [...fill(new DocumentFragment(), children).childNodes]];
  fresh.forEach((node, i) => {
    if (!old[i]) element.append(node);
    else if (old[i].cloneNode().isEqualNode(node.cloneNode())) update(old[i], [...node.childNodes]);
    else old[i].replaceWith(node);
  });
  old.slice(fresh.length).forEach((node) => node.remove());
}
