// Charts and colour maps in SVG. Text is only ever added as text nodes.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function format(value, digits = 4) {
  if (value === null || !Number.isFinite(value)) return "–";
  const rounded = Number(value.toPrecision(digits));
  const plain = rounded === 0 || (Math.abs(rounded) >= 1e-3 && Math.abs(rounded) < 1e6);
  return (plain ? String(rounded) : rounded.toExponential().replace("+", "")).replaceAll("-", "−");
}

// The range of the finite values, without the share `trim` at each end. It is never a single point.
function extent(values, trim = 0) {
  const sorted = Float64Array.from(values).filter(Number.isFinite).sort();
  if (!sorted.length) return [0, 1];
  const skip = Math.floor(trim * sorted.length);
  const [low, high] = [sorted[skip], sorted[sorted.length - 1 - skip]];
  const margin = high > low ? 0 : Math.abs(low) / 10 || 1;
  return [low - margin, high + margin];
}

const padded = ([low, high]) => [low - (high - low) / 16, high + (high - low) / 16];

function ticks([low, high], count, smallest = 0) {
  const rough = Math.max((high - low) / count, smallest);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough * 0.99);
  const first = Math.ceil(low / step - 1e-9);
  return Array.from({ length: Math.floor(high / step + 1e-9) - first + 1 }, (_, i) => (first + i) * step);
}

class Chart {
  // With `log`, the y range and values are powers of ten. With `whole`, x counts.
  constructor({ title = "", x, y, xLabel, yLabel = "", width = 480, height = 290, right = 16, log = false, whole = false }) {
    Object.assign(this, { left: 72, right: width - right, top: 30, bottom: height - 42, legendEnd: width - right });
    this.x = (value) => this.left + ((value - x[0]) / (x[1] - x[0])) * (this.right - this.left);
    this.y = (value) => this.bottom - ((value - y[0]) / (y[1] - y[0])) * (this.bottom - this.top);
    this.node = svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": title || yLabel });
    for (const tick of ticks(x, width / 90, whole ? 1 : 0))
      this.text(format(tick, 9), this.x(tick), this.bottom + 17, "middle");
    for (const tick of ticks(y, height / 50, log ? 1 : 0)) {
      this.node.append(svg("path", { class: "rule", d: `M${this.left} ${this.y(tick)}H${this.right}` }));
      this.text(log ? format(10 ** tick, 3) : format(tick, 9), this.left - 7, this.y(tick) + 4, "end");
    }
    this.text(title, this.left, 19, "start").classList.add("title");
    this.text(xLabel, (this.left + this.right) / 2, height - 7, "middle");
    this.text(yLabel, -(this.top + this.bottom) / 2, 13, "middle").setAttribute("transform", "rotate(-90)");
    // A nested svg clips what is drawn in it.
    const box = { x: this.left, y: this.top, width: this.right - this.left, height: this.bottom - this.top };
    this.area = this.node.appendChild(svg("svg", { ...box, viewBox: Object.values(box).join(" ") }));
  }

  text(content, x, y, anchor) {
    return this.node.appendChild(svg("text", { x, y, "text-anchor": anchor }, content));
  }

  points(xs, ys) {
    return xs.flatMap((x, i) => (Number.isFinite(ys[i]) ? [`${this.x(x).toFixed(1)} ${this.y(ys[i]).toFixed(1)}`] : []));
  }

  line(xs, ys, colour, dashes = "none") {
    const style = `fill:none;stroke:${colour};stroke-width:2.2;stroke-linejoin:round;stroke-dasharray:${dashes}`;
    // A value that is not finite breaks the line.
    for (let from = 0, to = 0; from < xs.length; from = ++to) {
      while (to < xs.length && Number.isFinite(ys[to])) to++;
      const points = this.points(xs.slice(from, to), ys.slice(from, to)).join(" ");
      if (points) this.area.append(svg("polyline", { points, style }));
    }
  }

  dots(xs, ys, colour) {
    const d = this.points(xs, ys).map((point) => `M${point}h0`).join("");
    this.area.append(svg("path", { d, style: `stroke:${colour};stroke-width:5;stroke-linecap:round;opacity:.6` }));
  }

  band(xs, lower, upper, colour) {
    const points = [...this.points(xs, lower), ...this.points(xs, upper).reverse()].join(" ");
    this.area.append(svg("polygon", { points, style: `fill:${colour};opacity:.2` }));
  }

  // From x0 to x1, over this share of the chart's height.
  bar(x0, x1, share, style) {
    const height = share * (this.bottom - this.top);
    const width = Math.max(0, this.x(x1) - this.x(x0));
    this.area.append(svg("rect", { x: this.x(x0), y: this.bottom - height, width, height, style }));
  }

  // Entries are added from the right.
  legend(name, colour) {
    this.legendEnd -= 7 * name.length;
    this.text(name, this.legendEnd, 19, "start");
    this.node.append(svg("circle", { cx: this.legendEnd - 9, cy: 15, r: 4.5, style: `fill:${colour}` }));
    this.legendEnd -= 30;
  }
}

const sequential = [[26, 20, 74], [49, 82, 148], [36, 146, 150], [120, 200, 110], [250, 235, 110]];
const diverging = [[33, 90, 170], [140, 180, 220], [250, 250, 250], [240, 165, 130], [180, 35, 40]];
const gapColour = [205, 208, 214];

function colourAt(palette, share) {
  if (Number.isNaN(share)) return gapColour;
  const position = Math.min(Math.max(share, 0), 0.9999) * (palette.length - 1);
  const [from, to] = palette.slice(Math.floor(position));
  return from.map((channel, i) => channel + (to[i] - channel) * (position % 1));
}

// `shareAt(column, row)` gives a position in the palette, with row 0 at the bottom. Infinity stays blank.
function picture(columns, rows, palette, shareAt, box) {
  const canvas = html("canvas", { width: columns, height: rows });
  const pixels = new ImageData(columns, rows);
  for (let row = 0; row < rows; row++)
    for (let column = 0; column < columns; column++) {
      const share = shareAt(column, row);
      const pixel = share === Infinity ? [255, 255, 255, 255] : [...colourAt(palette, share), 255];
      pixels.data.set(pixel, 4 * ((rows - 1 - row) * columns + column));
    }
  canvas.getContext("2d").putImageData(pixels, 0, 0);
  return svg("image", { ...box, href: canvas.toDataURL(), preserveAspectRatio: "none" });
}

// A chart with a scale of colours beside it, and the box of its plotting area.
function colourChart([low, high], palette, axes) {
  const chart = new Chart({ ...axes, right: 92 });
  const box = { x: chart.left, y: chart.top, width: chart.right - chart.left, height: chart.bottom - chart.top };
  chart.node.append(picture(1, 64, palette, (_, j) => j / 63, { ...box, x: chart.right + 10, width: 10 }));
  for (const tick of ticks([low, high], 5))
    chart.text(format(tick, 9), chart.right + 25, chart.bottom - ((tick - low) / (high - low)) * box.height + 4, "start");
  return { chart, box, share: (value) => (value - low) / (high - low) };
}

function colourMap({ columns, rows, valueAt, range, palette, ...axes }) {
  const { chart, box, share } = colourChart(range, palette, axes);
  chart.area.append(picture(columns, rows, palette, (i, j) => share(valueAt(i, j)), box));
  return chart;
}

function colourDots({ xs, ys, values, range, palette, ...axes }) {
  const { chart, share } = colourChart(range, palette, axes);
  chart.area.append(...values.map((value, i) => svg("circle", {
    cx: chart.x(xs[i]).toFixed(1), cy: chart.y(ys[i]).toFixed(1), r: 4,
    fill: `rgb(${colourAt(palette, share(value)).map(Math.round)})`,
  })));
  return chart;
}
