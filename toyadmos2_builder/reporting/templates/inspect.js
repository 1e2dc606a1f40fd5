// Draws the maps that page.py describes. Names reach the page only as text nodes, never through plotly, which reads
// tags in its labels.
"use strict";

const element = (id) => document.getElementById(id);
const data = JSON.parse(element("data").textContent);
const panels = [element("normal"), element("anomaly")];
const player = element("player");
const GLYPHS = {
  circle: "●", "triangle-up": "▲", square: "■", diamond: "◆", "triangle-down": "▼", cross: "✚", x: "✖", star: "★",
};
const MEASURES = ["sep", "dsup", "shift"];
let shown;
let stopTimer;

function make(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function figure(view, name) {
  return view[name] === null ? "–" : view[name].toFixed(2) + (name === "shift" ? "×" : "");
}

function maps() {
  const fits = data.fits.filter((fit) => fit.title === element("features").value);
  return fits.flatMap((fit) => fit.views.map((view) => ({ fit, view })));
}

function describe(point) {
  const clip = data.clips[shown.fit.clips[point]];
  return [make("b", {}, clip.name), make("small", {}, `${clip.about} · at ${shown.fit.seconds[point].toFixed(2)} s`)];
}

function play(point) {
  const clip = data.clips[shown.fit.clips[point]];
  const from = Math.max(0, shown.fit.seconds[point] - clip.start - data.lead);
  element("playing").replaceChildren(...describe(point));
  clearTimeout(stopTimer);
  player.src = clip.sound;
  player.currentTime = from;
  player.play().then(
    () => { stopTimer = setTimeout(() => player.pause(), 1000 * (data.lead + data.tail)); },
    (error) => {
      // A newer click ends the wait for an older one.
      if (error.name !== "AbortError") element("playing").append(`Cannot play ${clip.sound}: keep that folder beside this page.`);
    },
  );
}

function trace(fit, layer) {
  const marker = layer.shadow ? { size: 15, opacity: 0.3 } : { size: 5.5, symbol: layer.symbol };
  return {
    type: "scatter", mode: "markers", hoverinfo: "none", customdata: layer.points,
    x: layer.points.map((point) => fit.x[point]),
    y: layer.points.map((point) => fit.y[point]),
    marker: { ...marker, color: layer.colour },
  };
}

function axis(values) {
  const low = values.reduce((a, b) => Math.min(a, b));
  const high = values.reduce((a, b) => Math.max(a, b));
  const margin = 0.04 * (high - low) + 0.01;
  return { visible: false, range: [low - margin, high + margin] };
}

function listen(panel) {
  const tip = element("tip");
  panel.on("plotly_click", (event) => play(event.points[0].customdata));
  panel.on("plotly_unhover", () => { tip.hidden = true; });
  panel.on("plotly_hover", (event) => {
    tip.replaceChildren(...describe(event.points[0].customdata));
    tip.hidden = false;
    tip.style.left = `${Math.max(4, Math.min(event.event.clientX + 12, innerWidth - tip.offsetWidth - 20))}px`;
    tip.style.top = `${event.event.clientY + 16}px`;
  });
  // Both panels keep one zoom. `update` sends no event of this kind, so they do not answer each other for ever.
  panel.on("plotly_relayout", () => {
    const { xaxis, yaxis } = panel.layout;
    const other = panels.find((one) => one !== panel);
    Plotly.update(other, {}, { "xaxis.range": [...xaxis.range], "yaxis.range": [...yaxis.range] });
  });
}

async function show(index) {
  shown = maps()[index];
  const { fit, view } = shown;
  element("view").selectedIndex = index;
  element("picture").href = view.picture;
  element("count").textContent = `The fit has ${fit.x.length.toLocaleString("en")} points.`;
  for (const name of MEASURES) element(name).textContent = figure(view, name);
  [...element("measures").rows].forEach((row, at) => { row.ariaCurrent = at === index ? "true" : null; });
  const keys = new Map(view.layers.map((layer) => [layer.name, layer]));
  element("legend").replaceChildren(...[...keys.values()].map((layer) => {
    const glyph = make("i", {}, layer.shadow ? "⬤" : GLYPHS[layer.symbol]);
    glyph.style.color = layer.colour;
    return make("li", {}, glyph, layer.name);
  }));
  for (const panel of panels) {
    const traces = view.layers.filter((layer) => layer.shadow || layer.kind === panel.id).map((layer) => trace(fit, layer));
    const layout = {
      xaxis: axis(fit.x), yaxis: axis(fit.y), margin: { l: 0, r: 0, t: 0, b: 0 }, showlegend: false, hovermode: "closest",
    };
    await Plotly.newPlot(panel, traces, layout, { displayModeBar: false, responsive: true, showTips: false, doubleClick: "reset" });
    listen(panel);
  }
}

function chooseFeatures() {
  const all = maps();
  const kept = Math.max(0, all.findIndex(({ view }) => view.title === shown?.view.title));
  element("view").replaceChildren(...all.map(({ view }) => make("option", {}, view.title)));
  element("measures").replaceChildren(...all.map(({ view }, index) => {
    const open = () => { show(index); element("view").scrollIntoView({ block: "start" }); };
    const cells = MEASURES.map((name) => make("td", { className: "number" }, figure(view, name)));
    return make("tr", { className: view.scope }, make("td", {}, make("button", { onclick: open }, view.title)), ...cells);
  }));
  show(kept);
}

const titles = new Set(data.fits.map((fit) => fit.title));
element("features").append(...[...titles].map((title) => make("option", { value: title }, title)));
element("features").onchange = chooseFeatures;
element("view").onchange = () => show(element("view").selectedIndex);
chooseFeatures();
