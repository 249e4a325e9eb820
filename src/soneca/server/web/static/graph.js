// Draws the list of nodes as a graph: a column for each distance from the centre, so no label covers another.
"use strict";

const ROW = { entity: 52, item: 78 };
const WIDTH = { entity: 210, item: 290 };
const GAP = 100;
const NARROW = matchMedia("(max-width: 46rem)");
const LONGEST = { entity: 26, item: 105 };

function nodeOf(link) {
  const { node: id, ring, status } = link.dataset;
  const shape = status === "entity" ? "entity" : "item";
  // A long path has nowhere to wrap, and its end says the most.
  const room = LONGEST[shape];
  const text = (link.dataset.label ?? link.textContent).replace(/\s+/g, " ").replace(/\S{36,}/g, (word) => `…${word.slice(-32)}`);
  const label = text.length <= room ? text : `${text.slice(0, room - 1)}…`;
  return { data: { id, ring: +ring, status, shape, label, width: WIDTH[shape], height: ROW[shape] - 16, link } };
}

// Each node goes near those that it is linked to in the column before, which spares most crossings.
function place(nodes, edges) {
  const heights = new Map();
  const wish = ({ data: { id } }) => {
    const others = edges.flatMap(({ source, target }) => (source === id ? [target] : target === id ? [source] : []));
    const known = others.filter((other) => heights.has(other));
    return known.reduce((sum, other) => sum + heights.get(other), 0) / (known.length || 1);
  };
  let left = 0;
  for (const ring of [0, 1, 2]) {
    const column = nodes.filter(({ data }) => data.ring === ring).sort((one, other) => wish(one) - wish(other));
    const width = Math.max(0, ...column.map(({ data }) => data.width));
    let top = -column.reduce((sum, { data }) => sum + ROW[data.shape], 0) / 2;
    for (const node of column) {
      node.position = { x: left + width / 2, y: top + ROW[node.data.shape] / 2 };
      heights.set(node.data.id, node.position.y);
      top += ROW[node.data.shape];
    }
    left += width + GAP;
  }
}

// A phone has room for one column, under the centre. The list holds the rest.
function stack(nodes) {
  let top = 0;
  for (const node of nodes) {
    const { ring, shape, width } = node.data;
    node.position = { x: 36 * ring + width / 2, y: top + ROW[shape] / 2 };
    top += ROW[shape];
  }
}

function styles(holder) {
  const page = getComputedStyle(holder);
  const colour = (name) => page.getPropertyValue(`--${name}`).trim();
  const tone = (node) => (node.data("shape") === "entity" ? "accent" : node.data("status"));
  const font = { "font-family": "Inter, Segoe UI, Helvetica Neue, sans-serif", "font-size": 13 };
  const line = (name) => ({ "line-color": colour(name), "target-arrow-color": colour(name) });
  return Object.entries({
    node: {
      ...font,
      shape: "round-rectangle",
      width: "data(width)",
      height: "data(height)",
      label: "data(label)",
      color: colour("ink"),
      "text-valign": "center",
      "text-wrap": "wrap",
      "text-max-width": (node) => `${node.data("width") - 16}px`,
      "line-height": 1.25,
      "background-color": (node) => colour(`${tone(node)}-soft`),
      "border-color": (node) => colour(tone(node)),
      "border-width": (node) => (node.data("ring") ? 1 : 3),
      "border-opacity": (node) => (node.data("ring") ? 0.45 : 1),
    },
    "node[shape = 'entity']": { "font-weight": 600, color: colour("accent"), "corner-radius": 18 },
    "node[status = 'deprecated']": { color: colour("quiet"), "border-style": "dashed" },
    edge: {
      ...font,
      ...line("edge"),
      width: 1.2,
      "curve-style": "straight",
      "source-endpoint": (edge) => (edge.source().data("ring") <= edge.target().data("ring") ? "50% 0" : "-50% 0"),
      "target-endpoint": (edge) => (edge.target().data("ring") <= edge.source().data("ring") ? "50% 0" : "-50% 0"),
      label: "data(label)",
      "font-size": 11,
      color: colour("quiet"),
      "text-background-color": colour("card"),
      "text-background-opacity": 1,
      "text-background-padding": 2,
    },
    "edge.beside": {
      "curve-style": "unbundled-bezier",
      "edge-distances": "endpoints",
      "control-point-distances": (edge) => (edge.source().position("y") < edge.target().position("y") ? -80 : 80),
    },
    "edge.stacked": {
      "curve-style": "unbundled-bezier",
      "edge-distances": "endpoints",
      "source-endpoint": "-50% 0",
      "target-endpoint": "-50% 0",
      "control-point-distances": (edge) => (edge.source().data("ring") ? -40 : 40),
      label: "",
    },
    "edge[edge = 'MENTIONS']": { "line-style": "dotted" },
    "edge[edge = 'SUPERSEDES']": { ...line("accent"), width: 2, "target-arrow-shape": "triangle" },
    "edge[edge = 'CONTRADICTS']": { ...line("disputed"), width: 2, "line-style": "dashed", color: colour("disputed") },
    ".faded": { opacity: 0.2 },
  }).map(([selector, style]) => ({ selector, style }));
}

function draw(holder) {
  const stacked = NARROW.matches;
  const nodes = [...document.querySelectorAll("[data-node]")].map(nodeOf).filter(({ data }) => !stacked || data.ring < 2);
  const ids = nodes.map(({ data }) => data.id);
  const edges = JSON.parse(holder.dataset.edges).filter(
    ({ source, target }) => !stacked || ([source, target].includes(ids[0]) && ids.includes(source) && ids.includes(target)),
  );
  (stacked ? stack : place)(nodes, edges);
  const graph = cytoscape({
    container: holder,
    elements: { nodes, edges: edges.map((data) => ({ data })) },
    layout: { name: "preset" },
    style: styles(holder),
    maxZoom: 1.1,
    userZoomingEnabled: false,
    userPanningEnabled: false,
    boxSelectionEnabled: false,
    autoungrabify: true,
  });
  graph.edges((edge) => edge.source().data("ring") === edge.target().data("ring")).addClass("beside");
  graph.edges().toggleClass("stacked", stacked);
  graph.on("tap", "node", ({ target }) => target.data("link").click());
  graph.on("mouseover mouseout", "node", ({ target, type }) => {
    const over = type === "mouseover";
    graph.elements().not(target.closedNeighborhood()).toggleClass("faded", over);
    holder.title = over ? target.data("link").textContent : "";
    holder.style.cursor = over ? "pointer" : "";
  });
  new ResizeObserver(() => {
    const { w, h } = graph.elements().boundingBox();
    holder.style.height = `${h * Math.min(graph.maxZoom(), holder.clientWidth / w) + 24}px`;
    graph.resize().fit(12);
  }).observe(document.documentElement);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => graph.style(styles(holder)));
}

document.querySelectorAll("#graph").forEach(draw);
