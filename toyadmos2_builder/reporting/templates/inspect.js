// Draws the maps that page.py describes. Names reach the page only as text nodes, never through plotly, which reads
// tags in its labels.
"use strict";

const element = (id) => document.getElementById(id);
const data = JSON.parse(element("data").textContent);
const panels = [element("normal"), element("anomaly")];
const player = element("player");
const tip = element("tip");
const GLYPHS = {
  circle: "●", "triangle-up": "▲", square: "■", diamond: "◆", "triangle-down": "▼", cross: "✚", x: "✖", star: "★",
};
const MEASURES = ["sep", "dsup", "shift"];
// The least distance between the tooltip and the window's edge, and its distance from the pointer, in pixels.
const EDGE = 4;
const BESIDE = 14;
const maps = data.fits.flatMap((fit) => fit.views.map((view) => ({ fit, view })));
let shown;
let lastPointer;
let clicks = 0;
let stopTimer;

function make(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function figure([value, interval]) {
  return [value || "–", make("small", {}, interval)];
}

function withFeatures(title) {
  return maps.filter(({ fit }) => fit.title === title);
}

function describe(point) {
  const clip = data.clips[shown.fit.clips[point]];
  return [make("b", {}, clip.name), make("small", {}, `${clip.about} · at ${shown.fit.seconds[point].toFixed(2)} s`)];
}

// A player cannot seek in a file from a server that has no ranges, such as Python's. It can in a copy in memory.
async function seekable(path) {
  if (location.protocol === "file:") return path;
  const reply = await fetch(path, { cache: "no-cache" });
  if (!reply.ok) throw new Error(`the server answered ${reply.status}`);
  return URL.createObjectURL(await reply.blob());
}

async function play(point) {
  const click = ++clicks;
  const clip = data.clips[shown.fit.clips[point]];
  const from = Math.max(0, shown.fit.seconds[point] - clip.start - data.lead);
  const say = (text) => { if (click === clicks) element("trouble").textContent = text; };
  const fail = (error) => say(
    `Cannot play ${clip.sound} (${error.message || "no reason given"}). ` +
    'Check that the folder "sounds" is beside this page, and that this device has a sound output.',
  );
  element("now").className = "chosen";
  element("playing").replaceChildren(...describe(point));
  say("");
  // The last sound must not stay in the player under the new name.
  clearTimeout(stopTimer);
  URL.revokeObjectURL(player.src);
  player.removeAttribute("src");
  player.load();
  player.onerror = () => fail(player.error);
  try {
    const source = await seekable(clip.sound);
    if (click !== clicks) return URL.revokeObjectURL(source);
    player.src = source;
    player.currentTime = from;
    await player.play();
    stopTimer = setTimeout(() => player.pause(), 1000 * (data.lead + data.tail));
  } catch (error) {
    if (error.name === "NotAllowedError") say("The browser did not start the sound. Press play.");
    // Pausing, or a newer click, ends the wait for a sound.
    else if (error.name !== "AbortError") fail(error);
  }
}

// Where the tooltip starts along one axis: after the pointer if it fits there, and otherwise before the pointer.
function beside(pointer, size, room) {
  return Math.max(EDGE, pointer + BESIDE + size <= room - EDGE ? pointer + BESIDE : pointer - BESIDE - size);
}

function showTip(point, { clientX, clientY }) {
  const { clientWidth, clientHeight } = document.documentElement;
  tip.replaceChildren(...describe(point));
  tip.hidden = false;
  tip.style.left = `${beside(clientX, tip.offsetWidth, clientWidth)}px`;
  tip.style.top = `${beside(clientY, tip.offsetHeight, clientHeight)}px`;
}

function hideTip() {
  tip.hidden = true;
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
  panel.on("plotly_click", (event) => play(event.points[0].customdata));
  panel.on("plotly_unhover", hideTip);
  // A finger never leaves a point, so its tooltip would stay.
  panel.on("plotly_hover", (event) => { if (lastPointer !== "touch") showTip(event.points[0].customdata, event.event); });
  // Both panels keep one zoom. `update` sends no event of this kind, so they do not answer each other for ever.
  panel.on("plotly_relayout", () => {
    const { xaxis, yaxis } = panel.layout;
    const other = panels.find((one) => one !== panel);
    Plotly.update(other, {}, { "xaxis.range": [...xaxis.range], "yaxis.range": [...yaxis.range] });
  });
}

function listMaps(listed) {
  element("view").replaceChildren(...listed.map(({ view }) => make("option", {}, view.title)));
  element("measures").replaceChildren(...listed.map((map) => {
    const open = () => { choose(map); element("view").scrollIntoView({ block: "center" }); };
    const cells = map.view.measures.map((measure) => make("td", { className: "number" }, ...figure(measure)));
    return make("tr", { className: map.view.scope }, make("td", {}, make("button", { onclick: open }, map.view.title)), ...cells);
  }));
}

// The address alone says which map is shown. Menus, numbers and panels all follow from it.
function show() {
  const named = new URLSearchParams(location.hash.slice(1)).get("map");
  const map = maps.find(({ view }) => view.name === named) ?? maps[0];
  const { fit, view } = map;
  const listed = withFeatures(fit.title);
  if (fit.title !== shown?.fit.title) listMaps(listed);
  shown = map;
  hideTip();
  element("features").value = fit.title;
  element("view").selectedIndex = listed.indexOf(map);
  element("picture").href = view.picture;
  element("count").textContent = `The fit has ${fit.x.length.toLocaleString("en")} points.`;
  MEASURES.forEach((name, at) => element(name).replaceChildren(...figure(view.measures[at])));
  [...element("measures").rows].forEach((row, at) => { row.ariaCurrent = listed[at] === map ? "true" : null; });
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
    Plotly.newPlot(panel, traces, layout, { displayModeBar: false, responsive: true, showTips: false, doubleClick: "reset" });
    listen(panel);
  }
}

function choose({ view }) {
  history.replaceState(null, "", `#${new URLSearchParams({ map: view.name })}`);
  show();
}

const titles = new Set(data.fits.map((fit) => fit.title));
element("features").append(...[...titles].map((title) => make("option", { value: title }, title)));
element("features").onchange = () => {
  const listed = withFeatures(element("features").value);
  choose(listed.find(({ view }) => view.title === shown.view.title) ?? listed[0]);
};
element("view").onchange = () => choose(withFeatures(shown.fit.title)[element("view").selectedIndex]);
// plotly would take a swipe for a zoom. Kept from it, a swipe scrolls the page, and a tap arrives as a click.
for (const panel of panels) panel.addEventListener("touchstart", (event) => event.stopPropagation(), { capture: true, passive: true });
for (const type of ["pointermove", "pointerdown"]) addEventListener(type, (event) => { lastPointer = event.pointerType; }, true);
player.onpause = () => clearTimeout(stopTimer);
addEventListener("scroll", hideTip);
addEventListener("hashchange", show);
show();
