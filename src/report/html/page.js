// Fills the page's places for charts from the pictures that it carries, as picture.h describes them.
"use strict";

const byId = (id) => document.getElementById(id);
const { start, overview, gpus } = JSON.parse(byId("pictures").textContent);

function showMoment(plot) {
  const time = plot.cursor.left >= 0 ? plot.posToVal(plot.cursor.left, "x") : null;
  const fine = timeAxis.range.max - timeAxis.range.min < 100;
  const parts = time == null ? [] : [timeText(fine ? Number(time.toFixed(2)) : Math.round(time))];
  // Read as UTC and written as UTC, the job's own wall clock owes nothing to the reader's zone.
  const clock = new Date(Date.parse(`${start.slice(0, 23)}Z`) + time * 1000);
  if (time != null && start && !Number.isNaN(clock.getTime()))
    parts.push(clock.toISOString().slice(0, 19).replace("T", " "));
  byId("moment").textContent = parts.join(" · ");
}

const timeAxis = new TimeAxis({
  duration: overview.duration_s,
  margins: marginsFor(overview.heat_maps),
  onZoom: (zoomed) => (byId("reset").disabled = !zoomed),
  onCursor: showMoment,
});

// A place that shows one of `items`, with tabs where there are several. Returns what redraws it.
function addView(id, items, nameOf, draw) {
  if (items.length === 0) return () => {};
  const container = element("div");
  const tabs = items.map((item, at) =>
    element("button", { onclick: () => show(at) }, nameOf(item)),
  );
  let chosen = 0;
  function show(at = chosen) {
    chosen = at;
    for (const [index, tab] of tabs.entries()) tab.ariaPressed = index === at;
    // The page must not shrink, and so scroll, while the place is empty.
    container.style.minHeight = `${container.offsetHeight}px`;
    timeAxis.removePlotsIn(container);
    draw(container, items[at]);
    container.style.minHeight = "";
  }
  if (tabs.length > 1) byId(id).append(element("div", { className: "tabs" }, ...tabs));
  byId(id).append(container);
  return show;
}

function addCharts(container, picture) {
  for (const [at, chart] of picture.charts.entries())
    addChart(container, timeAxis, picture, chart, {
      height: at === 0 ? 170 : 110,
      labelled: at === 0 && picture.heat_maps.length === 0,
    });
  container.append(element("p", { className: "note" }, picture.note));
}

const views = [
  addView(
    "heat-maps",
    overview.heat_maps,
    (map) => map.title,
    (container, map) => addHeatMap(container, timeAxis, overview, map),
  ),
  addView("overview", overview.charts.length ? [overview] : [], () => "", addCharts),
  addView(
    "gpus",
    gpus,
    (picture) => picture.label,
    (container, picture) => {
      container.append(element("p", { className: "strong" }, picture.title));
      addCharts(container, picture);
    },
  ),
];

function setTheme(dark) {
  document.documentElement.dataset.theme = dark ? "dark" : "light";
  byId("theme").textContent = dark ? "Light" : "Dark";
  byId("theme").onclick = () => setTheme(!dark);
  for (const redraw of views) redraw();
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
prefersDark.onchange = () => setTheme(prefersDark.matches);
setTheme(prefersDark.matches);
byId("theme").hidden = false;
byId("reset").onclick = () => timeAxis.zoom();
byId("charts").hidden = timeAxis.plots.size === 0;
new ResizeObserver(([{ contentRect }]) =>
  requestAnimationFrame(() => timeAxis.resize(contentRect.width)),
).observe(byId("zoom"));
