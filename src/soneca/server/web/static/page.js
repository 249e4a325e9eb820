// Keys, and two courtesies. Every view works without this file.
"use strict";

const questions = [...document.querySelectorAll(".question")];
(document.querySelector(".question[data-start]") ?? questions[0])?.focus();

document.addEventListener("keydown", (event) => {
  const typing = event.target.matches("input, textarea, select");
  if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
  const current = event.target.closest(".question");
  const step = { j: 1, k: -1 }[event.key];
  if (step) return questions[questions.indexOf(current) + step]?.focus();
  // A key that is held down must not settle one question after another.
  if (event.repeat) return;
  const target = [...document.querySelectorAll("[data-key]")].find(
    (each) => each.dataset.key === event.key && [null, current].includes(each.closest(".question")),
  );
  if (!target) return;
  event.preventDefault();
  if (target.matches("input")) target.select();
  else target.click();
});

// A sleep or an erasure takes a while, and a second click must not send the form again.
document.addEventListener("submit", (event) => {
  if (event.target.method !== "post") return;
  if (document.body.ariaBusy === "true") event.preventDefault();
  document.body.ariaBusy = "true";
});
addEventListener("pageshow", () => (document.body.ariaBusy = null));

// The resident process ends when idle, which it is not while someone has the page open.
const icon = document.querySelector("link[rel=icon]").href;
setInterval(() => fetch(icon).catch(() => {}), 4 * 60 * 1000);
