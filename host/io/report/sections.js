// Fills the page's sections from the content that report.cpp wrote.

const element = (id) => document.getElementById(id);
const content = JSON.parse(element("content").textContent);
const summary = content.summary;
const gridAxes = content.experiments[0].state.axes;
const span = (axis) => extent([axis.first, axis.last]);
const positions = (axis, count) =>
  Array.from({ length: count }, (_, i) => axis.first + ((axis.last - axis.first) * i) / Math.max(count - 1, 1));
// NaN is a missing sample, and Infinity the outside of the domain.
const decode = ({ codes, low, step }) => codes.map((code) => (code < 0 ? [NaN, Infinity][-1 - code] : low + code * step));
const between = (pair, digits) => (pair ? `${format(pair[0], digits)} to ${format(pair[1], digits)}` : "–");
const words = (name) => name.replaceAll("_", " ");
const listed = (values) => values.map((value) => format(value)).join(", ");
const observed = summary.experiments.some((experiment) => experiment.observation);
const isSystem = summary.species.length > 0;
const sharedBy = (entry) => summary.species.find(({ name }) => name === entry.species) ?? summary;
const series = ["#1f5fbf", "#d9662a", "#1c7c4a", "#8a4fb5", "#b3261e", "#0f8b99", "#8a6d1a", "#c2488f"];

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

const key = (name, colour) => html("span", { style: `--key:${colour}` }, name);

function showFigures() {
  element("figures").append(
    ...(isSystem ? summary.species : [summary]).map(({ name, diffusion, diffusion_interval: within }) =>
      definition(name ? `Diffusion of ${name}` : "Diffusion D", diffusion === null ? "by experiment" : format(diffusion),
        within && `95%: ${between(within)}`)),
    ...summary.parameters.map((value, i) => definition(`Parameter λ${i}`, format(value),
      summary.parameter_intervals[i] && `95%: ${between(summary.parameter_intervals[i])}`)),
    ...summary.constants.map(({ name, value, interval: within }) =>
      definition(`Constant ${name}`, format(value), within && `95%: ${between(within)}`)),
    ...summary.velocity.map((value, i) => definition(`Velocity along ${"xyz"[i]}`, format(value),
      summary.velocity_intervals[i] && `95%: ${between(summary.velocity_intervals[i])}`)),
    definition("Noise", format(summary.noise, 3),
      summary.outlier_share > 0 ? `${format(100 * summary.outlier_share, 2)}% outliers` : "standard deviation"),
    definition("Iterations", String(summary.iterations), `${summary.settings.method}, ${words(summary.stop_reason)}`),
    definition("Solve time", `${format(summary.solve_seconds, 3)} s`, summary.device_name),
  );
}

function describeLaw(from, to) {
  const [law] = content.laws;
  element("law-note").textContent = [
    `The bars show how many ${observed ? "values of the state" : "samples"} lie at each value of u.`,
    to > from && `The data constrain the law from u = ${between([from, to])}; the rest is shaded.`,
    observed && `The state is observed from u = ${between(summary.observed_range)}.`,
    "experiment" in law && content.laws.length < summary.experiments.length &&
      `Only ${content.laws.length} of the laws are drawn.`,
  ].filter(Boolean).join(" ");
  if ("experiment" in law) element("law-symbol").textContent = "f(α, u)";
}

function showLaw() {
  if (content.joint_law) return showJointLaw(content.joint_law, summary.experiments[0].alpha.length > 0);
  const { laws } = content;
  const x = extent(laws.flatMap((law) => law.u));
  const [from, to] = summary.constrained_range;
  const y = padded(extent(laws.flatMap(({ u, f, lower, upper }) => {
    const constrained = (_, i) => u[i] >= from && u[i] <= to;
    return [...f, ...lower.filter(constrained), ...upper.filter(constrained)];
  })));
  const several = "experiment" in laws[0];
  const chart = new Chart({ x, y, xLabel: "u", yLabel: several ? "f(α, u)" : "f(u)", width: 980, height: 400 });
  if (to > from) for (const ends of [[x[0], from], [to, x[1]]]) chart.bar(...ends, 1, "fill:var(--doubt);opacity:.08");
  const width = (x[1] - x[0]) / content.histogram.length;
  const tallest = Math.max(1, ...content.histogram);
  content.histogram.forEach((count, i) =>
    chart.bar(x[0] + (i + 0.06) * width, x[0] + (i + 0.94) * width, (0.3 * count) / tallest, "fill:#c9d0da"));
  chart.legend(observed ? "state" : "samples", "#c9d0da");
  if (laws[0].lower.length) chart.legend("95% band", "#c5d7f1");
  laws.forEach(({ u, f, lower, upper, formula, experiment }, i) => {
    if (lower.length) chart.band(u, lower, upper, series[i]);
    chart.line(u, f, series[i]);
    if (formula) {
      chart.line(u, formula, "var(--forward)", "3 7");
      chart.legend("formula", "var(--forward)");
    }
    if (several) element("law-key").append(key(`α = ${listed(summary.experiments[experiment].alpha)}`, series[i]));
    else chart.legend("network", series[i]);
  });
  element("law").append(chart.node);
  describeLaw(from, to);
}

// Powers are raised, and a product is a thin space.
function typeset(text) {
  return text.replaceAll("*", "\u2009").replaceAll("-", "−").split(/\^([\d.]+)/)
    .map((part, i) => (i % 2 ? html("sup", {}, part) : part));
}

function showFormula() {
  element("formula-block").hidden = !summary.formula;
  if (!summary.formula) return;
  element("formula").append("f(u) = ", ...typeset(summary.formula.text));
  element("constants").append(...summary.formula.constants.map(({ name, value, interval }) => {
    const digits = Math.min(Math.max(Math.ceil(Math.log10(Math.abs(value) / (interval[1] - interval[0]))) + 2, 3), 12) || 4;
    return definition(name, format(value, digits), `95%: ${between(interval, digits)}`);
  }));
}

function planeMap(title, values, [xAxis, yAxis], [columns, rows], offset, range, palette) {
  return colourMap({
    title, columns, rows, range, palette, x: span(xAxis), y: span(yAxis), xLabel: "x", yLabel: "y", height: 380,
    valueAt: (i, j) => values[offset + i * rows + j],
  }).node;
}

// The entries of a list are counted, and each has a column of its own.
const isList = (axis) => axis.name !== "x";
const across = (axis) => ({
  x: isList(axis) ? [axis.first - 0.5, axis.last + 0.5] : span(axis), xLabel: axis.name, whole: isList(axis),
});

// Times may be uneven, so each row of pixels shows the nearest one.
function historyMap(title, values, { axes: [axis], times }, columns, now, range, palette) {
  const rows = 240;
  const y = extent(times);
  const frames = positions({ first: y[0], last: y[1] }, rows).map((t) =>
    times.reduce((best, time, n) => (Math.abs(time - t) < Math.abs(times[best] - t) ? n : best), 0));
  const chart = colourMap({
    title, columns, rows, range, palette, ...across(axis), y, yLabel: "t",
    valueAt: (i, j) => values[frames[j] * columns + i],
  });
  chart.line(across(axis).x, [now, now], "var(--ink)", "2 5");
  return chart.node;
}

const valueRange = (arrays) => padded(extent([...extent(arrays.fit), ...extent(arrays.data ?? arrays.fit, 0.01)]));

function profile(arrays, axis, columns, frame, yLabel) {
  const x = positions(axis, columns);
  const row = (values) => values.slice(frame * columns, (frame + 1) * columns);
  const chart = new Chart({ ...across(axis), y: valueRange(arrays), yLabel, width: 980, height: 300 });
  const draw = (name, colour, dashes) => {
    if (!arrays[name]) return;
    if (name === "data" || isList(axis)) chart.dots(x, row(arrays[name]), colour);
    else chart.line(x, row(arrays[name]), colour, dashes);
    chart.legend(name, colour);
  };
  draw("data", "var(--data)");
  draw("fit", "var(--fit)");
  draw("forward", "var(--forward)", "6 6");
  return chart.node;
}

// A few sensors or faces are best seen against time.
function traces(arrays, { axes: [axis], times }, columns, now, yLabel) {
  const y = valueRange(arrays);
  const title = "Data as dots, and the fit as lines";
  const chart = new Chart({ title, x: extent(times), y, xLabel: "t", yLabel, width: 980, height: 300 });
  for (let column = 0; column < columns; column++) {
    const trace = (values) => times.map((_, n) => values[n * columns + column]);
    chart.dots(times, trace(arrays.data), series[column]);
    chart.line(times, trace(arrays.fit), series[column]);
  }
  for (let column = columns; column-- > 0;) chart.legend(column ? `${column} ` : `${axis.name} 0`, series[column]);
  chart.line([now, now], y, "var(--ink)", "2 5");
  return chart.node;
}

function describeExperiment(experiment) {
  const views = [experiment.observed, experiment.state].filter(Boolean);
  const planes = views.map((view) => view.axes[2]).filter(Boolean)
    .map((axis) => format(positions(axis, axis.size)[Math.floor(axis.size / 2)]));
  element("state-note").textContent = [
    "A good fit leaves a residual without pattern. Grey marks a missing sample.",
    summary.has_domain && "The outside of the domain is blank.",
    experiment.replicates === 0 && "This species is not observed.",
    experiment.replicates > 1 && `The data are the mean of ${experiment.replicates} replicates.`,
    planes.length && `This is the plane z = ${[...new Set(planes)].join(", and for the state z = ")}.`,
    views.some((view) => view.thinned) && "Not every sample is drawn.",
    summary.experiments.length > content.experiments.length &&
      `Only the first ${summary.experiments[content.experiments.length].experiment} experiments are drawn.`,
  ].filter(Boolean).join(" ");
  element("forward-note").textContent = experiment.state.forward
    ? "The forward simulation solves the learnt equation from the first state alone. " +
      `It differs from the fit by ${format(experiment.forward_gap, 2)} (root mean square).`
    : `The forward simulation is left out: ${experiment.no_forward}.`;
}

// Returns what draws the view into the element `id` at a time.
function viewer(view, id, titles, quantity) {
  element(id).hidden = !view;
  if (!view) return () => {};
  const names = Object.keys(titles).filter((name) => view[name]);
  const arrays = Object.fromEntries(names.map((name) => [name, decode(view[name])]));
  const [frames, columns, rows] = view.fit.shape;
  const largest = Math.max(...extent(arrays.residual ?? [], 0.005).map(Math.abs));
  const range = extent(arrays.fit);
  const [axis, second] = view.axes;
  return (time) => {
    const frame = view.times.reduce((best, t, n) => (Math.abs(t - time) < Math.abs(view.times[best] - time) ? n : best), 0);
    const now = view.times[frame];
    const fewTraces = isList(axis) && columns <= series.length && frames > 1;
    const maps = (second || frames > 1 ? names : []).map((name) => {
      const colours = name === "residual" ? [[-largest, largest], diverging] : [range, sequential];
      return second
        ? planeMap(`${titles[name]}, t = ${format(now)}`, arrays[name], view.axes, [columns, rows], frame * columns * rows, ...colours)
        : historyMap(titles[name], arrays[name], view, columns, now, ...colours);
    });
    const curves = second ? "" : fewTraces ? traces(arrays, view, columns, now, quantity) : profile(arrays, axis, columns, frame, quantity);
    element(id).replaceChildren(html("div", {}, curves), html("div", { class: "panels" }, ...maps));
  };
}

function showExperiment(experiment, { observation, species, sum }) {
  const titles = { data: "Data", fit: "Fit", residual: "Data − fit", forward: "Forward simulation" };
  const stateTitles = experiment.observed ? { fit: "Fitted state", forward: "Simulated state" } : titles;
  const terms = sum.flatMap((weight, s) => (weight ? [`${weight === 1 ? "" : `${format(weight)} `}${summary.species[s].name}`] : []));
  const viewers = [
    viewer(experiment.observed, "observed", titles, observation === "flux" ? `∂${species}/∂n` : terms.join(" + ") || "observed"),
    viewer(experiment.state, "state", stateTitles, species),
  ];
  const { times } = experiment.observed ?? experiment.state;
  const slider = element("time");
  slider.max = times.length - 1;
  slider.value = Math.ceil(slider.max / 2);
  slider.oninput = () => {
    element("time-label").textContent = `t = ${format(times[slider.value], 6)}`;
    for (const show of viewers) show(times[slider.value]);
  };
  slider.oninput();
  describeExperiment(experiment);
}

function showStates() {
  const menu = element("experiment");
  menu.append(...summary.experiments.slice(0, content.experiments.length).map(({ experiment, species }) =>
    html("option", {}, `Experiment ${experiment}${isSystem ? `, species ${species}` : ""}`)));
  menu.hidden = content.experiments.length === 1;
  menu.onchange = () => showExperiment(content.experiments[menu.selectedIndex], summary.experiments[menu.selectedIndex]);
  menu.onchange();
}

function showFields() {
  const titles = { potential: "Potential c", source: "Source φ", initial: "Initial state", diffusion_field: "Diffusion field b" };
  const curves = [[content.diffusion_curve, "Diffusion D(u)", "u"], [content.time_curve, "Factor in time", "time since the start"]]
    .filter(([curve]) => curve);
  element("fields-section").hidden = !content.fields.length && !curves.length;
  for (const [{ u, f, lower, upper }, title, xLabel] of curves) {
    const chart = new Chart({ title, x: extent(u), y: padded(extent([0, ...f, ...upper])), xLabel });
    if (lower.length) chart.band(u, lower, upper, series[0]);
    chart.line(u, f, series[0]);
    element("fields").append(chart.node);
  }
  element("fields").append(...content.fields.map((field) => {
    const title = titles[field.name] + (field.species ? ` of ${field.species}` : "") +
      (field.experiment === null ? "" : `, experiment ${field.experiment}`);
    const values = decode(field.values);
    if (gridAxes[1]) return planeMap(title, values, gridAxes, field.values.shape, 0, extent(values), sequential);
    const chart = new Chart({ title, x: span(gridAxes[0]), y: padded(extent(values)), xLabel: "x" });
    chart.line(positions(gridAxes[0], values.length), values, "var(--fit)");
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
  const diffusion = (own) => (own.diffusion === null ? sharedBy(own) : own);
  const columns = [
    ["Experiment", (own) => own.experiment],
    ["Species", (own) => own.species, isSystem],
    ["Observation", (own) => own.observation ?? (own.has_data ? "state" : "none"), observed],
    ["α", (own) => listed(own.alpha), summary.experiments[0].alpha.length > 0],
    ["95% interval", (own) => own.alpha_intervals.map((pair) => between(pair)).join(", "),
      summary.experiments.some((own) => own.alpha_intervals.some(Boolean))],
    ["Noise", (own) => format(own.has_data ? own.noise : null, 3)],
    ["Misfit", (own) => format(own.has_data ? own.misfit : null, 3)],
    ["D", (own) => format(diffusion(own).diffusion)],
    ["95% interval", (own) => between(diffusion(own).diffusion_interval)],
    ["Time steps", (own) => own.time_steps],
  ].filter(([, , shown = true]) => shown);
  element("experiments").append(
    row("th", columns.map(([title]) => title)),
    ...summary.experiments.map((own) => row("td", columns.map(([, cell]) => cell(own)))),
  );
  const { landweber, ...common } = summary.settings;
  element("settings").append(...settingRows(common.method === "landweber" ? { ...common, landweber } : common, ""));
}

for (const show of [showVerdict, showFigures, showLaw, showFormula, showStates, showFields, showConvergence, showSettings])
  show();
