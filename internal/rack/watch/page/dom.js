// Text from a machine is only ever inserted as textContent, never as HTML.

export const $ = (id) => document.getElementById(id);

export function element(tag, ...children) {
  const node = document.createElement(tag);
  node.append(...children);
  return node;
}

// Writing the same text again would drop the reader's selection.
export function setText(node, text = "") {
  if (node.textContent !== String(text)) node.textContent = text;
}

export function setTextOrHide(node, text) {
  setText(node, text);
  node.hidden = !text;
}

// inUse reports whether a node has the focus or holds selected text.
export function inUse(node) {
  const selection = getSelection();
  return node.contains(document.activeElement) || (!selection.isCollapsed && selection.containsNode(node, true));
}

// arrange gives parent these children. Moving a node drops its focus and
// selection, so the fixed nodes stay where they are and the others move around them.
export function arrange(parent, children, fixed) {
  const wanted = new Set(children);
  for (const node of [...parent.children]) if (!wanted.has(node)) node.remove();
  const unmoved = [...parent.children].filter((node) => fixed.has(node));
  let next = null;
  for (let node of children.toReversed()) {
    if (fixed.has(node)) node = unmoved.pop();
    else if (node.parentNode !== parent || node.nextSibling !== next) parent.insertBefore(node, next);
    next = node;
  }
}
