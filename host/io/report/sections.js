// Fills the page's sections from the content that report.cpp wrote.

const element = (id) => document.getElementById(id);
const content = JSON.parse(element("content").textContent);
const summary = content.summary;
const { x: xAxis, y: yAxis, z: zAxis } = summary.grid;
const span = (axis) => [axis.first, axis.last];
const positions = (axis, count) =>
  Array.from({ length: count }, (_, i) => axis.first + ((axis.last - axis.first) * i) / (count - 1));
const decode = ({ codes, low, step }) => codes.map((code) => (code < 0 ? NaN : low + code * step));
const between = (pair) => (pair ? `${format(pair[0])} to ${format(pair[1])}` : "–");
const words = (name) => name.replaceAll("_", " ");

function showVerdict() {
  const verdicts = {
    sound: ["The model explains the data", "good"],
    model_mismatch: ["The model does not fit the data", "bad"],
    undetermined: ["The data do not determine a law", "bad"],
    unchecked: summary.converged
      ? ["The fit met its stopping rule, but was not checked further", "doubt"]
      : ["The fit stopped before it converged", "bad"],
  };
  const [headline, tone] = verdicts[summary.verdict];
  const name = summary.problem.split("/").slice(-2).join("/");
  document.title = `${name} · pdeid report`;
  element("problem").textContent = name;
  element("verdict").style.setProperty("--tone", `var(--${tone})`);
  element("headline").textContent = headline;
  element("explanation").textContent = summary.explanation;
  const further = summary.warnings.filter((warning) => warning !== summary.explanation);
  element("warnings").append(...further.map((warning) => html("li", {}, warning)));
}

function definition(term, value, note) {
  return html("div", {}, html("dt", {}, term), html("dd", {}, value), note ? html("dd", { class: "note" }, note) : "");
}

function showFigures() {
  const interval = summary.diffusion_interval;
  element("figures").append(
    definition("Diffusion D", summary.diffusion === null ? "by experiment" : format(summary.diffusion),
      interval && `95%: ${between(interval)}`),
    definition("Noise", format(summary.noise, 3),
      summary.outlier_share > 0 ? `${format(100 * summary.outlier_share, 2)}% outliers` : "standard deviation"),
    definition("Iterations", String(summary.iterations), `${summary.settings.method}, ${words(summary.stop_reason)}`),
    definition("Solve time", `${format(summary.solve_seconds, 3)} s`, summary.device_name),
  );
}

function showLaw() {
  const { u, f, lower, upper } = content.law;
  const x = extent(u);
  const [from, to] = summary.constrained_range;
  const constrained = (_, i) => u[i] >= from && u[i] <= to;
  const y = padded(extent([...f, ...lower.filter(constrained), ...upper.filter(constrained)]));
  const chart = new Chart({ x, y, xLabel: "u", yLabel: "f(u)", width: 980, height: 400 });
  const notes = ["The bars show how many samples lie at each value of u."];
  if (to > from) {
    for (const ends of [[x[0], from], [to, x[1]]]) chart.bar(...ends, 1, "fill:var(--doubt);opacity:.08");
    notes.push(`The data constrain the law from u = ${between([from, to])}; the rest is shaded.`);
  }
  const width = (x[1] - x[0]) / content.histogram.length;
  const tallest = Math.max(1, ...content.histogram);
  content.histogram.forEach((count, i) =>
    chart.bar(x[0] + (i + 0.06) * width, x[0] + (i + 0.94) * width, (0.3 * count) / tallest, "fill:#c9d0da"));
  chart.legend("samples", "#c9d0da");
  if (lower.length) {
    chart.band(u, lower, upper, "var(--fit)");
    chart.legend("95% band", "#c5d7f1");
  }
  chart.line(u, f, "var(--fit)");
  chart.legend("f(u)", "var(--fit)");
  element("law").append(chart.node);
  element("law-note").textContent = notes.join(" ");
}

function planeMap(title, values, [columns, rows], offset, range, palette) {
  return colourMap({
    title, columns, rows, range, palette, x: span(xAxis), y: span(yAxis), xLabel: "x", yLabel: "y", height: 380,
    valueAt: (i, j) => values[offset + i * rows + j],
  }).node;
}

// Times may be uneven, so each row of pixels shows the nearest one.
function historyMap(title, values, columns, times, now, range, palette) {
  const rows = 240;
  const y = extent(times);
  const frames = positions({ first: y[0], last: y[1] }, rows).map((t) =>
    times.reduce((best, time, n) => (Math.abs(time - t) < Math.abs(times[best] - t) ? n : best), 0));
  const chart = colourMap({
    title, columns, rows, range, palette, x: span(xAxis), y, xLabel: "x", yLabel: "t",
    valueAt: (i, j) => values[frames[j] * columns + i],
  });
  chart.line(span(xAxis), [now, now], "var(--ink)", "2 5");
  return chart.node;
}

function profile(arrays, columns, frame) {
  const x = positions(xAxis, columns);
  const row = (values) => values.slice(frame * columns, (frame + 1) * columns);
  const y = padded(extent([...extent(arrays.fit), ...extent(arrays.data, 0.01)]));
  const chart = new Chart({ x: span(xAxis), y, xLabel: "x", yLabel: "u", width: 980, height: 300 });
  chart.dots(x, row(arrays.data), "var(--data)");
  chart.line(x, row(arrays.fit), "var(--fit)");
  if (arrays.forward) {
    chart.line(x, row(arrays.forward), "var(--forward)", "6 6");
    chart.legend("forward", "var(--forward)");
  }
  chart.legend("fit", "var(--fit)");
  chart.legend("data", "var(--data)");
  return chart.node;
}

function describeExperiment(experiment) {
  const middle = zAxis && positions(zAxis, zAxis.size)[Math.floor(zAxis.size / 2)];
  element("state-note").textContent = [
    "A good fit leaves a residual without pattern. Grey marks a missing sample.",
    experiment.replicates > 1 && `The data are the mean of ${experiment.replicates} replicates.`,
    zAxis && `This is the plane z = ${format(middle)}.`,
    experiment.thinned && "Not every sample is drawn.",
    summary.experiments.length > content.experiments.length &&
      `Only the first ${content.experiments.length} experiments are drawn.`,
  ].filter(Boolean).join(" ");
  element("forward-note").textContent = experiment.forward
    ? "The forward simulation solves the learnt equation from the first state alone. " +
      `It differs from the fit by ${format(experiment.forward_gap, 2)} (root mean square).`
    : `The forward simulation is left out: ${experiment.no_forward}.`;
}

function showExperiment(experiment) {
  const titles = { data: "Data", fit: "Fit", residual: "Data − fit", forward: "Forward simulation" };
  const names = Object.keys(titles).filter((name) => experiment[name]);
  const arrays = Object.fromEntries(names.map((name) => [name, decode(experiment[name])]));
  const [, columns, rows] = experiment.fit.shape;
  const largest = Math.max(...extent(arrays.residual, 0.005).map(Math.abs));
  const range = extent(arrays.fit);
  const slider = element("time");
  slider.max = experiment.times.length - 1;
  slider.value = Math.ceil(slider.max / 2);
  slider.oninput = () => {
    const frame = Number(slider.value);
    const now = experiment.times[frame];
    element("time-label").textContent = `t = ${format(now, 6)}`;
    if (!yAxis) element("profile").replaceChildren(profile(arrays, columns, frame));
    element("maps").replaceChildren(...names.map((name) => {
      const colours = name === "residual" ? [[-largest, largest], diverging] : [range, sequential];
      return yAxis
        ? planeMap(titles[name], arrays[name], [columns, rows], frame * columns * rows, ...colours)
        : historyMap(titles[name], arrays[name], columns, experiment.times, now, ...colours);
    }));
  };
  slider.oninput();
  describeExperiment(experiment);
}

function showStates() {
  const menu = element("experiment");
  menu.append(...content.experiments.map((_, m) => html("option", {}, `Experiment ${m}`)));
  menu.hidden = content.experiments.length === 1;
  menu.onchange = () => showExperiment(content.experiments[menu.selectedIndex]);
  menu.onchange();
}

function showFields() {
  const titles = { potential: "Potential c", source: "Source φ", initial: "Initial state" };
  element("fields-section").hidden = !content.fields.length;
  element("fields").append(...content.fields.map((field) => {
    const title = titles[field.name] + (field.experiment === null ? "" : `, experiment ${field.experiment}`);
    const values = decode(field.values);
    if (yAxis) return planeMap(title, values, field.values.shape, 0, extent(values), sequential);
    const chart = new Chart({ title, x: span(xAxis), y: padded(extent(values)), xLabel: "x" });
    chart.line(positions(xAxis, values.length), values, "var(--fit)");
    return chart.node;
  }));
}

function showConvergence() {
  const steps = summary.history.map((step) => step.iteration);
  element("convergence-section").hidden = steps.length < 2;
  for (const [key, title] of [["misfit", "Misfit to the data"], ["residual", "Residual of the equation, scaled"]]) {
    const values = summary.history.map((step) => step[key]);
    const [least, most] = extent(values.filter((value) => value > 0));
    const log = least > 0 && most > 100 * least;
    const heights = log ? values.map(Math.log10) : values;
    const chart = new Chart({ title, x: extent(steps), y: padded(extent(heights)), xLabel: "iteration", log });
    chart.line(steps, heights, "var(--fit)");
    element("convergence").append(chart.node);
  }
}

function settingRows(value, name) {
  if (value === null) return [];
  if (Array.isArray(value))
    return [definition(name, value.map((layer) => `${layer.width} ${words(layer.activation)}`).join(", "))];
  if (typeof value !== "object") return [definition(name, typeof value === "number" ? format(value) : String(value))];
  return Object.entries(value).flatMap(([key, inner]) => settingRows(inner, name ? `${name}.${key}` : key));
}

function showSettings() {
  const row = (tag, cells) => html("tr", {}, ...cells.map((cell) => html(tag, {}, String(cell))));
  element("experiments").append(
    row("th", ["Experiment", "Noise", "Misfit", "D", "95% interval", "Time steps"]),
    ...summary.experiments.map((own, m) => {
      const scope = own.diffusion === null ? summary : own;
      return row("td", [m, format(own.noise, 3), format(own.misfit, 3), format(scope.diffusion),
        between(scope.diffusion_interval), own.time_steps]);
    }),
  );
  const { landweber, ...common } = summary.settings;
  element("settings").append(...settingRows(common.method === "landweber" ? { ...common, landweber } : common, ""));
}

for (const show of [showVerdict, showFigures, showLaw, showStates, showFields, showConvergence, showSettings]) show();
