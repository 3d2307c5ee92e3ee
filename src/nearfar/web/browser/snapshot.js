// The page as HTML, with what a reader sees in it: open shadow trees in place, and no <noscript>.
// The copy is made in a document without a window, so that making it runs and loads nothing.
(maxChars) => {
  const copy = document.implementation.createHTMLDocument("");
  const root = copy.importNode(document.documentElement, false);
  const pending = [[document.documentElement, root]];
  while (pending.length) {
    const [source, target] = pending.pop();
    const slotted = source.assignedNodes?.() ?? [];
    for (const child of slotted.length ? slotted : (source.shadowRoot ?? source).childNodes) {
      if (child.localName !== "noscript") {
        pending.push([child, target.appendChild(copy.importNode(child, false))]);
      }
    }
  }
  // A script may have moved the page, and its relative links with it.
  const base = copy.createElement("base");
  base.setAttribute("href", document.baseURI);
  root.querySelector("head")?.prepend(base);
  return `<!DOCTYPE html>${root.outerHTML}`.slice(0, maxChars).toWellFormed();
}
