// The call paths that cause the selected kernel's figures.

function pathView(title, steps, figure, functions) {
  const own = (step) => functions.get(step.function).own;
  const most = Math.max(...steps.map((step) => (own(step) ? figure(own(step)) : 0)));
  const rows = steps.flatMap((step, index) => {
    const symbol = functions.get(step.function);
    const facts = [place(symbol), step.through_pointer && "by pointer", step.in_cycle && "in a cycle"];
    const name = [index > 0 && "→ ", shortName(symbol), make("div.faint", facts.filter(Boolean).join(", "))];
    const value = own(step) ? [number(figure(own(step))), meter(figure(own(step)), most)] : "not measured";
    const gap = step.omitted_before ? [make("tr", make("td.text.faint", `${step.omitted_before} more calls`), make("td"))] : [];
    return [...gap, make("tr", make("td.text", name), make("td", value))];
  });
  return [make("h3", title), make("table.path", rows)];
}

function pathsView({ paths, needed }, functions) {
  const views = [
    [needed.stack_bytes > 0, "Deepest stack, with each frame's bytes", paths.stack, (own) => own.frame_bytes],
    [true, "Most VGPRs", paths.vgprs, (own) => own.vgprs],
    [needed.agprs > 0, "Most AGPRs", paths.agprs, (own) => own.agprs],
    [paths.sgprs.length > 1, "Most SGPRs", paths.sgprs, (own) => own.sgprs],
    [paths.spills.length > 0, "Most spills in a callee", paths.spills, (own) => own.vgpr_spills + own.sgpr_spills],
  ];
  return views.filter(([isShown]) => isShown).flatMap(([, ...view]) => pathView(...view, functions));
}
