// Draws an experiment's data, fit and forward simulation at the time that the slider picks.

const nearest = (times, t) => times.reduce((best, time, n) => (Math.abs(time - t) < Math.abs(times[best] - t) ? n : best), 0);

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
  const frames = positions({ first: y[0], last: y[1] }, rows).map((t) => nearest(times, t));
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
    const frame = nearest(view.times, time);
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
