// htmx ignores a failed request, which leaves a button that seems dead. Here every failure is shown.

const failure = document.getElementById("failure");
// These replies carry the form or fragment again, with what was wrong.
const SWAPPED_STATUSES = [409, 422];

function showFailure(text) {
  failure.hidden = false;
  failure.querySelector("p").textContent = text;
}

function isHtml(xhr) {
  return xhr.getResponseHeader("Content-Type")?.startsWith("text/html");
}

function reasonFor(xhr) {
  const reason = isHtml(xhr)
    ? new DOMParser().parseFromString(xhr.responseText, "text/html").getElementById("reason")?.textContent
    : xhr.responseText;
  return reason?.trim() || `The server answered ${xhr.status}. Reload the page and try again.`;
}

document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (SWAPPED_STATUSES.includes(detail.xhr.status) && isHtml(detail.xhr)) {
    detail.shouldSwap = true;
    detail.isError = false;
  }
});
document.addEventListener("htmx:responseError", ({ detail }) => showFailure(reasonFor(detail.xhr)));
document.addEventListener("htmx:sendError", () =>
  showFailure("The server did not answer. Reload the page to see whether your last action was saved."),
);
failure.querySelector("button").addEventListener("click", () => (failure.hidden = true));
