// Colours the code, gives it a button that copies it, and turns an op's calls into tabs.
"use strict";

(() => {
  const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

  // Splitting by it gives plain text and then these three, over and over.
  const TOKENS = /(\/\*.*\*\/|\/\/.*|#(?!include).*)|("(?:[^"\\]|\\.)*")|(\b\d[\d.]*(?:e-?\d+)?[fF]?\b)/;
  const KINDS = [null, "comment", "string", "number"];

  for (const code of document.querySelectorAll("pre > code:not(.language-result)")) {
    const text = code.textContent;
    const pieces = text.split(TOKENS).map((piece, i) => {
      const className = KINDS[i % KINDS.length];
      return piece && className ? element("span", { className, textContent: piece }) : (piece ?? "");
    });
    code.replaceChildren(...pieces);
    const button = element("button", { type: "button", className: "copy", textContent: "Copy" });
    button.addEventListener("click", async () => {
      await navigator.clipboard.writeText(text);
      button.textContent = "Copied";
      setTimeout(() => (button.textContent = "Copy"), 1500);
    });
    if (navigator.clipboard) code.after(button);
  }

  const headings = [...document.querySelectorAll(".usage h3")];
  if (headings.length === 0) return;
  const bar = element("div", { role: "tablist", ariaLabel: "Language" });
  headings[0].before(bar);
  const tabs = headings.map((heading, i) => {
    const { textContent } = heading;
    const tab = bar.appendChild(element("button", { role: "tab", id: `tab-${i}`, textContent }));
    const panel = element("div", { role: "tabpanel", id: `panel-${i}` });
    tab.setAttribute("aria-controls", panel.id);
    panel.setAttribute("aria-labelledby", tab.id);
    panel.append(heading.nextElementSibling);
    heading.replaceWith(panel);
    return tab;
  });

  function show(chosen) {
    for (const tab of tabs) {
      tab.ariaSelected = tab === chosen;
      tab.tabIndex = tab === chosen ? 0 : -1;
      document.getElementById(tab.getAttribute("aria-controls")).hidden = tab !== chosen;
    }
  }

  // The reader's language stays chosen on other pages.
  function pick(tab) {
    show(tab);
    tab.focus();
    localStorage.setItem("runnel-language", tab.textContent);
  }

  tabs.forEach((tab, i) => {
    tab.addEventListener("click", () => pick(tab));
    tab.addEventListener("keydown", (event) => {
      const step = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
      if (step) pick(tabs.at((i + step) % tabs.length));
    });
  });
  show(tabs.find((tab) => tab.textContent === localStorage.getItem("runnel-language")) ?? tabs[0]);
})();
