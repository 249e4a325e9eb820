// The tokens sent on each day, as bars.
"use strict";

const holder = document.getElementById("chart");
if (holder) {
  const days = JSON.parse(holder.dataset.days);
  const tokens = JSON.parse(holder.dataset.tokens);
  const colour = (name) => () => getComputedStyle(holder).getPropertyValue(name);
  const compact = new Intl.NumberFormat(document.documentElement.lang, { notation: "compact" });
  const axis = { stroke: colour("--quiet"), font: `11px ${getComputedStyle(holder).fontFamily}`, ticks: { show: false } };
  const size = () => ({ width: holder.clientWidth, height: holder.clientHeight });
  const chart = new uPlot(
    {
      ...size(),
      padding: [8, 10, 0, 0],
      legend: { show: false },
      cursor: { x: false, y: false, points: { show: false }, drag: { x: false } },
      hooks: { setCursor: [({ cursor: { idx } }) => (holder.title = idx == null ? "" : `${days[idx]}: ${tokens[idx]}`)] },
      scales: { x: { time: false, range: [-0.6, days.length - 0.4] }, y: { range: [0, Math.max(10, ...tokens) * 1.1] } },
      axes: [
        {
          ...axis,
          size: 22,
          grid: { show: false },
          splits: () => [...days.keys()].filter((day) => (days.length - 1 - day) % 4 === 0),
          values: (_, splits) => splits.map((day) => days[day]),
        },
        { ...axis, size: 44, grid: { stroke: colour("--line"), width: 1 }, values: (_, splits) => splits.map(compact.format) },
      ],
      series: [{}, { fill: colour("--accent"), width: 0, points: { show: false }, paths: uPlot.paths.bars({ size: [0.7], radius: 0.2 }) }],
    },
    [[...days.keys()], tokens],
    holder,
  );
  new ResizeObserver(() => chart.setSize(size())).observe(holder);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => chart.redraw());
}
