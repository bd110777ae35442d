// Draws the figures that report.py marks up. Shared by the live page and by reports.

const PLOT_OPTIONS = {
  responsive: true,
  displaylogo: false,
  modeBarButtons: [["zoom2d", "pan2d", "resetScale2d", "toImage"]],
};

function drawFigures(root) {
  const drawn = [...root.querySelectorAll("figure")].map((figure) => {
    const { data, layout } = JSON.parse(figure.querySelector("script").textContent);
    // The same revision keeps the analyst's zoom when new data arrives.
    layout.uirevision = figure.querySelector("figcaption")?.textContent;
    return Plotly.react(figure.querySelector(".plot"), data, layout, PLOT_OPTIONS);
  });
  return Promise.all(drawn);
}
