// Shows the matches as the reader types. index.html?q=NAME goes to a page, or opens its matches.
"use strict";

(() => {
  const MOST_SHOWN = 50;
  const [input, popup, list, tally] = ["query", "popup", "matches", "tally"].map((id) =>
    document.getElementById(id),
  );
  let chosen = 0;

  function choose(index) {
    const options = list.children;
    options[chosen]?.setAttribute("aria-selected", false);
    chosen = (index + options.length) % options.length;
    options[chosen]?.setAttribute("aria-selected", true);
    options[chosen]?.scrollIntoView({ block: "nearest" });
    input.setAttribute("aria-activedescendant", options[chosen]?.id ?? "");
  }

  function open(isOpen) {
    popup.hidden = !isOpen;
    input.setAttribute("aria-expanded", isOpen);
  }

  function option({ name, summary }) {
    const link = document.createElement("a");
    Object.assign(link, { href: `${name}.html`, id: `match-${name}`, role: "option", tabIndex: -1 });
    link.appendChild(document.createElement("code")).textContent = name;
    link.appendChild(document.createElement("span")).textContent = summary;
    return link;
  }

  function update() {
    const query = input.value.trim();
    const matches = search(query);
    list.replaceChildren(...matches.slice(0, MOST_SHOWN).map(option));
    const count = matches.length === 1 ? "1 match" : `${matches.length} matches`;
    tally.textContent =
      matches.length === 0
        ? `Nothing is like “${query}”.`
        : matches.length > MOST_SHOWN
          ? `The best ${MOST_SHOWN} of ${count}`
          : count;
    open(query !== "");
    choose(0);
  }

  input.addEventListener("input", update);
  input.addEventListener("focus", update);
  input.addEventListener("blur", () => open(false));
  // The box keeps the focus, so that the list is still there when the click ends.
  popup.addEventListener("mousedown", (event) => event.preventDefault());
  input.form.addEventListener("submit", (event) => {
    event.preventDefault();
    list.children[chosen]?.click();
  });
  input.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) choose(chosen + step);
    if (event.key === "Escape") input.blur();
    if (step || event.key === "Escape") event.preventDefault();
  });
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === input || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    input.select();
    input.focus();
  });

  const asked = new URLSearchParams(location.search).get("q")?.trim();
  const [best] = search(asked ?? "");
  if (best?.isExact) {
    location.replace(`${best.name}.html`);
  } else if (asked) {
    input.value = asked;
    input.focus();
    update();
  } else if (document.querySelector("main.index") && !location.hash) {
    if (matchMedia("not (pointer: coarse)").matches) input.focus();
  }
})();
