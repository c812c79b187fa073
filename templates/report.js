"use strict";

const PANEL = 190; // The narrowest that one of several panels may be.
const AXIS = 52; // About what a panel's axis and spacing take.
const charts = [...document.querySelectorAll(".chart.live")].map((box) => ({
  box,
  text: box.querySelector("script").textContent,
}));
let gate; // Where the slider stands, once it has been read.

function fitted(spec, width) {
  if (spec.facet && spec.spec) {
    const columns = spec.columns === 1 ? 1 : Math.max(2, Math.floor(width / PANEL));
    const ownAxes = spec.resolve?.scale?.y === "independent";
    const room = ownAxes ? width / columns - AXIS : (width - AXIS) / columns - 20;
    return { ...spec, columns, spec: { ...spec.spec, width: Math.floor(room) } };
  }
  if (spec.layer || spec.mark) {
    return { ...spec, width, autosize: { type: "fit-x", contains: "padding" } };
  }
  return spec;
}

function mark(chart) {
  if (chart.gated && gate !== undefined) chart.view.signal("gate", gate).runAsync();
}

async function draw(chart) {
  // A closed fold gives its chart no width, and it must be drawn all the same to be printed.
  const main = chart.box.closest("main");
  const width = main.clientWidth - 2 * parseFloat(getComputedStyle(main).paddingLeft);
  if (width === chart.width) return;
  chart.width = width;
  chart.view?.finalize();
  const spec = JSON.parse(chart.text);
  if (chart.box.matches(".plain")) spec.background = "transparent";
  // The interpreter (ast) lets Vega work under a policy that forbids evaluating text as code.
  const options = { ast: true, actions: false, renderer: "svg", mode: "vega-lite" };
  chart.view = (await vegaEmbed(chart.box, fitted(spec, width), options)).view;
  chart.gated = spec.params?.some((each) => each.name === "gate");
  mark(chart);
}

async function drawAll() {
  for (const chart of charts) {
    await draw(chart).catch((error) => {
      chart.box.textContent = "This chart could not be drawn.";
      console.error(error);
    });
    // Let the findings paint and scroll between charts.
    await new Promise((resume) => setTimeout(resume));
  }
  document.documentElement.dataset.drawn = "true";
}

for (const panel of document.querySelectorAll(".gate")) {
  const { fields, stops } = JSON.parse(panel.dataset.stops);
  const slider = panel.querySelector("input");
  const show = () => {
    const stop = Object.fromEntries(fields.map((name, i) => [name, stops[slider.value][i]]));
    for (const slot of panel.querySelectorAll("[data-text]")) {
      slot.textContent = stop[slot.dataset.text];
    }
    for (const slot of panel.querySelectorAll("[data-count]")) {
      slot.textContent = stop[slot.dataset.count].toLocaleString("en-US");
    }
    for (const bar of panel.querySelectorAll("[data-bar]")) {
      bar.style.width = `${(100 * stop[bar.dataset.bar]) / bar.dataset.total}%`;
    }
    slider.setAttribute("aria-valuetext", stop.gate);
    gate = stop.threshold;
    charts.forEach(mark);
  };
  slider.parentElement.hidden = stops.length < 2;
  slider.addEventListener("input", show);
  show();
}

let drawing = drawAll();
// Not every browser lets a style sheet print what is folded.
let closed = [];
addEventListener("beforeprint", () => {
  closed = [...document.querySelectorAll("details.more:not([open])")];
  for (const fold of closed) fold.open = true;
});
addEventListener("afterprint", () => closed.forEach((fold) => (fold.open = false)));
let resting;
addEventListener("resize", () => {
  clearTimeout(resting);
  resting = setTimeout(() => (drawing = drawing.then(drawAll)), 150);
});
