// Draws the figures that report.py marks up. Shared by the live page and by reports.

const PLOT_OPTIONS = {
  responsive: true,
  displaylogo: false,
  modeBarButtons: [["zoom2d", "pan2d", "resetScale2d", "toImage"]],
};

function drawFigure(figure) {
  const { data, layout } = JSON.parse(figure.querySelector("script").textContent);
  // The same revision keeps the analyst's zoom when new data arrives.
  return Plotly.react(figure.querySelector(".plot"), data, { ...layout, uirevision: 1 }, PLOT_OPTIONS);
}
