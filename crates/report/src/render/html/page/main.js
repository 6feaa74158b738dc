// Starts the page.

function showHeader({ title, about, reports, kernels }) {
  document.title = `Resource usage of ${title}`;
  byId("module").append(`of ${title}`);
  const warned = kernels.filter(hasWarning).length;
  byId("origin").append(
    about,
    make("span.alarm", warned > 0 && ` — ${counted(warned, "kernel")} with a warning`),
  );
  const alerts = reports.flatMap(({ warnings = [], back_end_errors = [] }) => [
    ...warnings,
    ...back_end_errors.map((error) => `Back end: ${error}`),
  ]);
  byId("alerts").append(make("div", [...new Set(alerts)].map((alert) => make("p.warning", alert))));
}

addEventListener("DOMContentLoaded", () => {
  const build = load(JSON.parse(byId("report").textContent));
  showHeader(build);
  new KernelSelection(build);
});
