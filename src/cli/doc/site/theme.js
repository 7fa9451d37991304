// Follows the system's light or dark until the reader picks one. It runs before the page is drawn.
"use strict";

document.documentElement.style.colorScheme = localStorage.getItem("runnel-theme") ?? "";

addEventListener("DOMContentLoaded", () => {
  document.getElementById("theme").addEventListener("click", () => {
    const style = document.documentElement.style;
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    style.colorScheme = (style.colorScheme || system) === "dark" ? "light" : "dark";
    localStorage.setItem("runnel-theme", style.colorScheme);
  });
});
