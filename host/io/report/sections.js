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
  const estimate = (term, value, interval) => definition(term, format(value), interval && `95%: ${between(interval)}`);
  element("figures").append(
    ...(isSystem ? summary.species : [summary]).map(({ name, diffusion, diffusion_interval: interval }) => {
      const term = name ? `Diffusion of ${name}` : "Diffusion D";
      return diffusion === null ? definition(term, "by experiment") : estimate(term, diffusion, interval);
    }),
    ...summary.parameters.map((value, i) => estimate(`Parameter λ${i}`, value, summary.parameter_intervals[i])),
    ...summary.constants.map(({ name, value, interval }) => estimate(`Constant ${name}`, value, interval)),
    ...summary.velocity.map((value, i) => estimate(`Velocity along ${"xyz"[i]}`, value, summary.velocity_intervals[i])),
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
