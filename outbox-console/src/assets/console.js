// Every page works without this. It redraws those that ask for it, and gives the search box a key.
"use strict";

const main = document.querySelector("main");
const isTyping = () => document.activeElement?.matches("input, select");
const focusable = () => [...main.querySelectorAll("a, button, [tabindex]")];
let isEdited = false;

async function redraw() {
  const response = await fetch(location.href, { signal: AbortSignal.timeout(20000) });
  if (!response.ok) throw new Error(response.statusText);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const fresh = page.querySelector("main");
  // What the reader has selected or typed must not vanish.
  if (isEdited || !getSelection().isCollapsed || (isTyping() && main.contains(document.activeElement))) return;
  const focused = main.contains(document.activeElement) && document.activeElement;
  const scrolled = main.querySelector(".graph")?.scrollLeft;
  main.replaceChildren(...fresh.childNodes);
  main.dataset.refresh = fresh.dataset.refresh ?? "";
  document.title = page.title;
  const [pages, freshPages] = [document, page].map((each) => each.querySelector("header nav"));
  if (!pages.contains(document.activeElement)) pages.replaceChildren(...freshPages.childNodes);
  main.querySelector(".graph")?.scrollTo(scrolled, 0);
  const isSame = (each) => each.tagName === focused.tagName && each.getAttribute("href") === focused.getAttribute("href") && each.className === focused.className;
  if (focused && focused !== main) focusable().find(isSame)?.focus({ preventScroll: true });
}

async function keepFresh() {
  while (main.dataset.refresh) {
    await new Promise((resolve) => setTimeout(resolve, main.dataset.refresh * 1000));
    // A page that nobody sees costs the databases nothing.
    if (document.hidden) continue;
    document.getElementById("stale").hidden = await redraw().then(() => true, () => false);
  }
}

main.addEventListener("input", () => (isEdited = true));
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || isTyping() || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  document.querySelector("input[type=search]")?.focus();
});
keepFresh();
