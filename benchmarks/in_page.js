// Runs in the page, so that a time is the user's and not the test driver's.

const isIdle = () => document.querySelector("[data-testid=stApp]")?.dataset.testScriptState === "notRunning";
const isPlotted = chart => Math.abs(chart.querySelector(".main-svg")?.getAttribute("width") - chart.clientWidth) < 2;
const isDrawn = () =>
  document.querySelector("h1") &&
  !document.querySelector("[data-testid=stSkeleton], [data-stale=true]") &&
  [...document.querySelectorAll("[data-testid=stPlotlyChart]")].every(isPlotted);
const shows = text => document.body?.textContent.includes(text);
const WATCHED = ["data-test-script-state", "data-stale", "width"];

// The seconds from `start` until the condition holds.
const until = (condition, start) =>
  new Promise(done => {
    const observer = new MutationObserver(() => {
      if (!condition()) return;
      observer.disconnect();
      done((performance.now() - start) / 1000);
    });
    observer.observe(document, { childList: true, subtree: true, attributeFilter: WATCHED });
  });

// The page's script has run to its end, and every figure is drawn.
const untilFinished = start => {
  let hasRun = false;
  return until(() => (hasRun ||= !isIdle()) && isIdle() && isDrawn(), start);
};

window.loaded = untilFinished(0);

window.changePage = path => {
  const finished = untilFinished(performance.now());
  history.pushState(null, "", `/${path}`);
  dispatchEvent(new PopStateEvent("popstate"));
  return finished;
};

window.clickUntil = ([label, text]) => {
  const shown = text ? until(() => shows(text), performance.now()) : untilFinished(performance.now());
  [...document.querySelectorAll("button:not([role=tab])")].findLast(button => button.textContent === label).click();
  return shown;
};

window.faults = () =>
  [...document.querySelectorAll("[data-testid=stException], [data-testid=stAlertContentError]")].map(it => it.innerText);

// Go from page to page, with a pause on each, until `isOver`. Steps are a path and the seconds of the pause.
window.browse = async steps => {
  const visits = [];
  for (const [path, pause] of steps) {
    await new Promise(done => setTimeout(done, 1000 * pause));
    if (window.isOver) break;
    visits.push({ path, seconds: await changePage(path), faults: faults() });
  }
  return visits;
};
