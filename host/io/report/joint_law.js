// Draws a law of several inputs at the states that were visited.

function showJointLaw({ inputs, outputs, columns }, withAlpha) {
  const hasBand = columns.length > inputs.length + outputs.length;
  const along = (i) => padded(extent(columns[i]));
  const map = (title, values, range, palette) => colourDots({
    title, range, palette, values, xs: columns[0], ys: columns[1],
    x: along(0), y: along(1), xLabel: inputs[0], yLabel: inputs[1], height: 380,
  }).node;
  const panels = outputs.flatMap((species, s) => {
    const name = outputs.length > 1 ? `f of ${species}` : "f";
    const f = columns[inputs.length + s];
    if (inputs.length > 2) {
      return inputs.map((input, i) => {
        const chart = new Chart({ title: `${name} against ${input}`, x: along(i), y: padded(extent(f)), xLabel: input });
        chart.dots(columns[i], f, "var(--fit)");
        return chart.node;
      });
    }
    const law = map(name, f, extent(f), sequential);
    if (!hasBand) return [law];
    const [lower, upper] = columns.slice(inputs.length + outputs.length + 2 * s);
    const width = upper.map((value, i) => value - lower[i]);
    // A known f has no band.
    if (!width.some(Boolean)) return [law];
    return [law, map(`Width of the 95% band of ${name}`, width, extent(width, 0.01), sequential)];
  });
  element("law").append(html("div", { class: "panels" }, ...panels));
  element("law-symbol").textContent = `f(${[...(withAlpha ? ["α"] : []), ...inputs].join(", ")})`;
  element("law-note").textContent = [
    "Each dot is a state that was visited. The data say nothing of the law away from them.",
    inputs.length > 2 && "The other inputs vary too, so the dots need not lie on a curve.",
    withAlpha && "This is the law of the first experiment.",
  ].filter(Boolean).join(" ");
}
