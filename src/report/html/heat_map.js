// A heat map: a row for each GPU or node, against time.
"use strict";

const LABEL_HEIGHT = 14;
const WIDEST_LABEL = 190;

const rowHeight = (map) => Math.max(Math.min(Math.floor(1100 / map.rows.length), map.rows.length > 16 ? 15 : 20), 1);
const labelsFit = (map) => rowHeight(map) >= LABEL_HEIGHT;

// Where rows are too thin for a label each, their nodes are named, and the rows that stand out.
const leftLabel = (map, row) => (labelsFit(map) ? row.label : row.node || row.label);

function rightLabel(map, row) {
  if (labelsFit(map)) return `mean ${row.figure}`;
  return row.outlier ? `${row.label}: ${row.figure}` : "";
}

function marginsFor(maps) {
  const ctx = Object.assign(element("canvas").getContext("2d"), { font: BOLD_FONT });
  const widest = (labelOf, least) => maps
    .flatMap((map) => map.rows.map((row) => ctx.measureText(labelOf(map, row)).width))
    .reduce((most, width) => Math.max(most, Math.min(width, WIDEST_LABEL) + 14), least);
  return { left: Math.ceil(widest(leftLabel, 52)), right: Math.ceil(widest(rightLabel, 30)) };
}

function shadesOf(map) {
  const ctx = element("canvas", { width: 256, height: 1 }).getContext("2d");
  ctx.fillStyle = ctx.createLinearGradient(0, 0, 256, 0);
  map.ramp.forEach((colour, at) => ctx.fillStyle.addColorStop(at / (map.ramp.length - 1), colour));
  ctx.fillRect(0, 0, 256, 1);
  return new Uint32Array(ctx.getImageData(0, 0, 256, 1).data.buffer);
}

// Missing cells are striped, which no value's colour can be taken for.
function drawCells(plot, map, cells, cellAt) {
  const [left, top, width, height] = ["left", "top", "width", "height"].map((key) => Math.round(plot.bbox[key]));
  if (width < 1) return;
  const image = plot.ctx.createImageData(width, height);
  const pixels = new Uint32Array(image.data.buffer);
  const shades = shadesOf(map);
  const [stripe] = new Uint32Array(Uint8Array.of(...channelsOf(ink("axis")), 255).buffer);
  const columns = Array.from({ length: width }, (_, x) => cellAt(plot.posToVal(left + x + 0.5, "x", true)));
  for (let y = 0; y < height; y++) {
    const row = cells[Math.floor((y * cells.length) / height)];
    for (let x = 0; x < width; x++) {
      const value = row[columns[x]];
      if (value != null) pixels[y * width + x] = shades[Math.min(Math.round((255 * value) / map.top), 255)];
      else if ((x + y) % 7 === 0) pixels[y * width + x] = stripe;
    }
  }
  plot.ctx.putImageData(image, left, top);
}

function drawRowLabels(plot, map) {
  const step = rowHeight(map);
  paint(plot, (ctx, width) => {
    const write = (text, x, y, textAlign, strong) => {
      Object.assign(ctx, { textAlign, font: strong ? BOLD_FONT : FONT, fillStyle: ink(strong ? "ink" : "muted") });
      ctx.fillText(text, x, y, WIDEST_LABEL);
    };
    const free = { left: 0, right: 0 };
    map.rows.forEach((row, at) => {
      const y = at * step;
      const middle = y + step / 2;
      const label = leftLabel(map, row);
      if (y >= free.left && (labelsFit(map) || at === 0 || label !== leftLabel(map, map.rows[at - 1]))) {
        free.left = y + LABEL_HEIGHT;
        write(label, -7, labelsFit(map) ? middle : y + 6, "right", labelsFit(map) && row.outlier);
        if (at > 0 && step > 2) strokeLine(ctx, ink("paper"), [], 0, y + 0.5, width, y + 0.5);
        if (!labelsFit(map)) strokeLine(ctx, ink("axis"), [], -5, y + 0.5, 0, y + 0.5);
      }
      if (!rightLabel(map, row)) return;
      const labelY = Math.max(middle, free.right);
      free.right = labelY + LABEL_HEIGHT;
      write(rightLabel(map, row), width + 11, labelY, "left", row.outlier);
      if (!labelsFit(map)) strokeLine(ctx, ink("ink"), [], width, middle, width + 9, labelY);
    });
  });
}

function heatKey(map) {
  const scale = element("span", { className: "key" });
  scale.style.background = `linear-gradient(to right, ${map.ramp})`;
  return element("span", { className: "faint" }, "0", scale, numberText(map.top),
    element("span", { className: "key missing" }), "no data");
}

function addHeatMap(container, timeAxis, picture, map) {
  const cells = map.rows.map((row) => unpack(row.cells, map.step));
  const count = cells[0].length;
  const cellAt = (time) => Math.min(Math.floor((time / picture.duration_s) * count), count - 1);
  const caption = element("figcaption", {}, heading(map), heatKey(map));
  const figure = container.appendChild(element("figure", { className: "heat-map" }, caption));
  const tip = element("div", { className: "tip", hidden: true });
  const plot = timeAxis.addPlot(figure, {
    height: rowHeight(map) * cells.length, top: 1, labelled: true, marks: picture.marks,
    data: [[0, picture.duration_s], [null, null]], series: [{}], yAxis: { splits: () => [] },
    draw(self) {
      drawCells(self, map, cells, cellAt);
      drawRowLabels(self, map);
    },
    onCursor({ cursor, over, posToVal }) {
      const at = Math.min(Math.floor(cursor.top / rowHeight(map)), cells.length - 1);
      tip.hidden = at < 0 || cursor.left < 0 || !over.matches(":hover");
      if (tip.hidden) return;
      const value = cells[at][cellAt(posToVal(cursor.left, "x"))];
      tip.textContent = `${map.rows[at].label}: ${value == null ? "no data" : withUnit(numberText(value), map.unit)}`;
      tip.style.left = `${Math.min(cursor.left + 14, over.clientWidth - tip.offsetWidth)}px`;
      tip.style.top = `${cursor.top + 14}px`;
    },
  });
  plot.over.append(tip);
}
